package git

import (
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

// File is a regular file. Its ID is that of its content.
type File struct {
	ID         string
	Executable bool
}

// Files lists the regular files of a commit, or those below some paths, by their paths from the repository's top.
func (r Repository) Files(ctx context.Context, commit string, paths ...string) (map[string]File, error) {
	records, err := r.Records(ctx, nil, slices.Concat([]string{"ls-tree", "-r", "-z", "--full-tree", commit, "--"}, paths)...)
	all := map[string]File{}
	for _, record := range records {
		about, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && strings.HasPrefix(fields[0], "100") {
			all[name] = File{ID: fields[2], Executable: fields[0] == "100755"}
		}
	}
	return all, err
}

// Contents reads files by their IDs, with one command.
func (r Repository) Contents(ctx context.Context, ids []string) (map[string][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := r.Feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch")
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
