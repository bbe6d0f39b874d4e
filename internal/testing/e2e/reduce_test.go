package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

// written is the names and content of all files in a folder.
func written(w *world, dir string) ran {
	all := ran{T: w.T}
	w.must(fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		all.stdout += name + ":\n" + string(text)
		return err
	}))
	return all
}

func things(names ...string) (config string) {
	for _, name := range names {
		config += fmt.Sprintf("resource \"acme_thing\" %q {\n  name = %[1]q\n}\n", name)
	}
	return config
}

// refusesX makes one operation on the thing x fail from 1.1.0 on.
func refusesX(w *world, op testcloud.Op) {
	w.cloud.OnCall(func(c call) fault {
		if from(c, op, "1.1.0") && c.Name == "x" {
			return fault{Error: "Thing refused"}
		}
		return fault{SensitiveMemo: c.Version == "1.0.0"}
	})
}

func TestReduceDigsOutARealRegression(t *testing.T) {
	noise := func(prefix string) (config string) {
		for i := range 5 {
			config += fmt.Sprintf("resource \"random_pet\" \"%s%d\" {}\nresource \"random_id\" \"%[1]s%[2]d\" {\n  byte_length = 4\n  prefix = random_pet.%[1]s%[2]d.id\n}\n", prefix, i)
		}
		return config
	}
	w := newWorld(t, 1, files{
		"main.tf": noise("root") + `terraform {
  required_providers {
    random = { source = "hashicorp/random", version = "~> 3.4.0" }
  }
}
variable "size" {}
resource "random_integer" "length" {
  min = var.size
  max = var.size + 1
}
module "net" { source = "./net" }
module "app" {
  source = "../../modules/app"
  length = random_integer.length.result
  label  = module.net.id
}`,
		"terraform.tfvars":             "size = 96\n",
		"net/main.tf":                  noise("net") + `output "id" { value = random_id.net0.hex }`,
		"../../modules/app/main.tf":    noise("app") + "variable \"length\" {}\nvariable \"label\" {}\nmodule \"db\" {\n  source = \"./db\"\n  length = var.length\n  label = var.label\n}\n",
		"../../modules/app/db/main.tf": noise("db") + "variable \"length\" {}\nvariable \"label\" {}\nresource \"random_password\" \"token\" {\n  length = var.length\n  special = false\n  keepers = { label = var.label }\n}\n",
	}, releases{"random": {"3.4.2", "3.4.3", "3.5.0"}})
	out := filepath.Join(t.TempDir(), "out")
	r := w.finds("3.4.3", "3.5.0", "reduce", "--out", out, "--good", "3.4.3", "--bad", "3.5.0")
	x := r.Reduction
	if want := []string{"module.app.module.db.random_password.token", "random_integer.length"}; !slices.Equal(x.Resources, want) || x.ResourcesBefore != 42 || !x.Minimal || x.Trials > 30 {
		t.Errorf("got %+v, want %q of 42", x, want)
	}
	t.Logf("%+v in %.1f s\n%s", x, r.Seconds, written(w, out).says("Hash Generation Error").hides("keepers", "special", "label", "3.4.0", "../", "net").stdout)
	w.must(os.RemoveAll(filepath.Join(w.base, "modules")))
	w.dir = out
	w.finds("3.4.3", "3.5.0", "bisect")
}

