// Command provider is the provider of package testcloud. One build serves as every release of every type:
// it learns both from its file name, and asks the cloud before each operation how to behave.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud/wire"
	"github.com/tfbisect/tfbisect/release"
)

func main() {
	if err := serve(filepath.Base(os.Args[0])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(file string) error {
	rest, named := strings.CutPrefix(strings.TrimSuffix(file, ".exe"), "terraform-provider-")
	typ, version, versioned := strings.Cut(rest, "_v")
	if !named || !versioned {
		return fmt.Errorf("%s must be named terraform-provider-<type>_v<version>", file)
	}
	p := &acme{cloud: &client{url: os.Getenv(wire.EnvURL), provider: typ, version: release.Version(version)}}
	// Protocol 5 serves every core from Terraform 0.12 on.
	return providerserver.Serve(context.Background(), func() provider.Provider { return p },
		providerserver.ServeOpts{Address: release.Terraform.Host() + "/example/" + typ, ProtocolVersion: 5})
}
