// Package upstream reads the git repository of a provider or a module: its release notes, the commits between two
// releases, and builds of those commits. All that it reads is untrusted text.
package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/release"
)

// Repository is a folder of the user's, which is only read, or a URL, of which the cache keeps the parts that were needed.
type Repository struct {
	git git.Repository
	// remote is what git calls the URL. It is empty for a folder.
	remote string
	// web is where people read it. It is empty if that is not known.
	web      string
	cacheDir string
	tags     []string
	// entries are the notes of the default branch, once they have been read.
	entries []entry
}

// Open lists a repository's tags. Source is a folder or a URL.
func Open(ctx context.Context, source, cacheDir string, env []string) (_ *Repository, err error) {
	env = append(slices.Clip(env), "GIT_LFS_SKIP_SMUDGE=1")
	r := &Repository{git: git.Repository{Dir: source, Env: env}, web: web(source), cacheDir: cacheDir}
	if tree.IsDir(source) {
		origin, _ := r.git.Run(ctx, "config", "remote.origin.url")
		r.web = web(strings.TrimSpace(origin))
	} else if err := r.create(ctx, source); err != nil {
		return nil, err
	}
	r.tags, err = r.git.Tags(ctx, r.remote)
	return r, err
}

// hosted matches the addresses that git takes for a repository on a web host, and leaves out any credentials.
var hosted = regexp.MustCompile(`^(?:https://(?:[^/]*@)?([\w.:-]+)/|(?:ssh://)?git@([\w.-]+)[:/])([\w./~-]+?)(?:\.git)?/?$`)

func web(address string) string {
	match := hosted.FindStringSubmatch(address)
	if match == nil {
		return ""
	}
	return "https://" + cmp.Or(match[1], match[2]) + "/" + match[3]
}

// create makes an empty repository that fetches a file's content only when that is read. The URL, which may hold a
// token, is given to each command and never written down.
func (r *Repository) create(ctx context.Context, url string) error {
	sum := sha256.Sum256([]byte(url))
	dir := filepath.Join(r.cacheDir, "sources", hex.EncodeToString(sum[:12]))
	// Only this repository may fetch: in a partial clone of the user's, that would write to their git folder.
	r.git.Dir, r.git.Fetches, r.remote = dir, true, "origin"
	count, _ := strconv.Atoi(environ.Get(r.git.Env, "GIT_CONFIG_COUNT"))
	for _, setting := range [][2]string{{"remote.origin.url", url}, {"remote.origin.promisor", "true"}, {"remote.origin.partialclonefilter", "blob:none"}, {"maintenance.auto", "false"}, {"gc.auto", "0"}} {
		r.git.Own = append(r.git.Own, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	r.git.Own = append(r.git.Own, fmt.Sprint("GIT_CONFIG_COUNT=", count), "GIT_DIR="+dir)
	if err := errors.Join(receipt.Write(dir), os.MkdirAll(dir, 0o700), os.Chtimes(dir, time.Now(), time.Now())); err != nil {
		return err
	}
	return r.locked(ctx, func() error {
		_, err := r.git.Run(ctx, "init", "--quiet", "--bare", "--template=")
		return err
	})
}

// locked keeps other processes from fetching meanwhile, since a fetch moves the end of the shallow history.
func (r *Repository) locked(ctx context.Context, work func() error) error {
	if r.remote == "" {
		return work()
	}
	lock := flock.New(filepath.Join(r.git.Dir, "tfbisect.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	// A fetch that was stopped for taking too long leaves git's own lock behind.
	_ = os.Remove(filepath.Join(r.git.Dir, "shallow.lock"))
	return work()
}

// fetch gets refs with so many commits behind each, and none of their files.
func (r *Repository) fetch(ctx context.Context, depth int, refspecs ...string) error {
	options := []string{"fetch", "--quiet", "--force", "--no-tags", "--no-recurse-submodules", "--filter=blob:none", fmt.Sprint("--depth=", depth), r.remote}
	_, err := r.git.Run(ctx, append(options, refspecs...)...)
	return err
}

// blob reads a file that has at most so many bytes. The caller holds the lock.
func (r *Repository) blob(ctx context.Context, ref, name string, limit int) (string, error) {
	size, err := r.git.Run(ctx, "cat-file", "-s", ref+":"+name)
	if err != nil {
		return "", err
	}
	if n, _ := strconv.Atoi(size); n > limit {
		return "", fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return r.git.Feed(ctx, "", "cat-file", "blob", ref+":"+name)
}

// tag is the name of a release's tag. It is empty if the repository has none.
func (r *Repository) tag(v release.Version) string {
	for _, name := range []string{"v" + string(v), string(v)} {
		if slices.Contains(r.tags, name) {
			return name
		}
	}
	return ""
}
