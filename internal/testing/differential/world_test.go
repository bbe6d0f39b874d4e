package differential_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// world is a story made real: releases on offer, a cloud, and a repository that is on the branch.
type world struct {
	*testing.T
	story
	sources testreleases.Sources
	env     []string
	repo    testhistory.Repository
	// state is what the base's apply wrote.
	state string
	// editCommit is the commit that has the user's edit.
	editCommit string
	plans      map[selection]plan
}

func newWorld(t *testing.T, s story) *world {
	w := &world{T: t, story: s, plans: map[selection]plan{}}
	w.publish()
	w.repo = testhistory.Repository{Dir: t.TempDir()}
	w.applyBase()
	w.commitBranch()
	return w
}

// publish offers the same releases, by the same settings, to plain Terraform and to tfbisect.
func (w *world) publish() {
	w.sources = testreleases.Offer(w, map[string][]release.Version{"terraform": releases[core]})
	cloud := testcloud.New(w)
	cloud.Offer(w, w.sources, "acme", releases[provider]...)
	cloud.OnCall(w.providerFault)

	registry, repos := testregistry.New(w), w.TempDir()
	for place, v := range releases[registryModule] {
		registry.AddModule("example/app/acme", string(v), testregistry.Text("main.tf", w.module(registryModule, place)))
	}
	var tags []testhistory.Commit
	for place, v := range releases[gitModule] {
		tags = append(tags, testhistory.Commit{Tag: "v" + string(v), Write: files{"main.tf": w.module(gitModule, place)}})
	}
	w.must(testhistory.Repository{Dir: filepath.Join(repos, "net.git")}.Replay(tags...))

	home := w.TempDir()
	mirror := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", w.sources.Mirror)
	w.write(home, files{"cli.tfrc": registry.Config() + mirror})
	w.env = slices.Concat(cloud.Env(), registry.Env(), testhistory.Redirect(repos), []string{
		"HOME=" + home,
		"PATH=" + filepath.Dir(w.executable(w.Base[core])) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"TF_CLI_CONFIG_FILE=" + filepath.Join(home, "cli.tfrc"),
		"CHECKPOINT_DISABLE=1",
		// A seed starts hundreds of short processes, and these save a quarter of their time.
		"GOMAXPROCS=1", "TF_DISABLE_PLUGIN_TLS=1",
	})
}

func (w *world) applyBase() {
	w.write(w.repo.Dir, w.files(w.Base))
	w.write(w.repo.Dir, w.lock(w.Base))
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		if r := w.terraform(w.repo.Dir, w.Base[core], args...); r.code != 0 {
			w.Fatalf("the base does not work:\n%s%s", r.stdout, r.stderr)
		}
	}
	state, err := os.ReadFile(filepath.Join(w.repo.Dir, w.Root, stateName))
	w.must(err)
	w.state = string(state)
	// The base has just been applied, so its plan is empty.
	w.plans[w.Base] = plan{}
	w.must(w.repo.Replay(testhistory.Commit{Message: "Base"}))
}

func (w *world) commitBranch() {
	w.git("switch", "-q", "-c", "change")
	at := w.Base
	for _, moves := range w.Commits {
		for _, a := range moves {
			at[a] = w.Head[a]
		}
		w.write(w.repo.Dir, w.files(at))
		if slices.Contains(moves, provider) && w.Head[provider] != w.Base[provider] && w.Lock != leftBehind {
			w.write(w.repo.Dir, w.lock(at))
			// Where the constraints conflict this fails, and the lock file has no hashes.
			w.terraform(w.repo.Dir, at[core], "init")
		}
		w.git("add", "-A")
		w.git("commit", "-q", "--allow-empty", "-m", "Change")
		if slices.Contains(moves, ownFiles) {
			w.editCommit = w.git("rev-parse", "HEAD")
		}
	}
	if !w.Initialised {
		w.must(os.RemoveAll(filepath.Join(w.repo.Dir, w.Root, ".terraform")))
	}
	if w.Lock == absent {
		w.must(os.Remove(filepath.Join(w.repo.Dir, w.Root, lockName)))
	}
}

func (w *world) write(dir string, all files) {
	w.Helper()
	for name, text := range all {
		file := filepath.Join(dir, name)
		w.must(os.MkdirAll(filepath.Dir(file), 0o755))
		w.must(os.RemoveAll(file))
		if target, ok := strings.CutPrefix(text, linkTo); ok {
			w.must(os.Symlink(target, file))
		} else {
			w.must(os.WriteFile(file, []byte(text), 0o644))
		}
	}
}

// listing changes with any write to the repository, .git included.
func (w *world) listing() map[string]string {
	all := map[string]string{}
	w.must(filepath.WalkDir(w.repo.Dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		all[file] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		return nil
	}))
	return all
}

func (w *world) git(args ...string) string {
	w.Helper()
	out, err := w.repo.Git(args...)
	w.must(err)
	return out
}

func (w *world) executable(place int) string {
	return testreleases.Core(w, release.Terraform, releases[core][place])
}

func (w *world) terraform(top string, place int, args ...string) ran {
	w.Helper()
	return w.run(top, w.executable(place), append(args, "-input=false", "-no-color")...)
}

// ran is how a program ended.
type ran struct {
	code           int
	stdout, stderr string
}

// patience only keeps a broken test from hanging.
const patience = 10 * time.Minute

// run runs a program in the root module of a repository.
func (w *world) run(top, program string, args ...string) ran {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = filepath.Join(top, w.Root), w.env
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Minute
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !exit.Exited()) {
		w.Fatalf("%s %s: %v\n%s", program, args, err, &stderr)
	}
	return ran{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}
