// Package ledger keeps on disk what is needed to destroy a run's resources after the run itself has gone.
//
// A run is the folder <cache>/runs/<id>, and is live while a process holds <id>.lock. Each trial that may have
// created something has an entry in its own folder, beside its state.
package ledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Format is the version of the records on disk. Format 2 only adds to format 1, but a release that reads only
// format 1 would drop what it adds from the record.
const Format = 2

const recordFile, trialsDir, entryFile = "run.json", "trials", "ledger.json"

// Record is what all of a run's trials share.
type Record struct {
	Format    int               `json:"format"`
	Started   time.Time         `json:"started"`
	Dir       string            `json:"dir"`
	Root      string            `json:"root"`
	Scenario  scenario.Scenario `json:"scenario"`
	Workspace string            `json:"workspace"`
	Mirror    string            `json:"mirror,omitempty"`
	CoreDir   string            `json:"core_dir,omitempty"`
	// ProviderSources and CoreSource name where releases came from, and SourceEnv has the variables that chose them.
	ProviderSources []string `json:"provider_sources,omitempty"`
	CoreSource      string   `json:"core_source,omitempty"`
	SourceEnv       []string `json:"source_env,omitempty"`
	// Variables are the TF_VAR_* of the run's environment. Credentials are not kept.
	Variables []string `json:"variables,omitempty"`
	// Selectors are the variables that say which account, region or cluster was meant.
	Selectors []string `json:"selectors,omitempty"`
	// Credentials is a digest of the credentials in the run's environment, too short to tell what they are.
	Credentials string `json:"credentials_digest,omitempty"`
	// Temp is the run's short temporary folder, which lies elsewhere.
	Temp string `json:"temp"`
	// Keep is set when the user asked for the trials' folders to stay.
	Keep bool `json:"keep,omitempty"`
	// Owner is whose run it is, if not a command's.
	Owner string `json:"owner,omitempty"`
}

// Entry says how one trial wrote its state.
type Entry struct {
	Format  int                `json:"format"`
	TrialID string             `json:"trial_id"`
	Subject []release.Provider `json:"subject,omitempty"`
	// Module is the module call that was searched in place of Subject, if one was.
	Module string `json:"module,omitempty"`
	// Writers are the steps that may have written state, in order.
	Writers []Writer `json:"writers"`
	// Variant names the files that the trial's folder now has.
	Variant string `json:"variant"`
	// Acting are the resource blocks that did more than write state, in any of those steps.
	Acting []string `json:"acting,omitempty"`
	// Imported objects are not ours, and must not be destroyed.
	Imported []string `json:"imported,omitempty"`
	// Checkpoints are earlier states, holding objects that a step went on to forget.
	Checkpoints []Checkpoint `json:"checkpoints,omitempty"`
	// Unsaved were created, and the core died before it saved them. They must be imported to be destroyed.
	Unsaved []Object `json:"unsaved,omitempty"`
	// Unaccounted were being created when the work was broken off, and are in no state. They may exist.
	Unaccounted []Object `json:"unaccounted,omitempty"`
	// Abandoned have a setting by which a destroy only forgets them.
	Abandoned []Object `json:"abandoned,omitempty"`
	// Destroyed is set once every state is empty. Only the user can then settle what is left.
	Destroyed bool `json:"destroyed,omitempty"`
}

// Object is one resource instance.
type Object struct {
	Address string `json:"address"`
	ID      string `json:"id,omitempty"`
	// Why says how it came to be on the list that holds it.
	Why string `json:"why,omitempty"`
}

// Writer is all that it takes to run a command as one step did.
type Writer struct {
	Releases  release.Set               `json:"releases"`
	Layers    []scenario.Layer          `json:"layers,omitempty"`
	Variables map[string]scenario.Value `json:"variables,omitempty"`
}

// Checkpoint is a copy of the state in the trial's folder, with the entry's lengths at the time.
type Checkpoint struct {
	File     string   `json:"file"`
	Writers  int      `json:"writers"`
	Imported []string `json:"imported,omitempty"`
}

// Run is one run's folder.
type Run struct {
	ID, Dir string
	lock    *flock.Flock
}

// NewID returns eight random lower-case characters, the first a letter, which suits most names in most clouds.
func NewID() string { return "t" + strings.ToLower(rand.Text()[:7]) }

func at(cacheDir, id string) *Run {
	dir := filepath.Join(cacheDir, "runs", id)
	return &Run{ID: id, Dir: dir, lock: flock.New(dir + ".lock")}
}

