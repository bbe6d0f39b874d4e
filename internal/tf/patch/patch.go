// Package patch turns a remedy into the smallest change to the user's files that gives its versions. It only reads.
package patch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Patch is a change to some files.
type Patch struct {
	Files []File
	// Moves have what the files name now, which may be nothing, and what they will.
	Moves []job.Move
	Notes []string
}

// File is the change to one file, by its path from where git apply is to be run.
type File struct{ Path, Diff string }

type maker struct {
	Patch
	job    *job.Job
	box    *sandbox.Sandbox
	files  *snapshot.Snapshot
	remedy search.Remedy
	// top is where git apply is to be run.
	top string
	// owned is the user's own part of the module, and edits are to the user's own files.
	owned *module.Tree
	edits []module.Splice
}

// Make makes the patch. An error says why there can be none. HasSecret reports whether a text may not be shown.
func Make(ctx context.Context, j *job.Job, box *sandbox.Sandbox, remedy search.Remedy, hasSecret func(string) bool) (_ Patch, err error) {
	m := &maker{job: j, box: box, files: box.Files(), remedy: remedy, top: cmp.Or(root.CheckoutOf(j.Dir), j.Dir)}
	if m.owned, err = m.files.Owned(); err != nil {
		return Patch{}, err
	}
	if err := m.checkAllowed(ctx); err != nil {
		return Patch{}, err
	}
	for _, cure := range remedy.Cures {
		switch cure.Axis.Kind {
		case trial.Core:
			err = m.holdCore(cure.To)
		case trial.Module:
			err = m.holdModule(cure.Axis.Call, cure.To)
		}
		if err != nil {
			return Patch{}, err
		}
	}
	for _, provider := range remedy.Releases.Sorted() {
		if err := m.holdProvider(ctx, provider); err != nil {
			return Patch{}, err
		}
	}
	m.Files, err = diff(m.top, m.edits, hasSecret)
	if err == nil && len(m.Files) == 0 {
		err = errors.New("the files name these versions already")
	}
	return m.Patch, err
}

// checkAllowed refuses a remedy that no change to the user's versions can give.
func (m *maker) checkAllowed(ctx context.Context) error {
	releases := m.remedy.Releases
	if len(trial.Overlays(m.job.Scenario.Overlays, m.job.Axis, releases)) > 0 {
		return errors.New("the versions that work were tried with an overlay, not with the files as they are")
	}
	v, err := m.files.Variant(ctx, nil, releases)
	if err != nil {
		return err
	}
	for _, call := range v.Tree.Calls() {
		if why := v.Tree.Forbids(call.Address, releases); why != "" {
			return fmt.Errorf("%s %s, and is not yours to change", call.Address, strings.Replace(why, "which is held at", "and not", 1))
		}
	}
	return nil
}

func (m *maker) note(axis trial.Axis, from, to release.Version) {
	m.Moves = append(m.Moves, job.Move{Axis: axis, Candidates: []release.Version{from, to}})
}

// take adds edits to the files that [snapshot.Snapshot.Owned] read.
func (m *maker) take(edits ...module.Splice) error {
	for _, e := range edits {
		read := e.Path
		e.Path = m.files.Unmirror(read)
		if e.Path == "" {
			generated, found := m.whereGenerated(e)
			if !found {
				return fmt.Errorf("the constraint %q is in %s, which Terragrunt generates: change that by hand", e.Was, filepath.Base(read))
			}
			m.edits = append(m.edits, generated)
			continue
		}
		then, _ := os.ReadFile(read)
		if now, _ := os.ReadFile(e.Path); !bytes.Equal(then, now) {
			return fmt.Errorf("%s has changed since the search began: search again", e.Path)
		}
		m.edits = append(m.edits, e)
	}
	return nil
}

// whereGenerated moves an edit of a generated file to the one place in Terragrunt's files that has the same constraint.
func (m *maker) whereGenerated(e module.Splice) (module.Splice, bool) {
	was, found := []byte(strconv.Quote(e.Was)), 0
	for _, path := range m.files.Unit.Files {
		src, _ := textfile.Read(path, textfile.MaxConfig)
		if i := bytes.Index(src, was); i >= 0 {
			e.Path, e.Start, e.End, found = path, i, i+len(was), found+bytes.Count(src, was)
		}
	}
	return e, found == 1
}

