package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/tfbisect/tfbisect/release"
)

// CoreReleases lists the releases of the client's core.
func (c *Client) CoreReleases(ctx context.Context) (Listing, error) {
	listing, err := c.listings.do(ctx, string(c.core), func() (Listing, error) {
		l, err := c.cores.list(ctx, string(c.core))
		if err != nil {
			return Listing{}, fmt.Errorf("listing the releases of %s: %w", c.core.Title(), err)
		}
		if found := c.findOnPath(ctx); found.steady {
			l.Releases = append([]Release{{Version: found.version, Cached: true}}, l.Releases...)
		}
		l.tidy()
		return l, ctx.Err()
	})
	return listing.clone(), err
}

// InstallCore gives the absolute path of that release's executable: the one on PATH if it is that release, or else one
// that it downloads if need be. See [ErrUnavailable] for the kinds of failure.
func (c *Client) InstallCore(ctx context.Context, v release.Version) (executable string, err error) {
	v, err = release.ParseVersion(string(v))
	if err != nil {
		return "", err
	}
	a := artifact{string(c.core), v}
	executable, err = c.installs.do(ctx, a, func() (string, error) {
		if found := c.findOnPath(ctx); found.steady && found.version == v {
			return found.path, nil
		}
		dir, err := c.cores.install(ctx, a)
		return filepath.Join(dir, executableName(c.core)), err
	})
	if err != nil {
		return "", fmt.Errorf("installing %s %s: %w", c.core.Title(), v, err)
	}
	return executable, nil
}

func (c *Client) coreSource(coreDir string) (source, error) {
	if coreDir != "" {
		dir, err := filepath.Abs(coreDir)
		if err != nil || !isDir(dir) {
			return nil, fmt.Errorf("--core-dir: %s is not a folder: name one that holds %s/<version>/%s", coreDir, c.core, executableName(c.core))
		}
		return coreFolder(dir), nil
	}
	site, err := c.releaseSite()
	if c.core == release.OpenTofu {
		return &tofuSite{site}, err
	}
	return &terraformSite{site}, err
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

// releaseSite is where a core is downloaded from, and the user's changes to that.
type releaseSite struct {
	c      *Client
	base   *url.URL // nil for the makers' own site
	prefix string   // of the environment variables
}

func (c *Client) releaseSite() (releaseSite, error) {
	s := releaseSite{c: c, prefix: "TFBISECT_" + strings.ToUpper(string(c.core))}
	location := c.env.get(s.prefix + "_RELEASES_URL")
	if location == "" {
		return s, nil
	}
	var err error
	if s.base, err = resolveLink(&url.URL{}, strings.TrimRight(location, "/")); err != nil {
		return s, fmt.Errorf("%s_RELEASES_URL is not a URL: write one such as https://releases.example.com", s.prefix)
	}
	if password, ok := s.base.User.Password(); ok {
		c.tokens.remember(password)
	}
	return s, nil
}

// origin keeps what another site serves apart from the makers' own builds.
func (s releaseSite) origin() string {
	if s.base == nil {
		return ""
	}
	return display(s.base)
}

// key is the user's armoured key, or "" for the built-in one.
func (s releaseSite) key() (string, error) {
	path := s.c.env.get(s.prefix + "_KEY_FILE")
	if path == "" {
		return "", nil
	}
	key, err := readSmallFile(path)
	if err == nil {
		_, err = openpgp.ReadArmoredKeyRing(strings.NewReader(string(key)))
	}
	if err != nil {
		return "", fmt.Errorf("%s_KEY_FILE needs a file with an armoured OpenPGP public key: %w", s.prefix, err)
	}
	return string(key), nil
}

// explain adds to an error what the user can do about it.
func (s releaseSite) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w; to do without the download, put %s on PATH or pass --core-dir DIR", err, s.c.core.Command())
}

func (s releaseSite) noSuchRelease() error {
	return errorOf(errAbsent, "the release site has no such release: choose another with --core-version")
}
