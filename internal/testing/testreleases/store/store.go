// Package store lays out the folder in which tests and the demo keep real releases.
// A release's folder is complete or absent, so reading needs no lock.
package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// Platform is this machine's name in a provider mirror.
const Platform = runtime.GOOS + "_" + runtime.GOARCH

// EnvDir is the environment variable that moves the store.
const EnvDir = "TFBISECT_TEST_RELEASES"

// Release is one release of a core or of a provider in the hashicorp namespace.
type Release struct {
	// Name is "terraform", "opentofu" or a provider's type.
	Name    string
	Version release.Version
}

// List flattens versions by name, in a stable order.
func List(versions map[string][]release.Version) []Release {
	var all []Release
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		for _, v := range versions[name] {
			if r := (Release{name, v}); !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all
}

// Core reports which core this is a release of, if any.
func (r Release) Core() (release.Core, bool) {
	core := release.Core(r.Name)
	return core, core == release.Terraform || core == release.OpenTofu
}

// String is the release as the fetch command takes it.
func (r Release) String() string { return r.Name + "=" + string(r.Version) }

// Executable is a program's file name on this system.
func Executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// Store is the absolute path of a folder of releases.
type Store string

// Default is $TFBISECT_TEST_RELEASES, or else tfbisect-releases in the user's cache folder.
func Default() (Store, error) {
	if dir := os.Getenv(EnvDir); dir != "" {
		abs, err := filepath.Abs(dir)
		return Store(abs), err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no place for releases: set %s: %w", EnvDir, err)
	}
	return Store(filepath.Join(cache, "tfbisect-releases")), nil
}

// Path names something inside the store.
func (s Store) Path(elem ...string) string { return filepath.Join(string(s), filepath.Join(elem...)) }

// Folder is where the release's executable belongs.
func (s Store) Folder(r Release) string {
	if _, ok := r.Core(); ok {
		return s.Path(r.Name, string(r.Version))
	}
	return s.Path("providers", mirrorPath(release.Terraform, r))
}

// Missing lists those of the releases that the store lacks.
func (s Store) Missing(releases ...Release) []Release {
	return slices.DeleteFunc(slices.Clone(releases), func(r Release) bool {
		_, err := os.Stat(s.Folder(r))
		return err == nil
	})
}

func mirrorPath(core release.Core, r Release) string {
	return filepath.Join(core.Host(), "hashicorp", r.Name, string(r.Version), Platform)
}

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
	errs := []error{os.MkdirAll(sources.Mirror, 0o755), os.MkdirAll(sources.CoreDir, 0o755)}
	link := func(r Release, elem ...string) {
		path := filepath.Join(elem...)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(s.Folder(r), path))
	}
	tofu := slices.ContainsFunc(releases, func(r Release) bool { return r.Name == string(release.OpenTofu) })
	for _, r := range releases {
		if _, ok := r.Core(); ok {
			link(r, sources.CoreDir, r.Name, string(r.Version))
			continue
		}
		// The link is the platform's folder, because a core silently skips a linked version folder.
		link(r, sources.Mirror, mirrorPath(release.Terraform, r))
		if tofu {
			link(r, sources.Mirror, mirrorPath(release.OpenTofu, r))
		}
	}
	return sources, errors.Join(errs...)
}
