package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// Records runs a command that is given -z, and splits what it prints.
func (r Repository) Records(ctx context.Context, input []string, args ...string) ([]string, error) {
	out, err := r.Feed(ctx, strings.Join(input, "\x00"), args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Tags lists the tags of a remote, which may be an address. Without one they are the repository's own.
func (r Repository) Tags(ctx context.Context, remote string) (tags []string, _ error) {
	args := []string{"ls-remote", "--tags", "--refs", "--", remote}
	if remote == "" {
		args = []string{"for-each-ref", "--format=%(refname)", "refs/tags"}
	}
	out, err := r.Run(ctx, args...)
	for _, line := range textfile.Lines(out) {
		if _, tag, found := strings.Cut(line, "refs/tags/"); found {
			tags = append(tags, tag)
		}
	}
	return tags, err
}

// Commit is an entry of the log.
type Commit struct {
	// Parent is the first one. It is empty where the history ends, also that of a shallow clone.
	ID, Parent       string
	Subject, Message string
	// Files are listed only with --name-only.
	Files []string
}

// Log lists the commits that some arguments of `git log` choose.
func (r Repository) Log(ctx context.Context, args ...string) (all []Commit, _ error) {
	log := []string{"-c", "core.quotePath=false", "log", "--no-show-signature", "--format=%x00%H %P%x00%s%x00%B%x00"}
	out, err := r.Run(ctx, append(log, args...)...)
	for fields := strings.Split(out, "\x00")[1:]; len(fields) >= 4; fields = fields[4:] {
		id, parents, _ := strings.Cut(fields[0], " ")
		parent, _, _ := strings.Cut(parents, " ")
		all = append(all, Commit{ID: id, Parent: parent, Subject: fields[1], Message: fields[2], Files: textfile.Lines(fields[3])})
	}
	return all, err
}

// File is a regular file or a symbolic link. Its ID is that of its content, which for a link is the target's path.
type File struct {
	ID               string
	Executable, Link bool
}

// The modes that git gives to what is no plain file.
const executableMode, linkMode, submoduleMode = "100755", "120000", "160000"

// Files lists the files of a commit, or those below some paths, by their paths from the repository's top.
func (r Repository) Files(ctx context.Context, commit string, paths ...string) (map[string]File, error) {
	records, err := r.Records(ctx, nil, slices.Concat([]string{"ls-tree", "-r", "-z", "--full-tree", commit, "--"}, paths)...)
	all := map[string]File{}
	for _, record := range records {
		about, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && fields[0] != submoduleMode {
			all[name] = File{ID: fields[2], Executable: fields[0] == executableMode, Link: fields[0] == linkMode}
		}
	}
	return all, err
}

// Change is a path that one commit has added or changed since another.
type Change struct {
	Path      string
	Submodule bool
}

// Changes compares two commits. It leaves out what the later one has deleted.
func (r Repository) Changes(ctx context.Context, from, to string) (all []Change, _ error) {
	records, err := r.Records(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--diff-filter=d", from, to)
	for ; len(records) >= 2; records = records[2:] {
		all = append(all, Change{Path: records[1], Submodule: strings.Contains(records[0], " "+submoduleMode+" ")})
	}
	return all, err
}

// Tip is the commit at which a branch of a remote stands. Without a name that is the default branch. It is empty if the
// remote has no such branch.
func (r Repository) Tip(ctx context.Context, remote, branch string) (string, error) {
	ref := "HEAD"
	if branch != "" && branch != ref {
		ref = "refs/heads/" + branch
	}
	out, err := r.Run(ctx, "ls-remote", "--", remote, ref)
	for _, line := range textfile.Lines(out) {
		if commit, name, _ := strings.Cut(line, "\t"); name == ref {
			return commit, err
		}
	}
	return "", err
}

// Contents reads files by their IDs, with one command.
func (r Repository) Contents(ctx context.Context, ids []string) (map[string][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := r.Feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch")
	if ctx.Err() != nil || errors.Is(err, ErrSlow) {
		return nil, cmp.Or(err, ctx.Err())
	}
	all := map[string][]byte{}
	for _, id := range ids {
		header, rest, _ := strings.Cut(out, "\n")
		var size int
		if _, scanErr := fmt.Sscanf(header, id+" blob %d", &size); scanErr != nil || size >= len(rest) {
			return nil, errors.New("the clone lacks the content of earlier commits: clone it without --filter")
		}
		all[id], out = []byte(rest[:size]), rest[size+1:]
	}
	return all, err
}
