package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
)

// Scratch is a private temporary folder, for a user's files that are needed before there is a run. It is on record
// as a run without trials, so a clean-up removes it once its process has gone.
type Scratch struct {
	// Dir is absolute and has no link in it, as programs that run there will see it.
	Dir string
	run *Run
}

// NewScratch makes a folder in the system's temporary folder, and records it in a cache.
func NewScratch(cacheDir string) (*Scratch, error) {
	base, err := filepath.Abs(os.TempDir())
	if err == nil {
		base, err = filepath.EvalSymlinks(base)
	}
	if err != nil {
		return nil, err
	}
	run, err := Begin(cacheDir)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(base, run.TempName())
	err = run.Save(Record{Started: time.Now(), Temp: dir})
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return nil, errors.Join(err, run.Delete())
	}
	return &Scratch{Dir: dir, run: run}, nil
}

// Mark is for the programs that work in the folder. A clean-up ends them first, so that they do not fill it again.
func (s *Scratch) Mark() procs.Mark { return procs.Mark{Run: s.run.ID, Owner: "scratch"} }

// Delete removes the folder. If that fails, it stays on record.
func (s *Scratch) Delete() error {
	if err := tree.Delete(s.Dir); err != nil {
		return errors.Join(err, s.run.Release())
	}
	return s.run.Delete()
}
