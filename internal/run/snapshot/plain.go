package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// lockName is where the snapshot has the user's lock file, which only plain trials get.
var lockName = filepath.Join(ownDir, module.LockFile)

func (s *Snapshot) takeLock() error {
	text, err := os.ReadFile(filepath.Join(s.Dir, module.LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return tree.WriteFile(s.FilesDir(), lockName, text)
}

// Plain returns the variant that a plain trial runs in: it keeps its constraints and its lock file, and no call is
// pinned. If it has to be made, the core fetches its remote modules.
func (s *Snapshot) Plain(ctx context.Context, p trial.Plain, core release.Version) (*Variant, error) {
	v := &Variant{Moved: true, plain: &p, commit: p.Commit, pin: noPin}
	// The files of a point of the git axis may have other versions written in them than the commit's own.
	if own := (history.Then{Commit: history.Commit{ID: p.Commit}}).Declaring(); s.hasRevision(own) {
		v.commit = own
	}
	v, err := s.variant(ctx, p.Variant(), core, v)
	if err != nil && ctx.Err() == nil {
		return nil, Untestable{Cause: err}
	}
	return v, err
}

// plainEdits turn the working tree's files into those of a plain variant.
func (s *Snapshot) plainEdits(ctx context.Context, v *Variant, core release.Version) []edit {
	layUnit := func(copyDir string) error {
		pin := s.layout().Pin
		text, _ := textfile.Read(filepath.Join(copyDir, tree.Inside(pin.File)), textfile.MaxConfig)
		v.source = pin.In(text)
		return s.layUnit(ctx, v.source, core)(copyDir)
	}
	return []edit{s.revision(v.commit), s.patch(*v.plain), layUnit, s.patchGenerated(*v.plain), s.lock(*v.plain), s.recodeVarFiles}
}

// installs reads [Variant.Installs]. What is wrong with a test is for init to say.
func (s *Snapshot) installs(v *Variant) *module.Tree {
	if v.plain == nil || RunsTests(s.Scenario) {
		return v.Tree
	}
	t, err := s.loadFetched(v, v.Dir)
	if err != nil || t.AddTests() != nil {
		return v.Tree
	}
	return t
}

// Generated is the name by which a plain trial's edits know one of the files that [Snapshot.Owned] read, if Terragrunt
// generates it.
func (s *Snapshot) Generated(path string) string {
	return filepath.Join(s.layout().WorkDir(), module.Relative(s.moduleDir(), path))
}

func (s *Snapshot) isGenerated(name string) bool {
	u := s.layout()
	return slices.ContainsFunc(u.Generated, func(f unit.File) bool { return filepath.Join(u.WorkDir(), f.Path) == s.Original(name) })
}

// patchGenerated is the edit that gives a unit's generated files their new contents, once it is laid out.
func (s *Snapshot) patchGenerated(p trial.Plain) edit {
	var e tree.Edit
	for name, text := range p.Edits {
		if s.isGenerated(name) {
			e.Put(tree.Inside(s.Original(name)), tree.File{Content: []byte(text)})
		}
	}
	return e.Apply
}

func (s *Snapshot) isLock(name string) bool {
	return s.Original(name) == filepath.Join(s.Dir, module.LockFile)
}

// patch is the edit that gives the user's files, other than the lock file, their new contents.
func (s *Snapshot) patch(p trial.Plain) edit {
	return func(copyDir string) error {
		var e tree.Edit
		for name, text := range p.Edits {
			path := s.Original(name)
			switch {
			case s.isLock(name), s.isGenerated(name):
				continue
			case tree.NeverCopied(module.Relative(s.Dir, path)):
				return fmt.Errorf("%s cannot be edited, since no trial may have it", name)
			case s.needsRendering(path, []byte(text)):
				return fmt.Errorf("the edit of %s cannot be tried, since the unit was rendered only as it is now", name)
			}
			e.Put(tree.Inside(path), tree.File{Content: []byte(text)})
		}
		return e.Apply(copyDir)
	}
}

// needsRendering reports whether new content changes one of Terragrunt's files in more than the version of the unit's source.
func (s *Snapshot) needsRendering(path string, content []byte) bool {
	u := s.layout()
	if !slices.Contains(u.Files, path) {
		return false
	}
	withoutPin := func(text []byte) []byte {
		if span := u.Pin.Span(text); span != nil && path == u.Pin.File {
			return slices.Concat(text[:span[0]], text[span[1]:])
		}
		return text
	}
	now, _ := textfile.Read(s.Path(path), textfile.MaxConfig)
	return !bytes.Equal(withoutPin(now), withoutPin(textfile.Decode(content)))
}

// lock is the edit that gives the root module its lock file, if it has one.
func (s *Snapshot) lock(p trial.Plain) edit {
	return func(copyDir string) error {
		text, err := os.ReadFile(filepath.Join(s.FilesDir(), lockName))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if p.Commit != "" {
			text = module.Lock(p.Lock).Text()
		}
		for name, edited := range p.Edits {
			if s.isLock(name) {
				text = []byte(edited)
			}
		}
		if len(text) == 0 || p.Upgrade {
			return nil
		}
		return tree.WriteFile(copyDir, filepath.Join(s.Root(), module.LockFile), text)
	}
}