func TestReduceLeavesOutSecretsAndBringsInFiles(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf": requires + things("other") + `variable "suffix" { sensitive = true }
# The old password was in-a-comment.
module "m" {
  source = "../../m"
  value  = join("", [var.suffix, file("../data/note.txt"), file("${path.module}/id.key")])
}`,
		"../../m/main.tf":  requires + "variable \"value\" {}\nresource \"acme_thing\" \"x\" {\n  name = \"x\"\n  value = var.value\n  memo = \"in-a-literal\"\n}\n",
		"../data/note.txt": "a note", "id.key": "in-a-key", ".env": "A=in-dotenv", "terraform.tfvars": `suffix = "in-tfvars"`,
	})
	refusesX(w, testcloud.OpCreate)
	out := filepath.Join(t.TempDir(), "out")
	r := w.finds("1.0.0", "1.1.0", "reduce", "--out", out, "--env", "API_TOKEN=in-the-env")
	written(w, out).says("a note", "var.secret_1").hides("in-a-comment", "in-a-literal", "in-a-key", "in-dotenv", "in-tfvars", "in-the-env", `"other"`, "../")
	contains(t, strings.Join(r.Notes, "\n"), "var.suffix", "var.secret_1", "id.key", "API_TOKEN")
	w.dir = out
	w.write(files{"id.key": "another"})
	w.finds("1.0.0", "1.1.0", "bisect", "--var", "suffix=mine", "--var", "secret_1=mine too")
}

func TestReduceWithStateOnlyPlansAndKeepsToItsBudget(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf": requires + thing + things("a", "b"), "backend.tf": "terraform {\n  backend \"local\" { path = \"live.tfstate\" }\n}\n", "live.tfstate": state("x", "v"),
	})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "drifted"})
	out := filepath.Join(t.TempDir(), "out")
	w.env = append(w.env, "TF_VAR_elsewhere=for-another-module")
	w.finds("1.0.0", "1.1.0", "reduce", "--out", out+"-whole", "--max-trials", "2")
	written(w, out+"-whole").hides("for-another-module")
	r := w.finds("1.0.0", "1.1.0", "reduce", "--out", out, "--max-trials", "4")
	if x := r.Reduction; x.Trials != 4 || x.Minimal || !slices.Equal(x.Resources, []string{"acme_thing.x"}) || w.count(testcloud.OpCreate) > 0 {
		t.Errorf("got %+v after %d creates", x, w.count(testcloud.OpCreate))
	}
	contains(t, strings.Join(r.Notes, "\n"), "needs the state", "budget of 4 trials")
	written(w, out).hides("backend", "tfstate:", "lineage")
}

func TestReduceWritesNothingWithoutABoundary(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	out := filepath.Join(t.TempDir(), "out")
	w.run("reduce", "--out", w.dir).exits(1).says("is not empty")
	w.run("reduce").exits(1).says("--out DIR")
	w.run("reduce", "--out", out, "--max-trials", "1").exits(1).says("at least 2")
	w.run("reduce", "--out", out, "--max-trials", "1000", "--dry-run", "--format", "json").exits(0).says(`"times": 100`)
	if calls := w.cloud.Calls(); len(calls) > 0 {
		t.Errorf("trials ran: %v", calls)
	}
	w.run("reduce", "--out", out, "--plan-only").exits(3)
	if _, err := os.Stat(out); err == nil {
		t.Error("the folder was written")
	}
}

func TestReduceStops(t *testing.T) {
	begin := func(t *testing.T, op testcloud.Op, f fault) (*process, string) {
		w, out := newWorld(t, 2, files{"main.tf": requires + thing + things("other")}), filepath.Join(t.TempDir(), "out")
		p := w.start("reduce", "--out", out)
		// The fault begins once the first candidate has failed with the bad release.
		w.cloud.OnCall(func(c call) fault {
			switch {
			case c.Op == op && strings.Contains(p.stderr.String(), "1 of 2 resources"):
				return f
			case from(c, testcloud.OpCreate, "1.1.0") && c.Name == "x":
				return fault{Error: "Thing refused"}
			}
			return fault{}
		})
		return p, out
	}
	t.Run("at a leftover", func(t *testing.T) {
		p, out := begin(t, testcloud.OpDelete, fault{Error: "Thing is stuck"})
		p.wait().exits(4).says("acme_thing.x", "not verified")
		written(p.world, out).says("acme_thing")
		p.cloud.OnCall(func(call) fault { return fault{} })
		p.run("cleanup").exits(0)
		p.holds()
	})
	t.Run("at an interrupt", func(t *testing.T) {
		p, out := begin(t, testcloud.OpCreate, fault{Hang: true})
		p.until("a candidate was tried", func() bool { return strings.Contains(p.stderr.String(), "1 of 2 resources") })
		p.signal(syscall.SIGINT)
		r := p.wait().says("not verified")
		// The interrupt may have met a creation in flight.
		if strings.Contains(r.stderr, "no state knows of") {
			r.exits(4)
		} else {
			r.exits(130)
		}
		written(p.world, out).says("acme_thing", "tfbisect.hcl")
		p.run("cleanup", "--forget").exits(0).hides("Destroyed")
		p.holds()
	})
}
