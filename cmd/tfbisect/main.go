// Command tfbisect finds the provider or core release that broke a Terraform or OpenTofu module.
package main

import (
	"os"

	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/tfbisect/tfbisect/internal/cli"
	"github.com/tfbisect/tfbisect/internal/redact"
)

// version is set by a release's build. Otherwise the build's own information says.
var version string

func main() {
	redact.UseRules(gitleaks.DefaultConfig)
	ctx, abort := cli.ListenForSignals()
	os.Exit(cli.Main(ctx, cli.Process{
		Args: os.Args[1:], Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Abort: abort, Version: version,
	}))
}
