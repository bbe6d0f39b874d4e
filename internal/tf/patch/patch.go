// Package patch turns a remedy into the smallest change to the user's files that gives its versions. It only reads.
package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Patch is a change to some files.
type Patch struct {
	Changes []Change
	// Plain is the trial of it.
	Plain trial.Plain
	// Moves have what the files name now, which may be nothing, and what they will.
	Moves []job.Move
	Notes []string
}

// Module is a root module that may be patched.
type Module struct {
	Job    *job.Job
	Box    *sandbox.Sandbox
	Survey *root.Survey
}

type maker struct {
	Patch
	Module
	files  *snapshot.Snapshot
	remedy search.Remedy
	// top is where git apply is to be run.
	top string
	// owned is the user's own part of the module, and edits are to the user's own files.
	owned *module.Tree
	edits []module.Splice
	// A unit is not rendered again. So the trial has the edits of generated files, and the patch those of the Terragrunt
	// files that generate them.
	generated, generating []module.Splice
	// coreReaders has the other root modules that go by the version file, under its path, if that is edited.
	coreReaders map[string][]string
}

func (mod Module) newMaker(remedy search.Remedy) (_ *maker, err error) {
	m := &maker{Module: mod, files: mod.Box.Files(), remedy: remedy, top: cmp.Or(root.CheckoutOf(mod.Job.Dir), mod.Job.Dir)}
	m.owned, err = m.files.Owned()
	if err == nil && !snapshot.RunsTests(mod.Job.Scenario) {
		// Init heeds the modules of the tests too, and says itself what is wrong with one.
		_ = m.owned.AddTests()
	}
	return m, err
}

// Make makes the patch that gives a remedy. An error says why there can be none.
func (mod Module) Make(ctx context.Context, remedy search.Remedy) (Patch, error) {
	m, err := mod.edit(ctx, remedy)
	if err != nil {
		return Patch{}, err
	}
	m.Changes, err = apply(m.top, slices.Concat(m.edits, m.generating))
	if err != nil {
		return Patch{}, err
	}
	if len(m.Changes) == 0 {
		return Patch{}, errors.New("the files name these versions already")
	}
	for i, c := range m.Changes {
		if !filepath.IsLocal(c.Name) {
			return Patch{}, fmt.Errorf("%s would have to change, and is outside the repository", c.path)
		}
		m.Changes[i].Readers = m.readers(c.path)
	}
	m.Plain, _, err = m.plain()
	return m.Patch, err
}

// edit works out all the edits that give a remedy.
func (mod Module) edit(ctx context.Context, remedy search.Remedy) (*maker, error) {
	if len(trial.Overlays(mod.Job.Scenario.Overlays, mod.Job.Axis, remedy.Releases)) > 0 {
		return nil, errors.New("the versions that work were tried with an overlay, not with the files as they are")
	}
	m, err := mod.newMaker(remedy)
	if err != nil {
		return nil, err
	}
	if why := m.forbidden(ctx); why != "" {
		return nil, errors.New(why + ", and is not yours to change")
	}
	if err := m.hold(); err != nil {
		return nil, err
	}
	mends, err := mend.Splices(remedy.Edits)
	if err != nil {
		return nil, err
	}
	if err := m.take(mends...); err != nil {
		return nil, err
	}
	return m, m.relock(ctx)
}

// Objections says what would have init refuse a remedy, if only the places of its cures were changed. What cannot be
// read makes none.
func (mod Module) Objections(ctx context.Context, remedy search.Remedy) (o search.Objections) {
	m, err := mod.newMaker(remedy)
	if err != nil {
		return o
	}
	o.Remote = m.forbidden(ctx)
	cure := remedy.Cures[0]
	subjects := cure.Axis.Providers
	if cure.Axis.Kind == trial.Core {
		subjects = []release.Provider{""}
	}
	for _, p := range subjects {
		for _, at := range m.owned.AlsoKeepingOut(p, cure.To) {
			o.Own = append(o.Own, m.files.OwnPlace(at))
		}
	}
	return o
}

// forbidden names a remote module's constraint that the cures go against, if there is one.
func (m *maker) forbidden(ctx context.Context) string {
	releases, core := m.remedy.Releases, m.Job.Scenario.Core
	v, err := m.files.Variant(ctx, nil, releases)
	if err != nil {
		return ""
	}
	for _, r := range v.Tree.Requirements() {
		on := trial.Axis{Kind: trial.Core}
		name := core.Title()
		if r.Provider != "" {
			on, name = trial.AxisOf(r.Provider), r.Provider.Short(core)
		}
		touches := func(c search.Cure) bool {
			return c.Axis.Equal(on) || c.Axis.Has(r.Provider) || c.Axis.Kind == trial.Module && r.Inside(c.Axis.Call)
		}
		if r.Call != "" && !r.MetBy(releases) && slices.ContainsFunc(m.remedy.Cures, touches) {
			return fmt.Sprintf("%s requires %s %s and not %s", r.Call, name, r.Constraint, on.Point(releases))
		}
	}
	return ""
}

// plain is the trial of the edits so far, and what becomes of the user's own files in it.
func (m *maker) plain() (trial.Plain, []Change, error) {
	own, errOwn := apply(m.top, m.edits)
	generated, err := apply(m.top, m.generated)
	p := trial.Plain{Edits: map[string]string{}}
	for _, c := range own {
		p.Edits[filepath.ToSlash(c.path)] = c.after
	}
	for _, c := range generated {
		p.Edits[filepath.ToSlash(m.files.Generated(c.path))] = c.after
	}
	return p, own, cmp.Or(errOwn, err)
}

// readers lists the other root modules that may read one of the user's files.
func (m *maker) readers(path string) []string {
	if readers, isCoreFile := m.coreReaders[path]; isCoreFile || filepath.Base(path) == module.LockFile {
		return readers
	}
	var parts []string
	for _, part := range m.owned.Modules {
		parts = append(parts, m.files.Unmirror(part.Dir))
	}
	return m.Survey.OtherReaders(m.Job.Dir, path, parts)
}

func (m *maker) note(axis trial.Axis, from, to release.Version) {
	m.Moves = append(m.Moves, job.Move{Axis: axis, Candidates: []release.Version{from, to}})
}
