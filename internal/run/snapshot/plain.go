package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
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

// Plain returns the variant that a plain trial runs in: it keeps its constraints and its lock file, and only the calls
// that it names are pinned. If it has to be made, the core fetches its remote modules.
func (s *Snapshot) Plain(ctx context.Context, p trial.Plain, core release.Version) (*Variant, error) {
	v := &Variant{Moved: true, plain: &p}
	v.pin = func(c module.Call) release.Version {
		if !c.Constraint.Allows(p.Modules[c.Address]) {
			return ""
		}
		return p.Modules[c.Address]
	}
	v.edit = func(copyDir string) error {
		own, laidOut, err := s.plainEdits(p)
		if err != nil {
			return err
		}
		return inOrder(own.Apply, s.layAsWritten(ctx, v, core), laidOut.Apply)(copyDir)
	}
	return s.variant(ctx, p.Variant(), core, v)
}

// plainEdits sorts a plain trial's edits. The root is laid out from the user's own files, and its generated files and
// its lock file have a place only after that.
func (s *Snapshot) plainEdits(p trial.Plain) (own, laidOut tree.Edit, _ error) {
	lock, err := os.ReadFile(filepath.Join(s.FilesDir(), lockName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return own, laidOut, err
	}
	for name, text := range p.Edits {
		path, file := s.Original(name), tree.File{Content: []byte(text)}
		switch {
		case path == filepath.Join(s.Dir, module.LockFile):
			lock = file.Content
		case s.isGenerated(path):
			laidOut.Put(tree.Inside(path), file)
		case tree.NeverCopied(module.Relative(s.Dir, path)):
			return own, laidOut, fmt.Errorf("%s cannot be edited, since no trial may have it", name)
		case s.needsRendering(path, file.Content):
			return own, laidOut, fmt.Errorf("the edit of %s cannot be tried, since the unit was rendered only as it is now", name)
		default:
			own.Put(tree.Inside(path), file)
		}
	}
	if len(lock) > 0 && !p.Upgrade {
		laidOut.Put(filepath.Join(s.Root(), module.LockFile), tree.File{Content: lock})
	}
	return own, laidOut, nil
}
