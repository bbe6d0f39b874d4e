package terragrunt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/procs"
)

// program is the user's terragrunt, set up for the renderings of one unit.
type program struct {
	env []string
	// scratch is a folder for what it reads and writes outside the copy.
	scratch string
	args    []string
	// configFlag names a file to render in place of the folder's own.
	configFlag string
}

func (p program) out() string { return filepath.Join(p.scratch, "rendered.json") }

// learnFlags goes by the commands that Terragrunt lists, since some builds know no version of their own, and an old one
// would take a command that it lacks for the core's and prepare the unit to run it.
func (p *program) learnFlags(ctx context.Context, dir, corePath string) error {
	help, err := procs.Command(ctx, []string{"terragrunt", "--help"}, dir, p.env).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return err
	}
	lists := func(command string) bool { return regexp.MustCompile(`(?m)^\s+` + command + `\s`).Match(help) }
	switch {
	case lists("render"):
		p.configFlag = "--config"
		p.args = []string{"render", "--json", "--write", "--out", p.out(), "--tf-path", corePath, "--non-interactive", "--no-color", "--disable-bucket-update"}
	case lists("render-json"):
		p.configFlag = "--terragrunt-config"
		p.args = []string{
			"render-json", "--terragrunt-json-out", p.out(), "--terragrunt-tfpath", corePath, "--terragrunt-non-interactive", "--terragrunt-no-color",
			"--terragrunt-json-disable-dependent-modules", "--terragrunt-fail-on-state-bucket-creation", "--terragrunt-disable-bucket-update",
		}
	default:
		return cmp.Or(ctx.Err(), errors.New("`terragrunt --help` names no command to render a unit with: check that it works, and is release 0.67 or later"))
	}
	return nil
}

// render returns the JSON of the unit in a folder, and what Terragrunt has printed.
func (p program) render(ctx context.Context, dir string, flags ...string) (rendered, said []byte, err error) {
	said, err = procs.Command(ctx, slices.Concat([]string{"terragrunt"}, p.args, flags), dir, p.env).CombinedOutput()
	rendered, readErr := os.ReadFile(p.out())
	return rendered, said, errors.Join(err, readErr, os.RemoveAll(p.out()))
}

// steersTerragrunt reports whether a variable would have Terragrunt work on other files, or do more than render one unit.
func steersTerragrunt(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	name, isOwn := strings.CutPrefix(strings.Replace(name, "TERRAGRUNT_", "TG_", 1), "TG_")
	steers := []string{"WORKING_DIR", "CONFIG", "DOWNLOAD", "DOWNLOAD_DIR", "ALL", "FILTER", "BACKEND_BOOTSTRAP", "PROVIDER_CACHE", "SOURCE_UPDATE"}
	return isOwn && (slices.Contains(steers, name) || strings.HasPrefix(name, "RENDER_"))
}