// Begin starts a run that only its user can read.
func Begin(cacheDir string) (*Run, error) {
	r := at(cacheDir, NewID())
	if err := os.MkdirAll(filepath.Dir(r.Dir), 0o700); err != nil {
		return nil, fmt.Errorf("the cache cannot be written (%w): choose another folder with --cache-dir", err)
	}
	// The lock comes first, so that no folder is ever seen without it.
	if err := r.lock.Lock(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(r.Dir, 0o700); err != nil {
		return nil, errors.Join(err, r.Release())
	}
	return r, nil
}

var runID = regexp.MustCompile(`^t[a-z2-7]{7}$`)

// All lists the runs in a cache, live or not. The cache may be a folder in which the user has a "runs" of their own.
func All(cacheDir string) (runs []*Run) {
	entries, _ := os.ReadDir(filepath.Join(cacheDir, "runs"))
	for _, e := range entries {
		if run := at(cacheDir, e.Name()); e.IsDir() && runID.MatchString(run.ID) && run.isOurs() {
			runs = append(runs, run)
		}
	}
	return runs
}

// isOurs looks for proof that tfbisect made the folder. The name is none: "training" has the form of an id.
func (r *Run) isOurs() bool {
	record, _ := os.ReadFile(r.recordPath())
	return bytes.Contains(record, []byte(r.TempName())) || len(r.Open()) > 0
}

// TempName is the name of the run's temporary folder.
func (r *Run) TempName() string { return "tfb-" + r.ID }

func (r *Run) recordPath() string { return filepath.Join(r.Dir, recordFile) }

// Live reports whether some process holds the run.
func (r *Run) Live() bool {
	peek := flock.New(r.lock.Path())
	free, err := peek.TryRLock()
	_ = peek.Close()
	if _, gone := os.Stat(r.Dir); free && gone != nil {
		_ = os.Remove(r.lock.Path())
	}
	return err != nil || !free
}

// Claim takes over a run whose process has gone. It waits a moment, since another process may only be looking.
func (r *Run) Claim(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	ok, _ := r.lock.TryLockContext(ctx, 20*time.Millisecond)
	if _, err := os.Stat(r.Dir); ok && err != nil {
		_ = errors.Join(r.Release(), os.Remove(r.lock.Path()))
		return false
	}
	return ok
}

// Release leaves the run to whoever cleans up.
func (r *Run) Release() error { return r.lock.Close() }

// Quiet ends the run's processes and removes its temporary folder. It returns how many processes there were.
func (r *Run) Quiet() int {
	killed := procs.Mark{Run: r.ID}.Kill()
	if record, err := r.Record(); err == nil && filepath.Base(record.Temp) == r.TempName() {
		_ = tree.Delete(record.Temp)
	}
	return killed
}

// Delete removes the run. The record goes last, so that what a kill leaves half deleted is still known as ours.
func (r *Run) Delete() error {
	err := deleteAllBut(r.Dir, recordFile)
	if err == nil {
		err = tree.Delete(r.Dir)
	}
	err = errors.Join(err, r.Release())
	_ = os.Remove(r.lock.Path())
	return err
}

// Save writes the run's record.
func (r *Run) Save(record Record) error {
	record.Format = Format
	return atomicfile.WriteJSON(r.recordPath(), record, 0o600)
}

// Record reads the run's record.
func (r *Run) Record() (Record, error) { return read[Record](r.recordPath()) }

// TrialDir is the folder of one trial.
func (r *Run) TrialDir(name string) string { return filepath.Join(r.Dir, trialsDir, name) }

func (r *Run) trialDirs() (dirs []string) {
	trials, _ := os.ReadDir(r.TrialDir(""))
	for _, t := range trials {
		dirs = append(dirs, r.TrialDir(t.Name()))
	}
	return dirs
}

// Open lists the folders of the trials that have an entry.
func (r *Run) Open() []string { return slices.DeleteFunc(r.trialDirs(), Settled) }

// Settled reports whether a trial's folder has no entry.
func Settled(trialDir string) bool {
	_, err := os.Stat(filepath.Join(trialDir, entryFile))
	return errors.Is(err, fs.ErrNotExist)
}

// Save writes the entry into a trial's folder, and returns once it is on disk.
func (e Entry) Save(trialDir string) error {
	e.Format = Format
	return atomicfile.WriteJSON(filepath.Join(trialDir, entryFile), e, 0o600)
}

// Load reads a trial's entry.
func Load(trialDir string) (Entry, error) { return read[Entry](filepath.Join(trialDir, entryFile)) }

// Settle records that nothing of a trial is left.
func Settle(trialDir string) error {
	if err := os.Remove(filepath.Join(trialDir, entryFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Shrink deletes all of a run but its record and its trials' entries, for when nothing is left to destroy.
func (r *Run) Shrink() error {
	err := deleteAllBut(r.Dir, recordFile, trialsDir)
	for _, dir := range r.trialDirs() {
		err = errors.Join(err, deleteAllBut(dir, entryFile))
	}
	return err
}

func deleteAllBut(dir string, kept ...string) (err error) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !slices.Contains(kept, e.Name()) {
			err = errors.Join(err, tree.Delete(filepath.Join(dir, e.Name())))
		}
	}
	return err
}

func read[T any](path string) (value T, err error) {
	src, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	var header struct{ Format int }
	if err := json.Unmarshal(src, &header); err == nil && header.Format > Format {
		return value, fmt.Errorf("%s was written by a newer tfbisect (format %d): use that one to clean up", path, header.Format)
	}
	if err := json.Unmarshal(src, &value); err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}
