package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/release"
)

// folderMirror is a filesystem mirror, in which packed and unpacked releases may be mixed. Any part may be a symbolic link.
type folderMirror struct {
	c   *Client
	dir string
}

// folderPackage is a release in a mirror.
type folderPackage struct {
	version     release.Version
	path        string
	packed      bool
	unavailable string
}

func (m *folderMirror) list(_ context.Context, name string) (Listing, error) {
	p := release.Provider(name)
	packages, listing, err := m.scan(p)
	if err != nil {
		return Listing{}, err
	}
	if len(packages) == 0 {
		return listing, errorOf(ErrUnknownProvider, "the mirror %s has nothing in %s%s", m.dir, p, m.otherHostHint(p))
	}
	for _, pkg := range packages {
		listing.add(string(pkg.version), Release{Cached: pkg.unavailable == "", Unavailable: pkg.unavailable})
	}
	return listing, nil
}

// otherHostHint explains the usual miss: a mirror that was made for the other core.
func (m *folderMirror) otherHostHint(p release.Provider) string {
	for _, core := range []release.Core{release.Terraform, release.OpenTofu} {
		other := core.Host() + "/" + p.Namespace() + "/" + p.Type()
		if core.Host() != p.Host() && isDir(filepath.Join(m.dir, other)) {
			return fmt.Sprintf(", but it has %s: pass --core %s, or give that address as the provider's source", other, core)
		}
	}
	return ""
}

func (m *folderMirror) install(ctx context.Context, a artifact) (string, error) {
	packages, _, err := m.scan(a.provider())
	if err != nil {
		return "", err
	}
	reason := "no such release"
	for _, pkg := range packages { // os.ReadDir sorts folders (digits) before zips
		switch {
		case pkg.version != a.version:
		case pkg.unavailable != "":
			reason = pkg.unavailable
		case pkg.packed:
			return m.unpack(ctx, a, pkg.path)
		default:
			return pkg.path, nil
		}
	}
	return "", errorOf(errAbsent, "%s in the mirror %s", reason, m.dir)
}

func (m *folderMirror) unpack(ctx context.Context, a artifact, zip string) (string, error) {
	info, err := os.Stat(zip)
	if err != nil {
		return "", err
	}
	// A zip that is rebuilt under the same name is another origin.
	origin := fmt.Sprint(zip, " ", info.Size(), " ", info.ModTime().UnixNano())
	return m.c.cache.install(ctx, newSlot(a, origin), func(_, dest string) error {
		return unpackZip(ctx, zip, dest, m.c.cache.maxSize)
	})
}

// scan finds a provider's packages. The listing holds only the entries that were skipped.
func (m *folderMirror) scan(p release.Provider) (packages []folderPackage, skipped Listing, err error) {
	if !isDir(m.dir) {
		return nil, Listing{}, fmt.Errorf("the mirror %s is not a folder: correct filesystem_mirror in the CLI configuration, or pass --mirror", m.dir)
	}
	dir := childFold(childFold(childFold(m.dir, p.Host()), p.Namespace()), p.Type())
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Listing{}, err
	}
	for _, entry := range entries {
		pkg := folderPackage{path: filepath.Join(dir, entry.Name())}
		version, target, packed := parseZipName(entry.Name(), p.Type())
		switch {
		case packed:
			pkg.packed = true
			if target != platform {
				pkg.unavailable = noBuild
			} else if firstExisting(pkg.path) == "" {
				pkg.unavailable = "a broken link"
			}
		case strings.HasPrefix(entry.Name(), ".") || entry.Type().IsRegular() || strings.HasSuffix(entry.Name(), ".json"):
			continue // such as the indexes that "terraform providers mirror" writes
		default:
			version, pkg.path = entry.Name(), filepath.Join(pkg.path, platform)
			if !isDir(pkg.path) {
				pkg.unavailable = noBuild
			} else if !(artifact{name: string(p)}).isIn(pkg.path) {
				pkg.unavailable = "no executable " + providerPrefix + p.Type()
			}
		}
		if pkg.version, err = release.ParseVersion(version); err != nil {
			skipped.skip(version, "not a version")
			continue
		}
		packages = append(packages, pkg)
	}
	return packages, skipped, nil
}

// parseZipName reads terraform-provider-<type>_<version>_<os>_<arch>.zip.
func parseZipName(name, providerType string) (version, target string, ok bool) {
	prefix := providerPrefix + providerType + "_"
	name, isZip := strings.CutSuffix(name, ".zip")
	if !isZip || len(name) < len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
		return "", "", false
	}
	return strings.Cut(name[len(prefix):], "_")
}

// childFold is dir/name, spelt as on disk: addresses ignore case, and a mirror may have HashiCorp for hashicorp.
func childFold(dir, name string) string {
	exact := filepath.Join(dir, name)
	if !isDir(exact) {
		entries, _ := os.ReadDir(dir) // reading the result reports the trouble
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), name) {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return exact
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
