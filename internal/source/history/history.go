// Package history reads a module's past from git: the commits at which its own files changed, and the earlier states
// that the present is compared with. It writes nothing, neither in .git nor in the working tree.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// The bounds on how far back the history is read.
const (
	maxCommits = 1000
	// MaxThens is how many earlier states are compared with, unless the user names one.
	MaxThens = 8
	// maxOlderPoints is how many of the user's own changes from before all those states can be tried.
	maxOlderPoints = 32
)

// ErrNew says that the module is younger than the commit that it is to be compared with.
var ErrNew = errors.New("the module has no files")

// Commit is one point of the git axis.
type Commit struct {
	ID    release.Version `json:"id"`
	Title string          `json:"title,omitempty"`
	// Changed names the module's files that differ from those of the commit before.
	Changed []string `json:"changed,omitempty"`
}

// Then is an earlier state of the module.
type Then struct {
	Commit
	// Point is the point of the git axis that has the same files, apart from versions.
	Point release.Version `json:"point"`
	Lock  module.Lock     `json:"lock,omitempty"`
	// CoreWish is what a version manager's file asked for.
	CoreWish corefile.Wish `json:"core_wish,omitzero"`
}

// Declaring names, for Store, the commit's own files. Those of its point may have other versions written in them.
func (t Then) Declaring() release.Version { return t.ID + "-declaring" }

// History is a module's past.
type History struct {
	// Points are the oldest commit that can be tried, and each later commit at which the module's files changed in more than versions.
	// The last has the files that the working tree has.
	Points []Commit `json:"points,omitempty"`
	// Thens are the states to compare with, the latest first.
	Thens []Then `json:"thens,omitempty"`
	// Edited is set when any file that the module reads differs from that of the commit that was named, by as much as a byte.
	Edited bool `json:"edited,omitempty"`
	// Untried are the submodules and filtered files that have changed since that commit. Trials have them only as they are now.
	Untried []string `json:"untried,omitempty"`
	// New is set when that commit does not have the module.
	New bool `json:"new,omitempty"`
	// Unrendered is set when a version in a unit's Terragrunt files may have moved since the commit that was named, in a
	// way that trials cannot undo.
	Unrendered bool `json:"unrendered,omitempty"`
	// Cut says why the history ends sooner than it might, if it does.
	Cut string `json:"cut,omitempty"`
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
	// Store is given the edit that turns a copy of the working tree into each point and each then that differs from it.
	Store func(commit release.Version, edit tree.Edit) error
}

// Read reads the history. Without Since, one that cannot be read is empty, and its Cut says why.
func Read(ctx context.Context, o Options) (History, error) {
	h, err := read(ctx, o)
	if err != nil && o.Since == "" && ctx.Err() == nil {
		return History{Cut: err.Error()}, nil
	}
	return h, err
}

// maxWidenings is how often the paths are widened to what the files that were read lead to.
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
		known := r.breadth()
		states, err := r.states()
		if err != nil {
			return History{}, err
		}
		r.admitMentioned()
		if r.breadth() == known || round == maxWidenings {
			return r.history(states)
		}
	}
}

// states lists the working tree and then the commits, as far back as they are needed.
func (r *reader) states() ([]*state, error) {
	paths := slices.Concat(r.paths, r.versionFiles, r.versionTargets)
	span := "HEAD"
	if r.base != "" {
		span = r.base + "..HEAD"
	}
	commits, err := r.repo.Log(r.ctx, append([]string{"--first-parent", fmt.Sprint("-", maxCommits+1), span, "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	if r.base != "" && len(commits) > maxCommits {
		return nil, fmt.Errorf("more than %d commits since %s touch the module: pass a later --since", maxCommits, r.Since)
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

// oldestPoint is the place of the oldest state that trials can run with.
func oldestPoint(states []*state, thens []int) (oldest int) {
	if len(thens) > 0 {
		oldest = thens[len(thens)-1]
	}
	for i, points := oldest+1, 0; i < len(states) && points < maxOlderPoints; i++ {
		if states[i].rest != states[i-1].rest {
			oldest, points = i, points+1
		}
	}
	return oldest
}

// untried lists what the module reads, has changed since the base, and cannot be put back in a copy.
func (r *reader) untried() (names []string, _ error) {
	changes, err := r.repo.Changes(r.ctx, r.base, "HEAD")
	for _, c := range changes {
		holdsPath := slices.ContainsFunc(r.paths, func(p string) bool { return below(p, []string{c.Path}) })
		if r.opaque[c.Path] || c.Submodule && (holdsPath || below(c.Path, r.paths)) {
			names = append(names, c.Path)
		}
	}
	return names, err
}

func (r *reader) history(states []*state) (h History, err error) {
	thens := thensOf(states)
	if r.base != "" {
		thens = []int{len(states) - 1}
		now, base := states[0], states[thens[0]]
		h.Edited, h.Unrendered = now.exact != base.exact, !slices.Equal(now.unrendered, base.unrendered)
		if h.Untried, err = r.untried(); err != nil {
			return h, err
		}
	} else if len(thens) < MaxThens && r.repo.shallow {
		h.Cut = deepen
	} else if len(states) > maxCommits {
		h.Cut = fmt.Sprintf("only the last %d commits that touch the module were read", maxCommits)
	}
	oldest := oldestPoint(states, thens)
	if oldest == 0 {
		return h, nil
	}
	for i := oldest; i >= 0; i-- {
		s, isThen := states[i], slices.Contains(thens, i)
		isPoint := i == oldest || s.rest != states[i+1].rest
		if isPoint {
			point := s.Commit
			if i < oldest {
				point.Changed = s.changedSince(states[i+1])
			}
			h.Points = append(h.Points, point)
		}
		// The last point runs with the working tree's files, so that the present is never anything but itself.
		if isPoint && slices.ContainsFunc(states[:i], func(later *state) bool { return later.rest != s.rest }) {
			if err := r.store(s.ID, states[0], s); err != nil {
				return h, err
			}
		}
		if isThen {
			then := Then{Commit: s.Commit, Point: h.Points[len(h.Points)-1].ID, Lock: s.lock, CoreWish: s.wish}
			h.Thens = slices.Insert(h.Thens, 0, then)
			if err := r.store(then.Declaring(), states[0], s); err != nil {
				return h, err
			}
		}
	}
	return h, nil
}
