package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// The cache's layout:
//
//	format                                          the layout's version
//	foreign                                         folders that were there first and only look like releases
//	providers/<host>/<namespace>/<type>/<version>/<build>/
//	cores/<core>/<version>/<build>/
//	staging/<id>/                                   a release on its way in or out
//	locks/<id>.lease                                shared by those who use or install a release, exclusive to remove it
//	locks/<id>.install                              exclusive to the one that downloads it
//	locks/receipts                                  set once the releases from before there were receipts have theirs
//
// The folder may also hold the user's files, so nothing is deleted that has no [receipt].
// A release enters and leaves by a rename, so it is complete or absent. The system drops a dead process's locks.
// Lock files are never removed, since that would let two processes lock different files of one name.
const (
	cacheFormat  = 1
	formatFile   = "format"
	foreignFile  = "foreign"
	providersDir = "providers"
	coresDir     = "cores"
	stagingDir   = "staging"
	locksDir     = "locks"
	lockPoll     = 25 * time.Millisecond
	idLength     = 24
)

var (
	errNoExecutable = errorOf(ErrUnavailable, "its archive holds no executable of the right name")
	errClosed       = errors.New("the registry client is closed")
)

// slot is a release's place in the cache.
type slot struct {
	artifact
	// build is the platform, and for a release from a mirror a digest of that origin.
	// A mirror may serve anything under a release's name, so its copy must never pass for the publisher's.
	build string
}

func newSlot(a artifact, origin string) slot {
	if origin == "" {
		return slot{a, platform}
	}
	return slot{a, platform + "+" + digest(origin)[:12]}
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])[:idLength]
}

// path is relative to the cache, with slashes. A port's colon becomes "_", which Windows allows and no host has.
func (s slot) path() string {
	kind := providersDir
	if s.isCore() {
		kind = coresDir
	}
	return strings.Join([]string{kind, strings.ReplaceAll(s.name, ":", "_"), string(s.version), s.build}, "/")
}

func (s slot) id() string { return digest(s.path()) }

type cache struct {
	dir     string
	maxSize int64 // of an archive, packed or unpacked

	mu     sync.Mutex
	leases []*flock.Flock
	closed bool
}

func openCache(dir string, env environment) (*cache, error) {
	dir, err := environ.CacheDir(dir, env)
	if err != nil {
		return nil, err
	}
	c := &cache{dir: dir, maxSize: maxUnpacked}
	_, err = c.exists()
	return c, err
}

// exists reports whether the folder is marked as a cache, and refuses one of a format that this program does not know.
func (c *cache) exists() (bool, error) {
	data, err := textfile.Read(filepath.Join(c.dir, formatFile), maxSmallFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, c.unusable(err)
	}
	switch format, err := strconv.Atoi(strings.TrimSpace(string(data))); {
	case len(data) == 0: // another process is just writing it, or died doing so
		return false, nil
	case err != nil || format < 1:
		return false, fmt.Errorf("%s is not a cache of tfbisect: pass another folder with --cache-dir", c.dir)
	case format > cacheFormat:
		return false, fmt.Errorf("the cache %s has format %d, from a newer tfbisect: upgrade, or pass another folder with --cache-dir", c.dir, format)
	}
	return true, nil
}

func (c *cache) unusable(err error) error {
	return fmt.Errorf("cannot use the cache: %w; pass another folder with --cache-dir", err)
}

func (c *cache) create() error {
	marked, err := c.exists()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(c.dir, locksDir), 0o700); err != nil {
		return c.unusable(err)
	}
	if err := c.issueMissingReceipts(marked); err != nil {
		return c.unusable(err)
	}
	if marked {
		return nil
	}
	if err := c.noteForeign(); err != nil {
		return c.unusable(err)
	}
	// It is not truncated, so that processes that race here cannot blank one another's mark.
	f, err := os.OpenFile(filepath.Join(c.dir, formatFile), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return c.unusable(err)
	}
	_, err = fmt.Fprintln(f, cacheFormat)
	return errors.Join(err, f.Close())
}

// issueMissingReceipts knows the releases in a cache without receipts by the locks that their downloads left,
// or by a mirror's digest in their names. It does so only once, since such a lock outlives its release.
func (c *cache) issueMissingReceipts(marked bool) error {
	done := filepath.Join(c.dir, locksDir, "receipts")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	slots, err := c.slots()
	for _, s := range slots {
		_, notDownloaded := os.Stat(c.installLock(s).Path())
		ours := notDownloaded == nil || strings.Contains(s.build, "+")
		if marked && ours && !c.isForeign(s) {
			err = errors.Join(err, receipt.Write(c.path(s)))
		}
	}
	if err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o644)
}

