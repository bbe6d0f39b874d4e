package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// ProviderHashes are what a lock file records for a release: the hash of its files for this platform, and the hashes
// that its source gives for every platform. It installs the release if need be.
func (c *Client) ProviderHashes(ctx context.Context, p release.Provider, v release.Version) ([]string, error) {
	dir, err := c.InstallProvider(ctx, p, v)
	if err != nil {
		return nil, err
	}
	own, err := hashFolder(dir)
	if err != nil {
		return nil, err
	}
	hashes := []string{own}
	sources, _, _ := c.sourcesOf(p)
	for _, s := range sources {
		listed, err := s.hashes(ctx, artifact{string(p), v})
		if err != nil && !errors.Is(err, errAbsent) {
			return nil, fmt.Errorf("the hashes of %s %s: %w", p.Short(c.core), v, err)
		}
		if len(listed) > 0 {
			hashes = append(hashes, listed...)
			break
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hashes))), nil
}

// UnlistedHashes are those of a release's builds for other platforms that a network mirror has and gives no hash of.
// It downloads each of those builds.
func (c *Client) UnlistedHashes(ctx context.Context, p release.Provider, v release.Version) (hashes []string, _ error) {
	a := artifact{string(p), v}
	sources, _, _ := c.sourcesOf(p)
	for _, s := range sources {
		mirror, isMirror := s.(*networkMirror)
		if !isMirror {
			continue
		}
		builds, base, err := mirror.builds(ctx, a)
		if err != nil && !errors.Is(err, errAbsent) {
			return nil, fmt.Errorf("the hashes of %s %s: %w", p.Short(c.core), v, err)
		}
		for target, build := range builds {
			if target == platform || len(build.Hashes) > 0 {
				continue
			}
			hash, err := c.hashArchive(ctx, a, base, build.URL)
			if err != nil {
				return nil, fmt.Errorf("the hash of %s %s for %s: %w", p.Short(c.core), v, printable(target), err)
			}
			hashes = append(hashes, hash)
		}
	}
	return hashes, nil
}

func (c *Client) hashArchive(ctx context.Context, a artifact, base *url.URL, link string) (string, error) {
	u, err := resolveLink(base, link)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "tfbisect-hash-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	file := filepath.Join(scratch, "archive")
	if _, err := c.download(ctx, a, u, file); err != nil {
		return "", err
	}
	return hashZip(file, c.cache.maxSize)
}
