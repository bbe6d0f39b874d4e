package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
)

// conda takes releases from conda-forge.
type conda struct {
	micromamba string

	mu     sync.Mutex
	builds map[string][]condaBuild // by package
}

type condaBuild struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Number  int    `json:"build_number"`
	URL     string `json:"url"`
	MD5     string `json:"md5"`
}

// download installs a build from an explicit list, which spares loading the channel's index for each release.
func (c *conda) download(ctx context.Context, r store.Release, scratch string) (string, error) {
	pkg := r.Name
	if _, ok := r.Core(); !ok {
		pkg = "terraform-provider-" + r.Name
	}
	builds, err := c.search(ctx, pkg)
	if err != nil {
		return "", err
	}
	var newest condaBuild
	for _, b := range builds {
		if b.Name == pkg && b.Version == string(r.Version) && b.Number >= newest.Number {
			newest = b
		}
	}
	if newest.URL == "" {
		return "", fmt.Errorf("conda-forge has no such release for %s: take micromamba off PATH to use the public registries", store.Platform)
	}
	list := filepath.Join(scratch, "explicit.txt")
	if err := os.WriteFile(list, fmt.Appendf(nil, "@EXPLICIT\n%s#%s\n", newest.URL, newest.MD5), 0o644); err != nil {
		return "", err
	}
	// With a package cache of its own, a download waits for no other and leaves no second copy.
	private := []string{"CONDA_PKGS_DIRS=" + filepath.Join(scratch, "pkgs")}
	prefix := filepath.Join(scratch, "env")
	if _, err := c.run(ctx, private, "create", "--yes", "--quiet", "--prefix", prefix, "--file", list); err != nil {
		return "", err
	}
	return findExecutable(prefix, r)
}

func (c *conda) search(ctx context.Context, pkg string) ([]condaBuild, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if builds, ok := c.builds[pkg]; ok {
		return builds, nil
	}
	out, err := c.run(ctx, nil, "search", "--json", "--override-channels", "--channel", "conda-forge", pkg)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result struct {
			Builds []condaBuild `json:"pkgs"`
		} `json:"result"`
	}
	if err := json.Unmarshal(out, &reply); err != nil {
		return nil, fmt.Errorf("reading the output of micromamba search: %w", err)
	}
	c.builds[pkg] = reply.Result.Builds
	return reply.Result.Builds, nil
}

func (c *conda) run(ctx context.Context, env []string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.micromamba, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("micromamba %s: %w\n%s", args[0], err, stderr.Bytes())
	}
	return out, nil
}
