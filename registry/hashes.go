package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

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
		listed, err := s.(hasher).hashes(ctx, artifact{string(p), v})
		if err != nil && !errors.Is(err, errAbsent) {
			return nil, fmt.Errorf("the hashes of %s %s: %w", p.Short(c.core), v, err)
		}
		if hashes = append(hashes, listed...); len(listed) > 0 {
			break
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hashes))), nil
}

// hasher is a source of providers.
type hasher interface {
	hashes(context.Context, artifact) ([]string, error)
}

func hashFolder(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return dirhash.HashDir(dir, "", dirhash.Hash1)
}

func (r *originRegistry) hashes(ctx context.Context, a artifact) (all []string, _ error) {
	meta, err := r.describe(ctx, a)
	if err != nil {
		return nil, err
	}
	sums, err := r.linkedFile(ctx, meta, meta.SumsURL)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(sums)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			all = append(all, "zh:"+strings.ToLower(fields[0]))
		}
	}
	return all, r.checkSignature(ctx, a.provider(), meta, sums)
}

func (m *networkMirror) hashes(ctx context.Context, a artifact) (all []string, _ error) {
	builds, _, err := m.builds(ctx, a)
	for _, build := range builds {
		all = append(all, build.Hashes...)
	}
	return all, err
}

// hashes covers the other platforms that the mirror has, which is what a team's mirror is filled for.
func (m *folderMirror) hashes(_ context.Context, a artifact) (all []string, _ error) {
	packages, _, err := m.scan(a.provider())
	for _, pkg := range packages {
		if pkg.version != a.version {
			continue
		}
		if pkg.packed {
			if hash, err := dirhash.HashZip(pkg.path, dirhash.Hash1); err == nil {
				all = append(all, hash)
			}
			continue
		}
		builds, _ := os.ReadDir(filepath.Dir(pkg.path))
		for _, build := range builds {
			if dir := filepath.Join(filepath.Dir(pkg.path), build.Name()); build.Name() != platform && isDir(dir) {
				if hash, err := hashFolder(dir); err == nil {
					all = append(all, hash)
				}
			}
		}
	}
	return all, err
}
