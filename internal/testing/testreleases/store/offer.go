package store

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// Sources are folders that hold a chosen few releases.
type Sources struct {
	// Mirror is an unpacked filesystem mirror, for --mirror.
	Mirror string
	// CoreDir holds cores, for --core-dir.
	CoreDir string
}

// Offer links exactly these releases into the folders "mirror" and "cores" of dir.
// When OpenTofu is among them, the providers appear under its registry's host as well.
func (s Store) Offer(dir string, releases []Release) (Sources, error) {
	sources := Sources{Mirror: filepath.Join(dir, "mirror"), CoreDir: filepath.Join(dir, "cores")}
	for _, folder := range []string{sources.Mirror, sources.CoreDir} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return Sources{}, err
		}
	}
	tofu := slices.ContainsFunc(releases, func(r Release) bool { return r.Name == string(release.OpenTofu) })
	for _, r := range releases {
		for _, link := range sources.links(r, tofu) {
			if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
				return Sources{}, err
			}
			if err := os.Symlink(s.Folder(r), link); err != nil {
				return Sources{}, err
			}
		}
	}
	return sources, nil
}

// links names a provider's platform folder, because a core silently skips a linked version folder.
func (s Sources) links(r Release, tofu bool) []string {
	if _, ok := r.Core(); ok {
		return []string{filepath.Join(s.CoreDir, r.Name, string(r.Version))}
	}
	links := []string{filepath.Join(s.Mirror, mirrorPath(release.Terraform, r))}
	if tofu {
		links = append(links, filepath.Join(s.Mirror, mirrorPath(release.OpenTofu, r)))
	}
	return links
}
