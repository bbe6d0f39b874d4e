// Package upstream reads the git repository of a provider or a module: its release notes, the commits between two
// releases, and builds of those commits. All that it reads is untrusted text.
package upstream

import (
	"bytes"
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
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/release"
)

// Repository is a folder of the user's, which is only read, or a URL, of which the cache keeps the parts that were needed.
type Repository struct {
	// Web is where people read it. It is empty if that is not known.
	Web string

	dir, cacheDir string
	remote        bool
	// env is for git in this repository, and userEnv for other commands.
	env, userEnv []string
	// tags are the names of its tags.
	tags []string
}

// Open lists a repository's tags. Source is a folder or a URL.
func Open(ctx context.Context, source, cacheDir string, env []string) (*Repository, error) {
	env = slices.Clip(append(environ.ForGit(env), "GIT_LFS_SKIP_SMUDGE=1"))
	r := &Repository{dir: source, cacheDir: cacheDir, remote: !IsFolder(source), Web: web(source), env: env, userEnv: env}
	list := []string{"for-each-ref", "--format=%(refname)", "refs/tags"}
	if r.remote {
		sum := sha256.Sum256([]byte(source))
		r.dir, list = filepath.Join(cacheDir, "sources", hex.EncodeToString(sum[:12])), []string{"ls-remote", "--tags", "--refs", "origin"}
		if err := r.create(ctx, source); err != nil {
			return nil, err
		}
	} else {
		origin, _ := r.git(ctx, "config", "remote.origin.url")
		r.Web = web(strings.TrimSpace(origin))
	}
	refs, err := r.git(ctx, list...)
	for line := range strings.Lines(refs) {
		if _, tag, found := strings.Cut(strings.TrimSpace(line), "refs/tags/"); found {
			r.tags = append(r.tags, tag)
		}
	}
	return r, err
}

// IsFolder reports whether a source is a folder on this machine.
func IsFolder(source string) bool {
	info, err := os.Stat(source)
	return err == nil && info.IsDir()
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
	count := 0
	for _, pair := range r.env {
		_, _ = fmt.Sscanf(pair, "GIT_CONFIG_COUNT=%d", &count)
	}
	for _, setting := range [][2]string{{"remote.origin.url", url}, {"remote.origin.promisor", "true"}, {"remote.origin.partialclonefilter", "blob:none"}, {"maintenance.auto", "false"}, {"gc.auto", "0"}} {
		r.env = append(r.env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	r.env = append(r.env, fmt.Sprint("GIT_CONFIG_COUNT=", count), "GIT_DIR="+r.dir)
	if err := errors.Join(receipt.Write(r.dir), os.MkdirAll(r.dir, 0o700), os.Chtimes(r.dir, time.Now(), time.Now())); err != nil {
		return err
	}
	return r.locked(ctx, func() error {
		_, err := r.git(ctx, "init", "--quiet", "--bare", "--template=")
		return err
	})
}

// locked keeps other processes from fetching meanwhile, since a fetch moves the end of the shallow history.
func (r *Repository) locked(ctx context.Context, work func() error) error {
	if !r.remote {
		return work()
	}
	lock := flock.New(filepath.Join(r.dir, "tfbisect.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	// A fetch that was stopped for taking too long leaves git's own lock behind.
	_ = os.Remove(filepath.Join(r.dir, "shallow.lock"))
	return work()
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	return r.gitWith(ctx, nil, args...)
}

func (r *Repository) gitWith(ctx context.Context, env []string, args ...string) (string, error) {
	return run(ctx, append([]string{"git"}, args...), r.dir, slices.Concat(r.env, env))
}

// run gives what a command prints, or an error with the first of its complaints.
func run(ctx context.Context, argv []string, dir string, env []string) (string, error) {
	cmd := procs.Command(ctx, argv, dir, env)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err == nil || ctx.Err() != nil {
		return string(out), ctx.Err()
	}
	for line := range strings.Lines(complaints.String()) {
		if line = strings.TrimSpace(line); line != "" && !chatter.MatchString(line) {
			return "", errors.New(shown(WithoutCredentials(line)))
		}
	}
	return "", err
}

var (
	chatter     = regexp.MustCompile(`^(#|go: downloading|warning:|hint:)`)
	credentials = regexp.MustCompile(`(https?://)[^/\s]*@`)
)

// WithoutCredentials cuts the user and the password out of each URL in a text.
func WithoutCredentials(text string) string { return credentials.ReplaceAllString(text, "$1") }

// fetch gets refs with so many commits behind each, and none of their files.
func (r *Repository) fetch(ctx context.Context, depth int, refspecs ...string) error {
	options := []string{"fetch", "--quiet", "--force", "--no-tags", "--no-recurse-submodules", "--filter=blob:none", fmt.Sprint("--depth=", depth), "origin"}
	_, err := r.git(ctx, append(options, refspecs...)...)
	return err
}

// Tag is the name of a release's tag. It is empty if the repository has none.
func (r *Repository) Tag(v release.Version) string {
	for _, name := range []string{"v" + string(v), string(v)} {
		if slices.Contains(r.tags, name) {
			return name
		}
	}
	return ""
}
