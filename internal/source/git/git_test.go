package git_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRepository(t *testing.T) git.Repository {
	t.Helper()
	dir := t.TempDir()
	must(t, testhistory.Repository{Dir: dir}.Replay(
		testhistory.Commit{Tag: "v1", Write: map[string]string{"empty": ""}},
		testhistory.Commit{Tag: "a/v2", Message: "Two\nlines\n\nWhy", Write: map[string]string{"a b/é*": "x\n"}},
	))
	return git.Repository{Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func TestQueries(t *testing.T) {
	repo, ctx := newRepository(t), t.Context()
	for _, remote := range []string{"", repo.Dir} {
		tags, err := repo.Tags(ctx, remote)
		if diff := cmp.Diff([]string{"a/v2", "v1"}, tags); diff != "" || err != nil {
			t.Error(err, diff)
		}
	}
	log, err := repo.Log(ctx, "--name-only")
	must(t, err)
	if diff := cmp.Diff([]git.Commit{
		{ID: log[0].ID, Parent: log[1].ID, Subject: "Two lines", Message: "Two\nlines\n\nWhy\n", Files: []string{"a b/é*"}},
		{ID: log[1].ID, Subject: "v1", Message: "v1\n", Files: []string{"empty"}},
	}, log); diff != "" {
		t.Error(diff)
	}
	files, err := repo.Files(ctx, "HEAD")
	must(t, err)
	empty, other := files["empty"].ID, files["a b/é*"].ID
	contents, err := repo.Contents(ctx, []string{empty, other})
	if diff := cmp.Diff(map[string][]byte{empty: {}, other: []byte("x\n")}, contents); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestAReadThatIsCutShortDoesNotBlameTheClone(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(git.ErrSlow)
	if _, err := newRepository(t).Contents(ctx, []string{"abc"}); !errors.Is(err, git.ErrSlow) {
		t.Error(err)
	}
}

func TestNoHookRunsAndAHooksVariablesDoNotCount(t *testing.T) {
	repo := newRepository(t)
	hooks := filepath.Join(repo.Dir, ".git", "hooks")
	must(t, os.MkdirAll(hooks, 0o755))
	must(t, os.WriteFile(filepath.Join(hooks, "reference-transaction"), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	repo.Env = append(repo.Env, "GIT_DIR="+t.TempDir())
	_, err := repo.Run(t.Context(), "tag", "v3")
	must(t, err)
}

func TestAComplaintIsOneLineWithoutCredentials(t *testing.T) {
	got := git.Complaint("warning: first\n\nfatal: no 'https://me:t0ken@git.example/a'\nmore\n")
	if got != "fatal: no 'https://git.example/a'" {
		t.Error(got)
	}
}
