package history

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/release"
)

// gitTimeout limits each command.
const gitTimeout = 2 * time.Minute

// repository is a checkout, which is only ever read.
type repository struct {
	ctx context.Context
	top string
	env []string
	// blobs holds the content of each blob that has been read.
	blobs map[string][]byte
	size  int
}

// git runs a command that only reads. It takes no lock, fetches nothing, and runs none of the repository's hooks or filters.
func (r *repository) git(stdin string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(r.ctx, gitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "--literal-pathspecs"}, args...)...)
	cmd.Dir, cmd.Stdin = r.top, strings.NewReader(stdin)
	cmd.Env = append(environ.ForGit(r.env), "GIT_NO_LAZY_FETCH=1", "LC_ALL=C")
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		said, _, _ := strings.Cut(strings.TrimPrefix(string(failed.Stderr), "fatal: "), "\n")
		err = errors.New("git says: " + said)
	}
	return out, err
}

func (r *repository) line(args ...string) (string, error) {
	out, err := r.git("", args...)
	return strings.TrimRight(string(out), "\r\n"), err
}

// records splits what a command with -z has printed.
func records(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

func open(ctx context.Context, dir string, env []string) (*repository, error) {
	r := &repository{ctx: ctx, top: dir, env: env, blobs: map[string][]byte{}}
	top, err := r.line("rev-parse", "--show-toplevel")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not on PATH: install it")
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return nil, errors.New("the module is in no git repository: run tfbisect in a clone")
	case err != nil:
		return nil, fmt.Errorf("the repository cannot be read (%w): check that `git log` works there", err)
	}
	if _, err := r.line("rev-parse", "--verify", "--quiet", "HEAD"); err != nil {
		return nil, errors.New("the repository has no commit yet")
	}
	r.top, err = filepath.EvalSymlinks(top)
	return r, err
}

func (r *repository) shallow() bool {
	answer, _ := r.line("rev-parse", "--is-shallow-repository")
	return answer == "true"
}

const deepen = "the clone is shallow: run `git fetch --unshallow`, or in CI set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"

// ErrSince begins an error that says why --since names no commit.
var ErrSince = errors.New("--since")

// since finds the commit that --since means: where HEAD and a ref part, or the last commit before a date.
func (r *repository) since(text string) (string, error) {
	advice := "check its spelling, or fetch it"
	if r.shallow() {
		advice = deepen
	}
	// A fresh clone of another branch has main only as origin/main.
	for _, ref := range []string{text, "origin/" + text} {
		commit, err := r.line("rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
		if err != nil {
			continue
		}
		base, err := r.line("merge-base", commit, "HEAD")
		if err != nil {
			return "", fmt.Errorf("%w %s has no commit in common with HEAD: %s", ErrSince, text, advice)
		}
		return base, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		date, err := time.ParseInLocation(layout, text, time.Local)
		if err != nil {
			continue
		}
		commit, err := r.line("rev-list", "-1", "--first-parent", "--before="+date.Format(time.RFC3339), "HEAD")
		if !r.shallow() {
			advice = "choose a later date"
		}
		if err == nil && commit == "" {
			err = fmt.Errorf("%w %s is before the first commit: %s", ErrSince, text, advice)
		}
		return commit, err
	}
	return "", fmt.Errorf("%w %q is neither a ref of this repository nor a date such as 2026-03-05: %s", ErrSince, text, advice)
}

// commits lists up to limit first-parent commits that touch some paths, the latest first. With after, it stops there.
func (r *repository) commits(paths []string, after string, limit int) (all []Commit, err error) {
	span := "HEAD"
	if after != "" {
		span = after + "..HEAD"
	}
	out, err := r.git("", slices.Concat([]string{"log", "-z", "--first-parent", "--no-show-signature", "--format=%H %s", fmt.Sprint("-", limit), span, "--"}, paths)...)
	for _, record := range records(out) {
		id, title, _ := strings.Cut(record, " ")
		all = append(all, Commit{ID: release.Version(id), Title: title})
	}
	return all, err
}

// entry is one regular file in a commit or in the working tree.
type entry struct {
	id         string
	executable bool
}

// files lists the regular files of a commit below some paths, by their paths from the repository's top.
func (r *repository) files(commit release.Version, paths []string) (map[string]entry, error) {
	out, err := r.git("", slices.Concat([]string{"ls-tree", "-r", "-z", "--full-tree", string(commit), "--"}, paths)...)
	all := map[string]entry{}
	for _, record := range records(out) {
		about, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && strings.HasPrefix(fields[0], "100") {
			all[name] = entry{id: fields[2], executable: fields[0] == "100755"}
		}
	}
	return all, err
}

// maxBlobs limits the content that is read from the history.
const maxBlobs = 256 << 20

// read puts the content of blobs into r.blobs.
func (r *repository) read(ids []string) error {
	ids = slices.DeleteFunc(ids, func(id string) bool { return r.blobs[id] != nil })
	if len(ids) == 0 {
		return nil
	}
	out, err := r.git(strings.Join(ids, "\n")+"\n", "cat-file", "--batch")
	if r.size += len(out); r.size > maxBlobs {
		return fmt.Errorf("the module's files in these commits take more than %d MiB: pass a later --since", maxBlobs>>20)
	}
	for _, id := range ids {
		header, rest, _ := bytes.Cut(out, []byte("\n"))
		var size int
		if _, scanErr := fmt.Sscanf(string(header), id+" blob %d", &size); scanErr != nil || size >= len(rest) {
			return errors.New("the clone lacks the content of earlier commits: clone it without --filter")
		}
		r.blobs[id], out = rest[:size:size], rest[size+1:]
	}
	return err
}

// blobID is the id that git gives some content, in a repository whose ids are as long as the given one.
func blobID(content []byte, like release.Version) string {
	sum := sha1.New()
	if len(like) == 2*sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// filtered lists those of some files that a filter, such as LFS or git-crypt, stores in another form than they have on disk.
func (r *repository) filtered(names []string) (map[string]bool, error) {
	out, err := r.git(strings.Join(names, "\x00"), "check-attr", "-z", "--stdin", "filter")
	all := map[string]bool{}
	for answer := range slices.Chunk(records(out), 3) {
		if len(answer) == 3 && answer[2] != "unspecified" && answer[2] != "unset" {
			all[answer[0]] = true
		}
	}
	return all, err
}