// noteForeign lists what has a release's path before the folder becomes a cache. Terraform lays out .terraform and
// its plugin cache in the same way, and what it put there is not ours to list or export.
func (c *cache) noteForeign() error {
	found, err := c.slots()
	// Another process may have marked the folder meanwhile, and installed something.
	if marked, _ := c.exists(); marked || len(found) == 0 {
		return err
	}
	var list strings.Builder
	for _, s := range found {
		fmt.Fprintln(&list, s.path())
	}
	return atomicfile.Write(filepath.Join(c.dir, foreignFile), []byte(list.String()), 0o644)
}

func (c *cache) isForeign(s slot) bool {
	list, _ := os.ReadFile(filepath.Join(c.dir, foreignFile))
	return slices.Contains(strings.Fields(string(list)), s.path())
}

func (c *cache) path(s slot) string       { return filepath.Join(c.dir, filepath.FromSlash(s.path())) }
func (c *cache) staging(id string) string { return filepath.Join(c.dir, stagingDir, id) }

func (c *cache) lease(id string) *flock.Flock {
	return flock.New(filepath.Join(c.dir, locksDir, id+".lease"))
}

func (c *cache) installLock(s slot) *flock.Flock {
	return flock.New(filepath.Join(c.dir, locksDir, s.id()+".install"))
}

func (c *cache) markCached(l *Listing, name, origin string) {
	for i, r := range l.Releases {
		s := newSlot(artifact{name, r.Version}, origin)
		l.Releases[i].Cached = s.isIn(c.path(s))
	}
}

// install gives the slot's folder, and leases it until the cache is closed.
// If the release is absent, one process calls fill to put it into dest; scratch is for its temporary files.
func (c *cache) install(ctx context.Context, s slot, fill func(scratch, dest string) error) (string, error) {
	if err := c.create(); err != nil {
		return "", err
	}
	lease := c.lease(s.id())
	if err := c.acquire(ctx, lease.TryRLock); err != nil {
		return "", err
	}
	dir := c.path(s)
	var err error
	if !s.isIn(dir) {
		err = c.fill(ctx, s, fill)
	}
	if err == nil {
		err = c.hold(lease)
	}
	if err != nil {
		return "", errors.Join(err, lease.Unlock())
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // the time of last use only guides pruning
	return dir, nil
}

// acquire waits for a lock. One that is free is taken even when ctx is cancelled, so that clean-up can use the cache.
func (c *cache) acquire(ctx context.Context, try func() (bool, error)) error {
	for {
		if locked, err := try(); err != nil {
			return c.unusable(err)
		} else if locked {
			return nil
		}
		if err := sleep(ctx, lockPoll); err != nil {
			return err
		}
	}
}

func (c *cache) fill(ctx context.Context, s slot, fill func(scratch, dest string) error) error {
	lock := c.installLock(s)
	if err := c.acquire(ctx, lock.TryLock); err != nil {
		return err
	}
	defer lock.Close()
	dir := c.path(s)
	if s.isIn(dir) {
		return nil
	}
	_, absent := os.Lstat(dir)
	if absent == nil && !receipt.Exists(dir) {
		return c.unusable(fmt.Errorf("%s is in the way, and tfbisect did not make it", dir))
	}
	scratch := c.staging(s.id())
	dest := filepath.Join(scratch, "package")
	// Clear away what a killed download left, and an entry that has lost its executable.
	if err := errors.Join(os.RemoveAll(scratch), receipt.Delete(dir), os.MkdirAll(dest, 0o755)); err != nil {
		return c.unusable(err)
	}
	defer os.RemoveAll(scratch)
	if err := fill(scratch, dest); err != nil {
		return err
	}
	if !s.isIn(dest) {
		return errNoExecutable
	}
	if err := receipt.Write(dir); err != nil {
		return c.unusable(err)
	}
	return os.Rename(dest, dir)
}

func (c *cache) hold(lease *flock.Flock) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	c.leases = append(c.leases, lease)
	return nil
}

func (c *cache) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, lease := range c.leases {
		err = errors.Join(err, lease.Unlock())
	}
	c.leases, c.closed = nil, true
	return err
}
