package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestAMistakeNamesWhatIsRight(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TFBISECT_CACHE_DIR", t.TempDir())
	if err := os.Mkdir("app", 0o755); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"app":                        "`tfbisect bisect app`",
		"version .":                  "`tfbisect versions`",
		"version --provider aws":     "`tfbisect versions`",
		"versions":                   "`tfbisect version`",
		"versions --version 1.0.0":   "--versions constraint",
		"bisect --version 1.0.0":     "--bad version",
		"bisect --versions 1.0.0":    "--good version",
		"run --versions 1.0.0":       "--version version",
		"run --version >=1.0":        "sweep --versions",
		"bisect --env prod":          "--environment name",
		"bisect --environment A=b":   "--env NAME=VALUE",
		"bisect --var prod.tfvars":   "--var-file file",
		"check --all":                "--recursive",
		"run --all":                  "which is for bisect, sweep",
		"reduce --all":               "--whole",
		"bisect --output json":       "--format format",
		"reduce --output repro":      "--out folder",
		"bisect -out=plan.md":        "--report file",
		"reduce --out bug.md":        "--report FILE",
		"bisect --format out.json":   "--report file",
		"bisect --report json":       "--format format",
		"bisect -json":               "--format json",
		"-chdir=infra bisect":        "tfbisect bisect ./infra",
		"bisect -y":                  "--auto-approve",
		"bisect -parallelism=2":      "--parallel N",
		"bisect --porvider aws":      "--provider provider",
		"bisect --from 1.0.0":        "--good version",
		"upgrade-path --good 1.0.0":  "--from version",
		"bisect --nothing-like-that": "`tfbisect bisect --help`",
		"bisec --good 1.0.0":         "tfbisect bisect  ",
		"--plan-only bisect":         "comes after its command",
		".":                          "`tfbisect bisect .`",
		"destroy":                    "tfbisect cleanup  ",
		"prune":                      "tfbisect cache prune  ",
		"cache ls":                   "tfbisect cache list  ",
	} {
		if output, code := execute(t, strings.Fields(line)...); code != exitError || !strings.Contains(output, want) {
			t.Errorf("%s exits %d, and should name %q:\n%s", line, code, want, output)
		}
	}
}

func TestOnlyWhatExistsIsOffered(t *testing.T) {
	all := commands(new(app).root())
	for name := range takenFor {
		if !slices.ContainsFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == name || cmd.Flag(name) != nil }) {
			t.Errorf("%s is no command and no flag", name)
		}
	}
}
