//go:build slow && linux

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

func TestSlowTheGoTestFailsOnlyWithTheBadRelease(t *testing.T) {
	for name, c := range map[string]struct {
		module files
		args   []string
		says   string
	}{
		"in one text": {files{"main.tf": requires + thing}, []string{"--upgrade-from", "1.0.0"}, "plan was not empty"},
		"in folders": {files{
			"main.tf":   "variable \"name\" {}\nvariable \"text\" {}\nmodule \"m\" {\n  source = \"./m\"\n  name = var.name\n}\n",
			"m/main.tf": requires + named, "tfbisect.hcl": "step \"apply\" {}\nstep \"plan\" {}\nstep \"plan\" {}\n",
		}, []string{byTrial, "--var", "text=" + quoted}, "the plan would update module.m.acme_thing.x"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2, c.module)
			w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "drifted"})
			m := w.handOver(c.args...)

			suite, binary := t.TempDir(), filepath.Join(t.TempDir(), "suite.test")
			w.must(os.CopyFS(suite, os.DirFS(filepath.Join(testreleases.Root(t), "internal/testing/e2e/testdata/plugintest"))))
			test, err := os.ReadFile(filepath.Join(m.out, "reproduce_test.go"))
			w.must(err)
			w.must(os.Mkdir(filepath.Join(suite, "provider"), 0o755))
			w.must(os.WriteFile(filepath.Join(suite, "provider", "reproduce_test.go"), test, 0o600))
			build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-o", binary, "./provider")
			build.Dir, build.Env = suite, testreleases.Environ()
			if printed, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s\n%s", err, printed, test)
			}

			w.env = append(w.env, "TF_ACC=1", "TF_ACC_TERRAFORM_PATH="+m.cores[0])
			m.command(binary).exits(1).says(c.says)
			w.env = append(w.env, "REPRODUCE_VERSION=1.0.0")
			m.command(binary, "-test.v").exits(0).says("--- PASS")
			w.holds()
		})
	}
}

func TestSlowTheScriptKnowsAHang(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Hang: true})
	w.handOver("--plan-only", "--fail-on", "timeout", "--timeout", "5s").separates()
}
