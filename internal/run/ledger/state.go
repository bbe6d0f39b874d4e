package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
)

// StateFile is a trial's state. Terraform empties the file before each write, so a kill may leave it empty or cut
// short. A copy that was whole then stands in for it, which is safe: a destroy passes over what is already gone.
type StateFile struct {
	// Path is where the core keeps it, and WorkDir is where the core runs.
	Path, WorkDir string
	TrialDir      string
}

func (f StateFile) copyPath() string { return filepath.Join(f.TrialDir, "whole.tfstate") }

// KeepCopy copies the state, if it is whole just now.
func (f StateFile) KeepCopy() error {
	src, _ := os.ReadFile(f.Path)
	if !json.Valid(src) {
		return nil
	}
	if kept, _ := os.ReadFile(f.copyPath()); bytes.Equal(kept, src) {
		return nil
	}
	return atomicfile.Write(f.copyPath(), src, 0o600)
}

// copyInterval is how often the state is looked at while a core writes it.
const copyInterval = 100 * time.Millisecond

// KeepCopying keeps the copy up to date until stop is called.
func (f StateFile) KeepCopying() (stop func()) {
	done := make(chan struct{})
	var copying sync.WaitGroup
	copying.Go(func() {
		var copied time.Time
		for {
			select {
			case <-done:
				return
			case <-time.After(copyInterval):
			}
			// What a failed copy misses is in the notes.
			if info, err := os.Stat(f.Path); err == nil && !info.ModTime().Equal(copied) && f.KeepCopy() == nil {
				copied = info.ModTime()
			}
		}
	})
	return func() {
		close(done)
		copying.Wait()
	}
}

// Read returns the latest state that is whole, and the path that it has. It is the empty state only if no file
// shows that one was ever written.
func (f StateFile) Read() (state tfstate.State, path string, err error) {
	// The core writes errored.tfstate when it cannot write the state.
	errored := filepath.Join(f.WorkDir, "errored.tfstate")
	if state, err := tfstate.Read(errored); err == nil && (state.Encrypted || len(state.Instances) > 0) {
		return state, errored, nil
	}
	var damage error
	for _, path := range []string{f.Path, f.copyPath(), f.Path + ".backup"} {
		src, err := os.ReadFile(path)
		// The core also makes an empty state file to lock, before it has anything to save.
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(src) == 0 && path != f.copyPath() {
			continue
		}
		if err == nil {
			state, err = tfstate.Parse(src, path)
		}
		if err == nil {
			return state, path, nil
		}
		damage = fmt.Errorf("the state is damaged, and there is no whole copy: look for the objects by hand, and then delete %s", f.TrialDir)
	}
	return tfstate.State{}, f.Path, damage
}

// Restore puts the latest state that is whole where the core looks for it.
func (f StateFile) Restore() (tfstate.State, error) {
	state, path, err := f.Read()
	switch {
	case err != nil || path == f.Path:
		return state, err
	case filepath.Base(path) == "errored.tfstate":
		return state, os.Rename(path, f.Path)
	}
	src, err := os.ReadFile(path)
	if err != nil {
		return state, err
	}
	return state, atomicfile.Write(f.Path, src, 0o600)
}
