package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// releases are versions by the name of a core or the type of a provider.
type releases = map[string][]release.Version

// bench is a folder for modules, and the releases that they run with.
type bench struct {
	*testing.T
	testreleases.Sources
	dir  string
	core release.Version
	// env is that of every command.
	env []string
}

// newBench offers the releases, which must have one of Terraform.
func newBench(t *testing.T, offered releases) *bench {
	return &bench{T: t, Sources: testreleases.Offer(t, offered), dir: t.TempDir(), core: offered["terraform"][0], env: os.Environ()}
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(name, content string) {
	path := filepath.Join(b.dir, name)
	b.must(os.MkdirAll(filepath.Dir(path), 0o700))
	b.must(os.WriteFile(path, []byte(content), 0o600))
}

func (b *bench) remove(names ...string) {
	for _, name := range names {
		b.must(os.RemoveAll(filepath.Join(b.dir, name)))
	}
}

// command runs in the folder of modules.
func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = b.dir, slices.Clone(b.env)
	return cmd
}

// tfbisect is the command with the offered releases and an empty cache.
func (b *bench) tfbisect(args ...string) *exec.Cmd {
	return b.command(testreleases.Binary(b), append(args, "--mirror", b.Mirror, "--core-dir", b.CoreDir, "--cache-dir", b.TempDir())...)
}

// search is [bench.tfbisect] for a command that runs trials.
func (b *bench) search(args ...string) *exec.Cmd {
	return b.tfbisect(append(args, "--auto-approve", "--format", "json")...)
}

// start runs a server until the benchmark ends.
func (b *bench) start(server *exec.Cmd) {
	b.must(server.Start())
	b.Cleanup(func() { _, _ = server.Process.Signal(syscall.SIGTERM), server.Wait() })
}

func (b *bench) terraform(args ...string) cost {
	cmd := b.command(testreleases.Core(b, release.Terraform, b.core), args...)
	cmd.Env = append(cmd.Env, "CHECKPOINT_DISABLE=1")
	return b.measure(cmd)
}

// pin writes the version constraint of one of HashiCorp's providers.
func (b *bench) pin(provider, constraint string) {
	b.write("pin.tf", fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = \"hashicorp/%[1]s\", version = %q }\n  }\n}\n", provider, constraint))
}

// apply gives a module its state with one release of a provider, and leaves it with nothing else.
func (b *bench) apply(config, provider, version string) {
	b.write("main.tf", config)
	b.pin(provider, version)
	b.terraform("init", "-plugin-dir", b.Mirror)
	b.terraform("apply", "-auto-approve")
	b.remove("pin.tf", ".terraform", ".terraform.lock.hcl")
}
