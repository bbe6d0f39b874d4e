package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// CoreReleases lists the releases of the client's core.
func (c *Client) CoreReleases(ctx context.Context) (Listing, error) {
	return c.listOnce(ctx, string(c.core), func() (Listing, error) {
		l, err := c.cores.list(ctx, string(c.core))
		if err != nil {
			return Listing{}, fmt.Errorf("listing the releases of %s: %w", c.core.Title(), err)
		}
		if found := c.findOnPath(ctx); found.steady {
			l.Releases = append([]Release{{Version: found.version, Cached: true}}, l.Releases...)
		}
		return l, ctx.Err()
	})
}

// InstallCore gives the absolute path of that release's executable: the one on PATH if it is that release, or else one
// that it downloads if need be. See [ErrUnavailable] for the kinds of failure.
func (c *Client) InstallCore(ctx context.Context, v release.Version) (executable string, err error) {
	return c.installOnce(ctx, string(c.core), c.core.Title(), v, func(a artifact) (string, error) {
		if found := c.findOnPath(ctx); found.steady && found.version == a.version {
			return found.path, nil
		}
		dir, err := c.cores.install(ctx, a)
		return filepath.Join(dir, executableName(c.core)), err
	})
}

func (c *Client) coreSource(coreDir string) (source, error) {
	if coreDir == "" {
		return c.openReleaseSite()
	}
	dir, err := filepath.Abs(coreDir)
	if err != nil || !isDir(dir) {
		return nil, fmt.Errorf("--core-dir: %s is not a folder: name one that holds %s/<version>/%s", coreDir, c.core, executableName(c.core))
	}
	return coreFolder(dir), nil
}

// coreFolder is the folder of --core-dir.
type coreFolder string

func (f coreFolder) list(_ context.Context, name string) (Listing, error) {
	listing, _, err := f.scan(release.Core(name))
	if err == nil && len(listing.Releases) == 0 {
		err = fmt.Errorf("--core-dir %s has no %s/<version>/%s", f, name, executableName(release.Core(name)))
	}
	return listing, err
}

func (f coreFolder) install(_ context.Context, a artifact) (string, error) {
	core := release.Core(a.name)
	_, dirs, err := f.scan(core)
	if err == nil && dirs[a.version] == "" {
		err = errorOf(errAbsent, "--core-dir %s has no executable %s/%s/%s: add it, or choose another with --core-version", f, core, a.version, executableName(core))
	}
	return dirs[a.version], err
}

func (f coreFolder) scan(core release.Core) (listing Listing, dirs map[release.Version]string, err error) {
	parent := filepath.Join(string(f), string(core))
	entries, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Listing{}, nil, fmt.Errorf("--core-dir: %w", err)
	}
	dirs = map[release.Version]string{}
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if !(artifact{name: string(core)}).isIn(dir) {
			listing.add(entry.Name(), Release{Unavailable: "no executable " + executableName(core) + " in its folder"})
			continue
		}
		listing.add(entry.Name(), Release{Cached: true})
		if v, err := release.ParseVersion(entry.Name()); err == nil {
			dirs[v] = dir
		}
	}
	return listing, dirs, nil
}
