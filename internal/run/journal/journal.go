// Package journal keeps a search's table of trials on disk until it ends, so that an interrupted one can go on.
package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Format is the version of a journal, which its first line gives. Each further line is one trial.
const Format = 2

// maxAge is how long an interrupted search is kept. By then the remote APIs have moved on.
const maxAge = 14 * 24 * time.Hour

type header struct {
	Format int `json:"format"`
	// Request is a digest of the options that the trials were run with. Journals of earlier releases have none, and no Timeout.
	Request string        `json:"request,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

func headerOf(searched *job.Job) header {
	text, _ := json.Marshal(searched.ForVerdicts())
	return header{Format: Format, Request: fmt.Sprintf("%x", sha256.Sum256(text)), Timeout: searched.Timeout}
}

// holdsFor reports whether a trial that was made under this header would have seen the same under another.
func (h header) holdsFor(other header, obs finding.Observation) bool {
	if h.Request != "" && h.Request != other.Request {
		return false
	}
	timedOut := obs.Obstacle != "" || slices.ContainsFunc(obs.Findings, func(f finding.Finding) bool { return f.Kind == finding.Timeout })
	sameLimit := h.Request != "" && h.Timeout == other.Timeout
	return sameLimit || !timedOut && (other.Timeout == 0 || obs.Duration < other.Timeout)
}

// row is one trial of the scenario.
type row struct {
	Selection trial.Selection `json:"selection"`
	// Steps is how many of the scenario's steps it ran.
	Steps       int                 `json:"steps"`
	Purpose     trial.Purpose       `json:"purpose"`
	Observation finding.Observation `json:"observation"`
	Focus       []string            `json:"focus,omitempty"`
	// Probe stands for the first three in format 1, which knows only the axis that is searched.
	Probe *struct {
		Version release.Version `json:"version"`
		Steps   int             `json:"steps"`
		Purpose trial.Purpose   `json:"purpose"`
	} `json:"probe,omitempty"`
}

// Journal is the open journal of one search. The nil Journal keeps nothing.
type Journal struct {
	file   *os.File
	lock   *flock.Flock
	header header
}

// Open opens the journal for the search with this fingerprint, and with resume returns the trials that it holds.
// It returns nil when the same search is running in another process.
func Open(cacheDir, fingerprint string, searched *job.Job, resume bool) (*Journal, []*trial.Trial, error) {
	dir := filepath.Join(cacheDir, "journals")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	prune(dir)
	path := filepath.Join(dir, fingerprint+".jsonl")
	j := &Journal{lock: flock.New(path + ".lock"), header: headerOf(searched)}
	if free, err := j.lock.TryLock(); !free {
		return nil, nil, err
	}
	var trials []*trial.Trial
	var err error
	if resume {
		trials, err = read(path, searched)
	}
	if err == nil {
		j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err != nil {
		return nil, nil, errors.Join(err, j.lock.Close())
	}
	j.Replace(trials)
	return j, trials, nil
}

var journalName = regexp.MustCompile(`^[0-9a-f]{32}\.jsonl$`)

// prune deletes the journals that are too old to resume. The folder may also hold files of the user's.
func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		info, err := e.Info()
		if err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) > maxAge && journalName.MatchString(e.Name()) && hasHeader(path) {
			_ = os.Remove(path)
			_ = os.Remove(path + ".lock")
		}
	}
}

func hasHeader(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lines := json.NewDecoder(file)
	lines.DisallowUnknownFields()
	var h header
	return lines.Decode(&h) == nil && h.Format > 0
}

func read(path string, j *job.Job) (trials []*trial.Trial, err error) {
	src, _ := os.ReadFile(path)
	lines := json.NewDecoder(bytes.NewReader(src))
	var h header
	if lines.Decode(&h) == nil && h.Format > Format {
		return nil, fmt.Errorf("the interrupted search was written by a newer tfbisect (format %d): resume with that, or leave out --resume", h.Format)
	}
	now := headerOf(j)
	// A kill may have cut the last line short.
	for {
		var r row
		if lines.Decode(&r) != nil {
			return trials, nil
		}
		if r.Probe != nil {
			r.Selection, r.Steps, r.Purpose = j.At(r.Probe.Version), r.Probe.Steps, r.Probe.Purpose
		}
		if r.Steps > 0 && r.Steps <= len(j.Scenario.Steps) && h.holdsFor(now, r.Observation) {
			trials = append(trials, &trial.Trial{
				Request: j.FirstSteps(r.Selection, r.Steps).Targeting(r.Focus), Variant: trial.Focused(r.Focus), Focus: r.Focus,
				Purpose: r.Purpose, After: len(trials), Observation: r.Observation,
			})
		}
	}
}

// Add appends a trial of the scenario. A journal is a convenience, so failing to write it does not stop the search.
func (j *Journal) Add(t *trial.Trial) {
	if j != nil {
		r := row{Selection: t.Request.Releases, Steps: len(t.Request.Steps), Purpose: t.Purpose, Observation: t.Observation, Focus: t.Focus}
		r.Observation.Halt = ""
		_ = json.NewEncoder(j.file).Encode(r)
	}
}

// Replace makes these the journal's only trials.
func (j *Journal) Replace(trials []*trial.Trial) {
	if j == nil {
		return
	}
	_ = os.Truncate(j.file.Name(), 0)
	_ = json.NewEncoder(j.file).Encode(j.header)
	for _, r := range trials {
		j.Add(r)
	}
}

// Close closes the journal, and deletes it unless the search may yet be resumed.
func (j *Journal) Close(keep bool) {
	if j == nil {
		return
	}
	_ = j.file.Close()
	if !keep {
		_ = os.Remove(j.file.Name())
	}
	_ = j.lock.Close()
	_ = os.Remove(j.lock.Path())
}