func (m *maker) holdCore(v release.Version) error {
	m.note(trial.Axis{Kind: trial.Core}, m.job.CoreFile, v)
	if err := m.take(m.owned.AllowCore(v)...); err != nil {
		return err
	}
	wish, core := corefile.Find(m.job.Dir, m.job.Scenario.Core), m.job.Scenario.Core
	src, _ := textfile.Read(wish.File, textfile.MaxConfig)
	span := wish.Span(src, core)
	if span == nil || !filepath.IsLocal(module.Relative(m.top, wish.File)) {
		m.edits = append(m.edits, module.Splice{Path: filepath.Join(m.job.Dir, corefile.Own(core)), Text: string(v) + "\n"})
		return nil
	}
	m.edits = append(m.edits, module.Splice{Path: wish.File, Start: span[0], End: span[1], Text: string(v)})
	return nil
}

func (m *maker) holdModule(call string, v release.Version) error {
	m.note(trial.ModuleAxis(call), m.job.Base.Modules[call], v)
	if call != address.UnitSource {
		e, err := m.owned.PinCall(call, v)
		if err != nil {
			return err
		}
		return m.take(e)
	}
	pin := m.files.Unit.Pin
	src, _ := textfile.Read(pin.File, textfile.MaxConfig)
	span := pin.Span(src)
	if span == nil {
		return errors.New("the version of the unit's source does not stand in just one place")
	}
	m.edits = append(m.edits, module.Splice{Path: pin.File, Start: span[0], End: span[1], Text: string(v)})
	return nil
}

// holdProvider pins a provider that is held back, and moves any that was tried at another release than the locked one.
func (m *maker) holdProvider(ctx context.Context, p release.Provider) error {
	v, locked := m.remedy.Releases.Providers[p], m.job.Lock.Of(p)
	i := slices.IndexFunc(m.remedy.Cures, func(c search.Cure) bool { return c.Axis.Has(p) })
	if i < 0 && (locked == "" || locked == v) {
		return nil
	}
	m.note(trial.AxisOf(p), locked, v)
	edits := m.owned.AllowProvider(p, v)
	// Without a lock file only a pin gives the release that was tried. With one, a file that others share is spared the pin.
	pins := m.owned.PinProvider(p, v)
	if hasLock := len(m.job.Lock) > 0; i >= 0 && (!hasLock || !m.remedy.Cures[i].Fixed && m.files.Unit == nil && !slices.ContainsFunc(pins, m.toShared)) {
		edits = pins
	}
	if slices.ContainsFunc(edits, m.toShared) {
		m.Notes = append(m.Notes, fmt.Sprintf("the patch changes the constraint on %s in a file that other modules may share: "+
			"each of those then needs `init -upgrade`, and was not tried with %s", p.Short(m.job.Scenario.Core), v))
	}
	if err := m.take(edits...); err != nil || len(m.job.Lock) == 0 || m.job.Lock[p] == v {
		return err
	}
	return m.relock(ctx, p, v)
}

// toShared reports whether an edit is to a file that lies outside the module's folder, or is generated from one.
func (m *maker) toShared(e module.Splice) bool {
	own := m.files.Unmirror(e.Path)
	return own == "" || !filepath.IsLocal(module.Relative(m.job.Dir, root.Resolved(own)))
}

func (m *maker) relock(ctx context.Context, p release.Provider, v release.Version) error {
	hashes, err := m.box.Registry().ProviderHashes(ctx, p, v)
	if err != nil {
		return err
	}
	if len(hashes) == 1 {
		m.Notes = append(m.Notes, fmt.Sprintf("the patch has hashes for this platform only: add your others with `%s providers lock -platform=OS_ARCH`", m.job.Scenario.Core.Command()))
	}
	path := filepath.Join(m.job.Dir, module.LockFile)
	src, err := textfile.Read(path, textfile.MaxConfig)
	if err != nil {
		return err
	}
	e, err := module.Relock(path, src, p, v, hashes)
	m.edits = append(m.edits, e)
	return err
}
