package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/release"
)

// Entry is a release in the cache. A release that came from several mirrors has an entry for each.
type Entry struct {
	Name     string          `json:"name"` // a provider's address or a core's name
	Version  release.Version `json:"version"`
	Size     int64           `json:"size"` // in bytes
	LastUsed time.Time       `json:"last_used"`
	InUse    bool            `json:"in_use"` // a live [Client], in any process, has leased it
}

// ListCache lists the cache in dir ("" for the default) by name and version. A cache that does not exist is empty.
func ListCache(dir string) ([]Entry, error) {
	c, slots, err := readCache(dir)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, s := range slots {
		if entry, err := c.describe(s); err == nil {
			entries = append(entries, entry)
		} else if !errors.Is(err, fs.ErrNotExist) { // pruned meanwhile
			return nil, err
		}
	}
	return entries, nil
}

// PruneCache removes the entries that tfbisect made, that are not in use, and that keep, which may be nil, does not claim.
// What was made from releases and their repositories goes too, if keep does not claim an entry of that age.
// It also sweeps away what killed downloads left. On an error it goes on with the other entries.
func PruneCache(dir string, keep func(Entry) bool) (removed []Entry, err error) {
	c, slots, err := readCache(dir)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, s := range slots {
		entry, err := c.describe(s)
		if err == nil && receipt.Exists(c.path(s)) && !entry.InUse && (keep == nil || !keep(entry)) {
			var done bool
			if done, err = c.ifUnused(s.id(), func() error { return c.remove(s) }); done && err == nil {
				removed = append(removed, entry)
			}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return removed, errors.Join(append(errs, c.sweep(), pruneDerived(c.dir, keep))...)
}

// pruneDerived removes schemas' marks, providers' repositories and builds of their commits, all of which can be had again.
func pruneDerived(dir string, keep func(Entry) bool) (err error) {
	// What is this fresh may be in use, and there is no lease to say so.
	const fresh = time.Hour
	for _, kind := range []string{"marks", "sources", "builds"} {
		entries, _ := os.ReadDir(filepath.Join(dir, kind))
		for _, e := range entries {
			info, statErr := e.Info()
			if statErr == nil && time.Since(info.ModTime()) > fresh && (keep == nil || !keep(Entry{Name: kind, LastUsed: info.ModTime()})) {
				err = errors.Join(err, receipt.Delete(filepath.Join(dir, kind, e.Name())))
			}
		}
	}
	return err
}

// ExportCache copies the cache's releases into dest, which then serves as an unpacked filesystem mirror and as the folder
// of cores. A release that dest has already is left as it is. It returns the releases that dest now has from the cache.
func ExportCache(dir, dest string) ([]Entry, error) {
	c, slots, err := readCache(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dest, 0o755); err != nil {
		return nil, err
	}
	// A mirror has room for one copy of a release, and the publisher's own sorts first.
	slots = slices.DeleteFunc(slots, func(s slot) bool { return s.build != platform && !strings.HasPrefix(s.build, platform+"+") })
	slots = slices.CompactFunc(slots, func(a, b slot) bool { return a.artifact == b.artifact })
	var exported []Entry
	for _, s := range slots {
		entry, err := c.describe(s)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = c.export(s, dest)
		}
		if err != nil {
			return exported, fmt.Errorf("exporting %s %s: %w", s.name, s.version, err)
		}
		exported = append(exported, entry)
	}
	return exported, nil
}

// readCache finds no slots in a folder without the cache's mark, so that a mistyped --cache-dir loses nothing.
func readCache(dir string) (*cache, []slot, error) {
	c, err := openCache(dir, nil)
	if err != nil {
		return nil, nil, err
	}
	if marked, err := c.exists(); !marked {
		return c, nil, err
	}
	if err := c.create(); err != nil {
		return nil, nil, err
	}
	slots, err := c.slots()
	return c, slices.DeleteFunc(slots, c.isForeign), err
}

// slots lists the folders that have a release's path.
func (c *cache) slots() (slots []slot, err error) {
	for _, pattern := range []string{coresDir + "/*/*/*", providersDir + "/*/*/*/*/*"} {
		paths, err := fs.Glob(os.DirFS(c.dir), pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			parts := strings.Split(path, "/")
			last := len(parts) - 1
			parts[1] = strings.ReplaceAll(parts[1], "_", ":")
			name := strings.Join(parts[1:last-1], "/")
			if s := (slot{artifact{name, release.Version(parts[last-1])}, parts[last]}); s.canonical() && isDir(c.path(s)) {
				slots = append(slots, s)
			}
		}
	}
	slices.SortFunc(slots, func(a, b slot) int {
		return cmp.Or(cmp.Compare(a.name, b.name), a.version.Compare(b.version), cmp.Compare(a.path(), b.path()))
	})
	return slots, nil
}

func (c *cache) describe(s slot) (Entry, error) {
	entry := Entry{Name: s.name, Version: s.version}
	err := filepath.WalkDir(c.path(s), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		switch {
		case err != nil:
		case path == c.path(s):
			entry.LastUsed = info.ModTime()
		case info.Mode().IsRegular():
			entry.Size += info.Size()
		}
		return err
	})
	if err != nil {
		return Entry{}, err
	}
	unused, err := c.ifUnused(s.id(), func() error { return nil })
	entry.InUse = !unused
	return entry, err
}

// ifUnused runs work while nobody can lease the release, unless somebody has.
func (c *cache) ifUnused(id string, work func() error) (ran bool, err error) {
	lease := c.lease(id)
	if locked, err := lease.TryLock(); !locked {
		return false, err
	}
	return true, errors.Join(work(), lease.Unlock())
}

// remove renames first, so that being killed halfway leaves debris and not half a release.
func (c *cache) remove(s slot) error {
	bin := c.staging(s.id())
	if err := errors.Join(os.RemoveAll(bin), os.MkdirAll(filepath.Dir(bin), 0o755)); err != nil {
		return err
	}
	if err := os.Rename(c.path(s), bin); err != nil {
		return err
	}
	return errors.Join(receipt.Delete(c.path(s)), os.RemoveAll(bin))
}

func (c *cache) sweep() error {
	if marked, err := c.exists(); !marked {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(c.dir, stagingDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		id := entry.Name()
		// Whatever tfbisect puts here has been leased.
		_, neverLeased := os.Stat(c.lease(id).Path())
		if neverLeased == nil {
			_, failure := c.ifUnused(id, func() error { return os.RemoveAll(c.staging(id)) })
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (c *cache) export(s slot, dest string) error {
	target := filepath.Join(dest, filepath.FromSlash(s.name), string(s.version))
	if !s.isCore() {
		target = filepath.Join(target, platform)
	}
	if s.isIn(target) {
		return nil
	}
	lease := c.lease(s.id())
	if err := lease.RLock(); err != nil {
		return err
	}
	defer lease.Close()
	partial, err := os.MkdirTemp(dest, ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	staged := filepath.Join(partial, "package")
	if err := errors.Join(os.CopyFS(staged, os.DirFS(c.path(s))), os.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
		return err
	}
	return os.Rename(staged, target)
}
