package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/tfcli"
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
func (n *Notes) Add(p tfcli.Progress) error {
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	written, err := n.file.WriteAt(append(line, '\n'), n.end)
	n.end += int64(written)
	return errors.Join(err, n.file.Sync())
}

// Close gives back the room that was not needed.
func (n *Notes) Close() { _, _ = n.file.Truncate(n.end), n.file.Close() }

// ClearNotes forgets the notes, once the state is known to hold all that they say.
func ClearNotes(trialDir string) { _ = os.Remove(filepath.Join(trialDir, notesFile)) }

// LastNotes returns the last note on each object.
func LastNotes(trialDir string) map[string]tfcli.Progress {
	last := map[string]tfcli.Progress{}
	text, _ := os.ReadFile(filepath.Join(trialDir, notesFile))
	for line := range bytes.Lines(text) {
		var p tfcli.Progress
		if json.Unmarshal(bytes.TrimLeft(line, "\x00"), &p) == nil {
			last[p.Address] = p
		}
	}
	return last
}
