package shipping_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

type step struct {
	ID, Run string
	Env     map[string]string
}

// action does for action.yml's check what a runner does. It returns the script and a shell to run it in.
func action(t *testing.T, workspace, temp string, with map[string]string) (string, shell) {
	t.Helper()
	return actionStep(t, "check", workspace, temp, with)
}

func actionStep(t *testing.T, id, workspace, temp string, with map[string]string) (string, shell) {
	t.Helper()
	var metadata struct {
		Inputs map[string]struct{ Default string }
		Runs   struct{ Steps []step }
	}
	root := testreleases.Root(t)
	must(t, yaml.Unmarshal([]byte(read(t, root, "action.yml")), &metadata))
	i := slices.IndexFunc(metadata.Runs.Steps, func(s step) bool { return s.ID == id })
	step := metadata.Runs.Steps[i]
	if strings.Contains(step.Run, "${{") || id == "check" && (len(step.Env) != len(metadata.Inputs)-2 || step.Env["INPUT_GITHUB_TOKEN"] != "") {
		t.Fatalf("every input but the comment's two must reach the check, and only through its environment: %+v", step)
	}
	env := []string{"GITHUB_ACTIONS=true", "GITHUB_ACTION_PATH=" + root, "GITHUB_WORKSPACE=" + workspace, "RUNNER_TEMP=" + temp, "TFBISECT_CACHE_DIR="}
	for _, name := range []string{"GITHUB_PATH", "GITHUB_ENV", "GITHUB_STEP_SUMMARY"} {
		write(t, filepath.Join(temp, name), "")
		env = append(env, name+"="+filepath.Join(temp, name))
	}
	for name, expression := range step.Env {
		input := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
		value, given := with[input]
		if !given {
			value = metadata.Inputs[input].Default
		}
		env = append(env, name+"="+value)
	}
	return step.Run, shell{t, workspace, env}
}

func TestActionOnTwoNights(t *testing.T) {
	workspace, temp := t.TempDir(), t.TempDir()
	const module = "stacks/my $(touch expanded) *"
	with := map[string]string{
		"directories": module + "\r\n\n", "history": filepath.Join(temp, "history.json"), "reports": "out.xml\nout.html\n",
		"args": strings.Join(nightly(t, filepath.Join(workspace, module)), "\n"),
	}

	script, runner := action(t, workspace, temp, with)
	stdout, stderr := runner.exits(2, "bash", "-c", script)
	contains(t, stdout, "hashicorp/archive 2.4.2 broke it.")
	contains(t, stderr, "\n::error file="+module+"/main.tf,line=9,")
	contains(t, read(t, temp, "GITHUB_STEP_SUMMARY"), "1 new regression", "would be empty")
	contains(t, read(t, workspace, "out.xml"), `failures="1"`)
	contains(t, read(t, workspace, "out.html"), "2.4.2 broke it.")
	if _, err := os.Stat(filepath.Join(workspace, "expanded")); err == nil {
		t.Error("a shell expanded an input")
	}

	contains(t, read(t, temp, "GITHUB_ENV"), "TFBISECT_CACHE_DIR="+filepath.Join(temp, "tfbisect")+"\n")
	later := shell{t, workspace, []string{strings.TrimSpace(read(t, temp, "GITHUB_ENV"))}}
	contains(t, later.run(filepath.Join(strings.TrimSpace(read(t, temp, "GITHUB_PATH")), "tfbisect"), "cleanup", "--auto-approve"), "Nothing is left")

	script, runner = action(t, workspace, temp, with)
	_, stderr = runner.exits(0, "bash", "-c", script)
	contains(t, stderr, "\n::warning file=")
	contains(t, read(t, temp, "GITHUB_STEP_SUMMARY"), "1 known regression")
}

func TestActionRefusesAMisspeltSwitch(t *testing.T) {
	script, runner := action(t, t.TempDir(), t.TempDir(), map[string]string{"recursive": "yes"})
	_, stderr := runner.exits(1, "bash", "-c", script)
	contains(t, stderr, "recursive must be true or false")
}

func TestGitLabExample(t *testing.T) {
	var jobs map[string]struct {
		Script []string
		After  []string `yaml:"after_script"`
		Cache  []struct{ Paths []string }
	}
	must(t, yaml.Unmarshal([]byte(read(t, testreleases.Root(t), "examples", "gitlab-nightly.yml")), &jobs))
	job, project := jobs["tfbisect"], t.TempDir()
	sources := nightly(t, filepath.Join(project, "stacks", "app"))
	must(t, os.MkdirAll(filepath.Join(project, ".tfbisect", "bin"), 0o755))
	must(t, os.Symlink(testreleases.Binary(t), filepath.Join(project, ".tfbisect", "bin", "tfbisect")))
	runner := shell{t, project, []string{"TFBISECT_CACHE_DIR=" + filepath.Join(project, ".tfbisect", "cache")}}
	runner.exits(2, "bash", append([]string{"-c", job.Script[0] + ` "$@"`, "job"}, sources...)...)
	contains(t, runner.run("bash", "-ec", strings.Join(job.After, "\n")), "Nothing is left")
	contains(t, read(t, project, job.Cache[1].Paths[0]), `"first_bad": "2.4.2"`)
	contains(t, read(t, project, "tfbisect.xml"), `failures="1"`)
}
