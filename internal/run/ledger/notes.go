package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
)

const (
	notesFile = "creating.jsonl"
	// reserve is room for the notes on a thousand objects, or for the state of some dozens.
	reserve = 256 << 10
)

// Notes records that objects are being created, or have been. A core saves its state only now and then, so after a kill
// or on a full disk this is the only trace of the last ones.
type Notes struct {
	file *os.File
	end  int64
}

// Note is one step in the creation of an object.
type Note struct {
	tfcli.Progress
	// Replaces is the id of the object that had the address before, if one did.
	Replaces string `json:"replaces,omitempty"`
}

// OpenNotes goes on with a trial's notes. It takes their room on the disk now, while failing costs nothing.
func OpenNotes(trialDir string) (*Notes, error) {
	file, err := os.OpenFile(filepath.Join(trialDir, notesFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	n := &Notes{file: file}
	if n.end, err = file.Seek(0, io.SeekEnd); err == nil {
		_, err = file.Write(make([]byte, reserve))
	}
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Add returns once the note is on disk.
func (n *Notes) Add(note Note) error {
	line, err := json.Marshal(note)
	if err != nil {
		return err
	}
	written, err := n.file.WriteAt(append(line, '\n'), n.end)
	n.end += int64(written)
	return errors.Join(err, n.file.Sync())
}

// Close gives back the room that was not needed.
func (n *Notes) Close() { _, _ = n.file.Truncate(n.end), n.file.Close() }

// ClearNotes forgets the notes, once a state or the entry holds all that they say.
func ClearNotes(trialDir string) { _ = os.Remove(filepath.Join(trialDir, notesFile)) }

// LastNotes returns the last note on each object.
func LastNotes(trialDir string) map[string]Note {
	last := map[string]Note{}
	text, _ := os.ReadFile(filepath.Join(trialDir, notesFile))
	for line := range bytes.Lines(text) {
		var note Note
		if json.Unmarshal(bytes.TrimLeft(line, "\x00"), &note) == nil {
			last[note.Address] = note
		}
	}
	return last
}

// Tally compares notes with the state that the apply left. It lists the objects that were created and are not in the
// state, and those whose creation began and that are not in it. Nothing is known to be in an encrypted state.
func Tally(notes map[string]Note, state tfstate.State) (created, begun []Object) {
	held := map[string][]tfstate.Instance{}
	for _, i := range state.Instances {
		held[i.Address] = append(held[i.Address], i)
	}
	for _, address := range slices.Sorted(maps.Keys(notes)) {
		note := notes[address]
		saved := slices.ContainsFunc(held[address], func(i tfstate.Instance) bool {
			// The state may still have the object that this one replaces.
			return note.Replaces == "" || i.Tainted || i.ID() != note.Replaces || note.ID == note.Replaces
		})
		switch {
		case saved:
		case note.Stage == tfcli.Completed:
			created = append(created, Object{Address: address, ID: note.ID})
		case note.Stage == tfcli.Started || note.Stage == tfcli.Errored:
			begun = append(begun, Object{Address: address})
		}
	}
	return created, begun
}
