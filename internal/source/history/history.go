// Package history reads a module's past from git: the commits at which its own files changed, and the earlier states
// that the present is compared with. It writes nothing, neither in .git nor in the working tree.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// The bounds on how far back the history is read.
const (
	MaxCommits = 1000
	// MaxThens is how many earlier states are compared with, unless the user names one.
	MaxThens = 8
)

// ErrNew says that the module is younger than the commit that it is to be compared with.
var ErrNew = errors.New("the module has no files")

// Commit is one point of the git axis.
type Commit struct {
	ID    release.Version `json:"id"`
	Title string          `json:"title,omitempty"`
}

// Then is an earlier state of the module.
type Then struct {
	Commit
	// Point is the point of the git axis that has the same files, apart from versions.
	Point release.Version `json:"point"`
	Lock  module.Lock     `json:"lock,omitempty"`
	// Core is what a version manager's file named.
	Core release.Version `json:"core,omitempty"`
}

// Declaring names, for Store, the commit's own files. Those of its point may have other versions written in them.
func (t Then) Declaring() release.Version { return t.ID + "-declaring" }

// History is a module's past.
type History struct {
	// Points are the oldest then, and each later commit at which the module's files changed in more than versions.
	// The last has the files that the working tree has.
	Points []Commit `json:"points,omitempty"`
	// Thens are the states to compare with, the latest first.
	Thens []Then `json:"thens,omitempty"`
	// Core is what a version manager's file names now.
	Core release.Version `json:"core,omitempty"`
	// Unrendered is set when a version in a unit's Terragrunt files may have moved since the commit that was named, in a
	// way that trials cannot undo.
	Unrendered bool `json:"unrendered,omitempty"`
	// Cut says why the history ends sooner than it might, if it does.
	Cut string `json:"cut,omitempty"`
}

// Diff turns the working tree's files into a commit's. Its paths are absolute.
type Diff struct {
	Write  []File
	Remove []string
}

// File is a file's content in a commit.
type File struct {
	Path, ID   string
	Content    []byte
	Executable bool
}

// Options say which module's past is read.
type Options struct {
	// Unit is set if the module is a Terragrunt unit.
	Unit *unit.Unit
	// Dir is the module's folder, and Covered are the files and folders that trials see. All are absolute.
	Dir     string
	Covered []string
	Core    release.Core
	// Since is a ref or a date. Without it, the thens are HEAD if the working tree differs, and the commits before
	// those at which a version moved.
	Since string
	Env   []string
	// Store is given the files of each point and each then that are not the working tree's.
	Store func(commit release.Version, diff Diff) error
}

// Read reads the history. Without Since, one that cannot be read is empty, and its Cut says why.
func Read(ctx context.Context, o Options) (History, error) {
	h, err := read(ctx, o)
	if err != nil && o.Since == "" && ctx.Err() == nil {
		return History{Cut: err.Error()}, nil
	}
	return h, err
}

// maxWidenings is how often the paths are widened to the local modules that earlier commits call.
const maxWidenings = 8

func read(ctx context.Context, o Options) (History, error) {
	repo, err := open(ctx, o.Dir, o.Env)
	if err != nil {
		return History{}, err
	}
	r := newReader(ctx, repo, o)
	if o.Since != "" {
		if r.base, err = repo.since(ctx, o.Since); err != nil {
			return History{}, err
		}
	}
	for round := 1; ; round++ {
		known := len(r.paths)
		states, err := r.states()
		if err != nil {
			return History{}, err
		}
		if len(r.paths) == known || round == maxWidenings {
			return r.history(states)
		}
	}
}

// states lists the working tree and then the commits, as far back as they are needed.
func (r *reader) states() ([]*state, error) {
	paths := slices.Concat(r.paths, r.versionFiles)
	span := "HEAD"
	if r.base != "" {
		span = r.base + "..HEAD"
	}
	commits, err := r.repo.Log(r.ctx, append([]string{"--first-parent", fmt.Sprint("-", MaxCommits+1), span, "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	if r.base != "" && len(commits) > MaxCommits {
		return nil, fmt.Errorf("more than %d commits since %s touch the module: pass a later --since", MaxCommits, r.Since)
	}
	if r.base != "" {
		title, _ := r.repo.Run(r.ctx, "log", "-1", "--no-show-signature", "--format=%s", r.base)
		commits = append(commits, git.Commit{ID: r.base, Subject: title})
	}
	if len(commits) == 0 {
		return nil, errors.New("no commit has the module's files yet")
	}
	now, err := r.workingTree(commits[0].ID, paths)
	if err != nil {
		return nil, err
	}
	states := []*state{now}
	for _, c := range commits {
		s, err := r.commit(c, paths, now)
		switch {
		case err != nil:
			return nil, err
		case !s.exists && r.base != "":
			return nil, fmt.Errorf("%w at commit %s: pass a later --since", ErrNew, trial.ShortHash(c.ID))
		case !s.exists:
			return states, nil
		}
		states = append(states, s)
		if r.base == "" && len(thensOf(states)) == MaxThens {
			break
		}
	}
	return states, nil
}

// thensOf lists the places of the states that are compared with, unless the user names one.
func thensOf(states []*state) (places []int) {
	for i := 1; i < len(states); i++ {
		if later := states[i-1]; later.versions != states[i].versions || i == 1 && later.rest != states[i].rest {
			places = append(places, i)
		}
	}
	return places
}

func (r *reader) history(states []*state) (History, error) {
	h, thens := History{Core: states[0].core}, thensOf(states)
	if r.base != "" {
		thens = []int{len(states) - 1}
		h.Unrendered = !slices.Equal(states[0].unrendered, states[thens[0]].unrendered)
	} else if len(thens) < MaxThens && r.repo.shallow {
		h.Cut = deepen
	} else if len(states) > MaxCommits {
		h.Cut = fmt.Sprintf("only the last %d commits that touch the module were read", MaxCommits)
	}
	if len(thens) == 0 {
		return h, nil
	}
	oldest := thens[len(thens)-1]
	for i := oldest; i >= 0; i-- {
		s, isThen := states[i], slices.Contains(thens, i)
		isPoint := i == oldest || s.rest != states[i+1].rest
		if isPoint {
			h.Points = append(h.Points, s.Commit)
		}
		// The last point runs with the working tree's files, so that the present is never anything but itself.
		if isPoint && slices.ContainsFunc(states[:i], func(later *state) bool { return later.rest != s.rest }) {
			if err := r.store(s.ID, states[0], s); err != nil {
				return h, err
			}
		}
		if isThen {
			then := Then{Commit: s.Commit, Point: h.Points[len(h.Points)-1].ID, Lock: s.lock, Core: s.core}
			h.Thens = slices.Insert(h.Thens, 0, then)
			if err := r.store(then.Declaring(), states[0], s); err != nil {
				return h, err
			}
		}
	}
	return h, nil
}
