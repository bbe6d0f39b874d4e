package patch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

func TestRaisedBoundsSpareARootThatIsNotHeldBelowThem(t *testing.T) {
	const random = "registry.terraform.io/hashicorp/random"
	remedy := search.Remedy{Cures: []search.Cure{{Axis: trial.AxisOf(random), To: "3.4.1"}, {Axis: trial.Axis{Kind: trial.Core}, To: "1.4.0"}}}
	requiring := func(constraint string) string {
		return "terraform {\n  required_providers {\n    random = { version = \"" + constraint + "\" }\n  }\n}\n"
	}
	locking := func(v string) string { return "provider \"" + random + "\" {\n  version = \"" + v + "\"\n}\n" }
	for name, c := range map[string]struct {
		file, text string
		spared     bool
	}{
		"a pin above":         {"versions.tf", requiring("3.5.0"), true},
		"a cap below":         {"versions.tf", requiring("~> 3.1.0"), false},
		"locked at the floor": {module.LockFile, locking("3.4.1"), true},
		"locked below":        {module.LockFile, locking("3.1.0"), false},
		"a later core":        {".terraform-version", "1.9.8\n", true},
		"an earlier core":     {".terraform-version", "1.3.9\n", false},
		"a cap on the core":   {"versions.tf", "terraform {\n  required_version = \"< 1.4\"\n}\n", false},
		"a unit":              {"terragrunt.hcl", "", false},
	} {
		dir := t.TempDir()
		for file, text := range map[string]string{"main.tf": `resource "random_pet" "x" {}`, c.file: c.text} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		j := &job.Job{Request: job.Request{Command: job.Check}}
		j.Scenario.Core = release.Terraform
		remedy.Raises = false
		if (Module{Job: j}).Spares(dir, remedy) {
			t.Errorf("%s is spared by a pin", name)
		}
		remedy.Raises = true
		if got := (Module{Job: j}).Spares(dir, remedy); got != c.spared {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
