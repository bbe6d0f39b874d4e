package bisect

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/patch"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// recheck is the trial of one root with the files that it would read after a patch. Nil stands for one that is not needed.
type recheck struct {
	root *member
	// key is the same for two that would run the same trial.
	key     string
	patched job.Patched
}

// harm says why the patch will not do in that root, once the recheck has been run. It is empty if it will.
func (r *recheck) harm() string {
	if r == nil {
		return ""
	}
	if harm, known := r.root.harms[r.key]; known {
		return harm
	}
	return r.root.obstacle
}

// recheckOf is nil if the root has tried exactly what it reads after a patch.
func (m *member) recheckOf(union patch.Union) *recheck {
	p := job.Patched{Before: &trial.Plain{}, Releases: m.job.Base, Mends: m.included, Sensitive: m.mask.Marks}
	var own []patch.Change
	if m.included {
		own, p.Before = m.patch.Changes, new(m.patch.Plain)
		p.Before.Applies = false
	}
	if m.included && !m.remedy.Raises {
		p.Releases, p.Moves = m.remedy.Releases, m.patch.Moves
	}
	p.After, p.Core = *p.Before, p.Releases.Core
	p.After.Edits = over(p.Before.Edits, nil)
	// Workers do not have the user's repository, so a fleet's search has tried only the patch's versions.
	untried := m.included && m.spec.Fleet != nil
	if untried {
		p.Before = nil
	}
	coreFile := ""
	for _, path := range m.reads {
		change, changed := union[path]
		if !changed {
			continue
		}
		// The nearest version file has the say.
		if wish := m.coreWish(change.Change); wish != "" && len(filepath.Dir(path)) >= len(coreFile) {
			p.Core, coreFile = wish, filepath.Dir(path)
		}
		if !slices.ContainsFunc(own, func(c patch.Change) bool { return c.Path() == path && c.After() == change.After() }) {
			p.After.Edits[path], untried = change.After(), true
		}
	}
	if !untried {
		return nil
	}
	return &recheck{root: m, key: fmt.Sprint(p.After.Variant(), p.Mends), patched: p}
}

// coreWish is the release that a change gives the root's core. It is empty unless the change is to a version file.
func (m *member) coreWish(c patch.Change) release.Version {
	core := m.job.Scenario.Core
	if !slices.Contains(corefile.Names(core), filepath.Base(c.Path())) {
		return ""
	}
	// A patch writes only what it has been able to read.
	wish, _ := corefile.Parse(c.Path(), textfile.Decode([]byte(c.After())), core)
	return wish.Exact()
}

// recheckBeside is for the root's own patch, if that is included, and those of some other roots that are.
func (m *member) recheckBeside(others ...*member) *recheck {
	union := patch.Union{}
	for _, owner := range append(others, m) {
		if owner.included {
			// They have been merged before.
			_ = union.Add(owner.patch.Changes)
		}
	}
	return m.recheckOf(union)
}

// recheckAll runs the rechecks that have no answer yet, each only once.
func (c *call) recheckAll(ctx context.Context, wanted []*recheck) {
	type identity struct {
		root *member
		key  string
	}
	var due []*recheck
	seen := map[identity]bool{}
	for _, r := range wanted {
		if r == nil || seen[identity{r.root, r.key}] {
			continue
		}
		if _, known := r.root.harms[r.key]; !known {
			seen[identity{r.root, r.key}], due = true, append(due, r)
		}
	}
	c.approveRechecks(ctx, due)
	due = slices.DeleteFunc(due, func(r *recheck) bool { return r.root.obstacle != "" })
	var sessions []*session
	for _, r := range due {
		sessions = append(sessions, r.session())
	}
	run := c.recheckHere
	if c.spec.Fleet != nil && len(due) > 0 {
		run = c.recheckRemotely
	}
	for i, o := range run(ctx, sessions) {
		root := due[i].root
		root.result.TrialsRun += o.Answer.Ran
		if o.Error != "" {
			root.obstacle = root.mask.Text(local.Mask(sessions[i].local, o.Answer).Text(o.Error))
		} else {
			root.harms[due[i].key] = root.mask.Text(local.Mask(sessions[i].local, o.Answer).Text(o.Answer.Remedy.Why))
		}
	}
}

// session is not open yet.
func (r *recheck) session() *session {
	root := r.root.session
	s := &session{call: root.call, module: root.module, job: root.job.Rechecking(r.patched), unit: root.unit, state: root.state, submitted: root.submitted}
	s.submitted.Job = s.job
	return s
}

// approveRechecks gives an obstacle to each root that may not be tried. One that was to get no trial has no approval for any.
func (c *call) approveRechecks(ctx context.Context, due []*recheck) {
	var previews []Preview
	var unapproved []*member
	for _, r := range due {
		switch {
		case ctx.Err() != nil:
			r.root.obstacle = "the run was interrupted"
		case !r.root.shown:
			r.root.shown = true
			s := r.session()
			s.job.Command, s.job.Scenario.Steps = job.Check, []scenario.Step{{Kind: scenario.Plan}}
			if p := s.preview(); p.NeedsApproval() {
				previews, unapproved = append(previews, p), append(unapproved, r.root)
			}
		}
	}
	if len(previews) == 0 {
		return
	}
	if err := c.approve(previews); err != nil {
		for _, root := range unapproved {
			root.obstacle = err.Error()
		}
	}
}

func (c *call) recheckHere(ctx context.Context, sessions []*session) []remote.Outcome {
	all := make([]remote.Outcome, len(sessions))
	c.each(sessions, func(i int, s *session, slots *semaphore.Weighted) {
		err := ctx.Err()
		if err == nil {
			err = s.openSandbox(ctx)
		}
		if err == nil {
			all[i].Answer, _, err = s.local.Run(ctx, local.RunOptions{Slots: slots})
			// It has created nothing, and the next command clears away a copy that cannot be deleted now.
			_, _ = s.local.Close()
		}
		if err != nil {
			all[i].Error = err.Error()
		}
	})
	return all
}

// recheckRemotely has a run of its own, over the modules that the fleet has already.
func (c *call) recheckRemotely(ctx context.Context, sessions []*session) []remote.Outcome {
	var modules []remote.Submitted
	for _, s := range sessions {
		modules = append(modules, s.submitted)
	}
	var all []remote.Outcome
	id, err := c.spec.Fleet.Start(ctx, modules)
	if err == nil {
		all, err = c.spec.Fleet.Follow(ctx, id, c.spec.Abort, remote.Listener{Trial: c.trialsOf(sessions)})
	}
	if err != nil {
		return slices.Repeat([]remote.Outcome{{Error: err.Error()}}, len(sessions))
	}
	return all
}
