package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

var (
	errNoIndex       = errors.New("the release site does not answer with a list of releases")
	errNoSuchRelease = errorOf(errAbsent, "the release site has no such release: choose another with --core-version")
	errNoCoreBuild   = errorOf(ErrUnavailable, "%s: choose another release with --core-version", noBuild)
)

// releaseSite is where a core is downloaded from, and the user's changes to that.
type releaseSite struct {
	c      *Client
	base   *url.URL // nil for the makers' own site
	prefix string   // of the environment variables
}

func (c *Client) openReleaseSite() (source, error) {
	s := releaseSite{c: c, prefix: "TFBISECT_" + strings.ToUpper(string(c.core))}
	location := c.env.get(s.prefix + "_RELEASES_URL")
	if location == "" {
		return s, nil
	}
	var err error
	if s.base, err = resolveLink(&url.URL{}, strings.TrimRight(location, "/")); err != nil {
		return nil, fmt.Errorf("%s_RELEASES_URL is not a URL: write one such as https://releases.example.com", s.prefix)
	}
	c.tokens.rememberPassword(s.base)
	return s, nil
}

// url is a path on the user's site, or without one below the makers' address.
func (s releaseSite) url(makers, path string) *url.URL {
	base := s.base
	if base == nil {
		base, _ = url.Parse(makers) // it is a constant
	}
	return base.JoinPath(path)
}

// origin keeps what another site serves apart from the makers' own builds.
func (s releaseSite) origin() string {
	if s.base == nil {
		return ""
	}
	return display(s.base)
}

func (s releaseSite) list(ctx context.Context, name string) (Listing, error) {
	index, parse := s.url(terraformSiteURL, "terraform/index.json"), parseTerraformIndex
	if s.c.core == release.OpenTofu {
		index, parse = s.url(tofuIndexURL, "api.json"), parseTofuIndex
	}
	body, _, err := s.c.web.document(ctx, index, "", maxIndex)
	if err != nil {
		return Listing{}, s.advise(ctx, err)
	}
	listing, err := parse(body)
	s.c.cache.markCached(&listing, name, s.origin())
	return listing, s.advise(ctx, err)
}

func (s releaseSite) install(ctx context.Context, a artifact) (string, error) {
	dir, err := s.c.installRemote(ctx, newSlot(a, s.origin()), func() (remoteArchive, error) {
		key, err := s.key()
		if err != nil {
			return remoteArchive{}, err
		}
		if s.c.core == release.OpenTofu {
			return s.tofuArchive(ctx, a.version, key)
		}
		return s.terraformArchive(ctx, a.version, key)
	})
	return dir, s.advise(ctx, err)
}

// key is the user's armoured key, or "" for the built-in one.
func (s releaseSite) key() (string, error) {
	path := s.c.env.get(s.prefix + "_KEY_FILE")
	if path == "" {
		return "", nil
	}
	key, err := textfile.Read(path, maxSmallFile)
	if err == nil {
		_, err = openpgp.ReadArmoredKeyRing(strings.NewReader(string(key)))
	}
	if err != nil {
		return "", fmt.Errorf("%s_KEY_FILE needs a file with an armoured OpenPGP public key: %w", s.prefix, err)
	}
	return string(key), nil
}

// advise adds to an error what the user can do about it.
func (s releaseSite) advise(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w; to do without the download, put %s on PATH or pass --core-dir DIR", err, s.c.core.Command())
}
