package patch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// take adds edits to the files that [snapshot.Snapshot.Owned] read.
func (m *maker) take(edits ...module.Splice) error {
	for _, e := range edits {
		read := e.Path
		e.Path = m.files.Unmirror(read)
		if e.Path == "" {
			generating, found := m.whereGenerated(e)
			if !found {
				return fmt.Errorf("the constraint %q is in %s, which Terragrunt generates: change that by hand", e.Was, filepath.Base(read))
			}
			e.Path = read
			m.generated, m.generating = append(m.generated, e), append(m.generating, generating)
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
	m.note(trial.Axis{Kind: trial.Core}, m.Job.CoreFile, v)
	if err := m.take(m.owned.Allow("", v)...); err != nil {
		return err
	}
	dir, core := m.Job.Dir, m.Job.Scenario.Core
	wish, readers := corefile.Find(dir, core), m.Survey.SharingCoreFile(dir, core)
	src, _ := textfile.Read(wish.File, textfile.MaxConfig)
	span := wish.Span(src, core)
	var e module.Splice
	if span != nil && tree.Holds(m.top, wish.File) && (len(readers) == 0 || tree.Holds(dir, wish.File)) {
		e = module.Splice{Path: wish.File, Start: span[0], End: span[1], Text: string(v)}
	} else {
		// The module gets a file of its own, of a kind that the user's version manager reads.
		e = module.Splice{Path: filepath.Join(dir, corefile.Own(core)), Text: string(v) + "\n"}
		if span != nil && filepath.Base(wish.File) != corefile.Own(core) {
			e.Path, e.Text = filepath.Join(dir, ".tool-versions"), string(core)+" "+e.Text
		}
		readers = slices.DeleteFunc(readers, func(other string) bool { return !tree.Holds(dir, other) })
	}
	m.edits, m.coreReaders = append(m.edits, e), map[string][]string{root.Resolved(e.Path): readers}
	return nil
}

func (m *maker) holdModule(call string, v release.Version) error {
	m.note(trial.ModuleAxis(call), m.Job.Base.Modules[call], v)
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
func (m *maker) holdProvider(p release.Provider) error {
	v, locked := m.remedy.Releases.Providers[p], m.Job.Lock.Of(p)
	i := slices.IndexFunc(m.remedy.Cures, func(c search.Cure) bool { return c.Axis.Has(p) })
	if i < 0 && (locked == "" || locked == v) {
		return nil
	}
	m.note(trial.AxisOf(p), locked, v)
	edits := m.owned.Allow(p, v)
	// Without a lock file only a pin gives the release that was tried. With one, a file that others share is spared the pin.
	pins := m.owned.PinProvider(p, v)
	heldBack := i >= 0 && !m.remedy.Cures[i].Fixed && !m.remedy.Cures[i].Partner
	if i >= 0 && len(m.Job.Lock) == 0 || heldBack && m.files.Unit == nil && !m.isShared(pins[len(pins)-1]) {
		edits = pins
	}
	if slices.ContainsFunc(edits, m.isOutside) {
		m.Notes = append(m.Notes, fmt.Sprintf("the patch changes the constraint on %s in a file that other modules may share: "+
			"one in another repository then needs `init -upgrade`, and was not tried with %s", p.Short(m.Job.Scenario.Core), v))
	}
	return m.take(edits...)
}

// isOutside reports whether an edit is to a file that lies outside the module's folder, or is generated from one.
func (m *maker) isOutside(e module.Splice) bool {
	own := m.files.Unmirror(e.Path)
	return own == "" || !tree.Holds(m.Job.Dir, root.Resolved(own))
}

func (m *maker) isShared(e module.Splice) bool {
	return m.isOutside(e) || len(m.readers(root.Resolved(m.files.Unmirror(e.Path)))) > 0
}

// hold edits all files but the lock file.
func (m *maker) hold() (err error) {
	if m.remedy.Raises {
		return m.raise()
	}
	for _, cure := range m.remedy.Cures {
		switch cure.Axis.Kind {
		case trial.Core:
			err = m.holdCore(cure.To)
		case trial.Module:
			err = m.holdModule(cure.Axis.Call, cure.To)
		}
		if err != nil {
			return err
		}
	}
	for _, provider := range m.remedy.Releases.Sorted() {
		if err := m.holdProvider(provider); err != nil {
			return err
		}
	}
	return nil
}
