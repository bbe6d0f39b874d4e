package registry

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/release"
)

const versionTimeout = time.Minute

// pathCore is the core on PATH. Its version is empty if there is none.
type pathCore struct {
	path    string
	version release.Version
	// steady is false for a version manager's shim that runs another release outside the module's folder, where trials are.
	steady bool
}

// UsualCore is the release that the user gets by typing the core's command in the module's folder.
// With [Options.CoreDir] it counts only if that folder has it.
func (c *Client) UsualCore(ctx context.Context) (release.Version, bool) {
	v := c.askPath(ctx).version
	if folder, only := c.cores.(coreFolder); only {
		_, dirs, _ := folder.scan(c.core)
		return v, dirs[v] != ""
	}
	return v, v != ""
}

// findOnPath is the core on PATH, if trials may run it.
func (c *Client) findOnPath(ctx context.Context) pathCore {
	if _, only := c.cores.(coreFolder); only {
		return pathCore{}
	}
	return c.askPath(ctx)
}

func (c *Client) askPath(ctx context.Context) pathCore {
	found, _ := c.onPath.do(ctx, c.core, func() (pathCore, error) { // it fails only when cancelled
		for _, dir := range filepath.SplitList(c.env.get("PATH")) {
			path := filepath.Join(dir, executableName(c.core))
			if !filepath.IsAbs(path) || !isExecutable(path) { // a relative entry would run a file of the module's
				continue
			}
			// The set-up actions for GitHub put a wrapper there, which passes no interrupt on and publishes all output.
			if wrapped := filepath.Join(dir, strings.Replace(filepath.Base(path), c.core.Command(), c.core.Command()+"-bin", 1)); isExecutable(wrapped) {
				path = wrapped
			}
			elsewhere := make(chan release.Version, 1)
			go func() { elsewhere <- c.askVersion(ctx, path, cmp.Or(c.env.get("TMPDIR"), os.TempDir())) }()
			here := c.askVersion(ctx, path, c.moduleDir)
			return pathCore{path, here, <-elsewhere == here && here != ""}, ctx.Err()
		}
		return pathCore{}, nil
	})
	return found
}

func (c *Client) askVersion(ctx context.Context, executable, dir string) release.Version {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, executable, "version") // 0.11 and 0.12 have no -json
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	cmd.Env = append(slices.DeleteFunc(slices.Clone(c.env), func(entry string) bool {
		return strings.HasPrefix(entry, "TF_CLI_ARGS") || strings.HasPrefix(entry, "TF_LOG")
	}), "CHECKPOINT_DISABLE=1")
	out, _ := cmd.Output() // an old core prints its version even when it then fails on the module
	return parseVersionOutput(c.core, out)
}

var versionLine = regexp.MustCompile(`(?m)^(Terraform|OpenTofu) v(\S+)`)

// parseVersionOutput gives "" for another program under the core's name, such as tofu linked as terraform.
func parseVersionOutput(core release.Core, out []byte) release.Version {
	m := versionLine.FindSubmatch(out)
	if m == nil || string(m[1]) != core.Title() {
		return ""
	}
	v, _ := release.ParseVersion(string(m[2]))
	return v
}
