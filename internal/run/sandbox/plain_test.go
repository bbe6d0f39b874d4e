package sandbox_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const acme release.Provider = "registry.terraform.io/example/acme"

func asking(core, provider string) string {
	return fmt.Sprintf(`terraform {
  required_version = %q
  required_providers {
    acme = { source = "example/acme", version = %q }
  }
  backend "http" {}
}
resource "acme_thing" "x" { name = "x" }
resource "acme_thing" "y" { name = "y" }
`, core, provider)
}

func TestAPlainTrialRunsTheFilesAsTheyAre(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	sources, cloud := testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}}), testcloud.New(t)
	cloud.Offer(t, sources, "acme", testcloud.Versions(4)...)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(err)
	must(tree.WriteFile(dir, "main.tf", []byte(asking(">= 1.0", "< 1.3.0"))))
	must(tree.WriteFile(dir, module.LockFile, module.Lock{acme: "1.1.0"}.Text()))
	sc, err := scenario.Scenario{Steps: []scenario.Step{{Kind: scenario.Apply, Target: []string{"acme_thing.x"}}}}.Normalize()
	must(err)
	options := registry.Options{CacheDir: t.TempDir(), Mirror: sources.Mirror, CoreDir: sources.CoreDir, Env: append(cloud.Env(), "HOME="+t.TempDir())}
	box, err := sandbox.Open(t.Context(), sandbox.Config{Dir: dir, Scenario: sc, Sources: options})
	must(err)
	defer box.Close()
	_, err = box.Files().Inspect(t.Context(), "1.8.5")
	must(err)
	box.Files().Bound(box.Files().NewBounds())

	type edits = map[string]string
	otherHash := fmt.Sprintf("provider %q {\n  version = \"1.1.0\"\n  hashes = [\"h1:%s=\"]\n}\n", acme, strings.Repeat("A", 43))
	for name, c := range map[string]struct {
		plain     trial.Plain
		installs  release.Version
		complaint string
	}{
		"the lock file":       {installs: "1.1.0"},
		"an upgrade":          {plain: trial.Plain{Upgrade: true}, installs: "1.2.0"},
		"an edited lock file": {plain: trial.Plain{Edits: edits{module.LockFile: string(module.Lock{acme: "1.0.0"}.Text())}}, installs: "1.0.0"},
		"no release":          {plain: trial.Plain{Edits: edits{"main.tf": asking(">= 1.0", "> 9.0")}, Upgrade: true}, complaint: "no available releases match"},
		"another core":        {plain: trial.Plain{Edits: edits{"main.tf": asking(">= 9.0", ">= 1.0")}}, complaint: "Unsupported Terraform Core version"},
		"another hash":        {plain: trial.Plain{Edits: edits{module.LockFile: otherHash}}, complaint: "checksums"},
		"a program":           {plain: trial.Plain{Edits: edits{"more.tf": `data "external" "x" { program = ["true"] }`}}, complaint: "beyond what was approved"},
		"an apply":            {plain: trial.Plain{Applies: true}, complaint: "the module has a backend"},
		"a state":             {plain: trial.Plain{Edits: edits{".terraform/terraform.tfstate": "{}"}}, complaint: "cannot be edited"},
	} {
		obs, err := box.Try(t.Context(), trial.Request{Releases: release.Set{Core: "1.8.5"}.With("1.3.0", acme), Steps: sc.Steps, Plain: &c.plain})
		must(err)
		blocker, _ := obs.Blocker()
		switch {
		case c.complaint != "" && (!obs.Stopped || obs.Installed != nil || !strings.Contains(obs.Obstacle+blocker.Text(), c.complaint)):
			t.Errorf("%s: want %q, got %+v", name, c.complaint, obs)
		case c.complaint == "" && (obs.Stopped || obs.Installed.Providers[acme] != c.installs || len(obs.Findings) != 2):
			t.Errorf("%s: want a whole plan with %s, got %+v with %v", name, c.installs, obs, obs.Installed)
		}
	}
	for _, call := range cloud.Calls() {
		if call.Op == testcloud.OpCreate || call.Version == "1.3.0" {
			t.Errorf("a plain trial made the call %+v", call)
		}
	}
}
