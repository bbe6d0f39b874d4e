package local

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/run/journal"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// RunOptions say how a job is carried out.
type RunOptions struct {
	// Resume starts from the journal of an interrupted search.
	Resume bool
	// Slots, if set, limits the trials of this and other modules together.
	Slots *semaphore.Weighted
	// Files lets patches and pins be held against the user's files.
	Files search.Files
	// Peers, if set, are the other modules of a check.
	Peers search.Peers
}

// Run carries out the module's job, whose releases must be settled. The last trials may not be destroyed yet when it
// returns. It also reports whether a journal is left for a later call to resume from.
func (m *Module) Run(ctx context.Context, o RunOptions) (answer search.Answer, resumable bool, err error) {
	s := &m.session
	s.Files, s.Peers = o.Files, o.Peers
	m.Box.Files().Bound(s.Job.Bounds)
	log, err := m.openJournal(o.Resume)
	if err != nil {
		return answer, false, err
	}
	resumable = len(s.Table.Rows) > 0
	sources := m.newUpstreams(ctx)
	defer sources.close()
	asks := s.Job.Goal().Searches() && s.Job.Goal().Explains
	if asks {
		s.Upstream = sources
	}
	s.OnTrial = func(t *trial.Trial) {
		if asks {
			sources.anticipate(t)
		}
		isBuild := func(p release.Provider) bool { return trial.CommitOf(t.Request.Releases.Providers[p]) != "" }
		// A search that is resumed may not have leave to run builds.
		if t.OfScenario() && !slices.ContainsFunc(t.Request.Releases.Sorted(), isBuild) && !judge.Troubled(t) {
			log.Add(t)
			resumable = true
		}
	}
	trials := newPool(ctx, m.Box, o.Slots)
	s.Runner, trials.build = trials, sources.build
	trials.present = &presentBox{module: m, lifetime: ctx}
	defer trials.present.close()
	if answer, err = s.Run(); err != nil {
		m.stop()
		err = Mask(m, answer).Err(err)
	}
	trials.close()
	if err == nil && s.Job.DebugLogs != "" && s.Job.Goal().Searches() {
		answer.Notes = append(answer.Notes, m.writeDebugLogs(answer)...)
	}
	if err == nil && log != nil {
		resumable = slices.ContainsFunc(answer.Searches, func(s search.Search) bool { return s.Halted })
		if resumable {
			log.Replace(sound(s.Table, answer.Searches))
		}
	}
	resumable = resumable && log != nil
	log.Close(resumable)
	return answer, resumable, err
}

// sound lists the trials of the scenario that ran to their end, or that a search gave a verdict. Whatever halted the
// search may be why the others stopped.
func sound(table trial.Table, searches []search.Search) (trials []*trial.Trial) {
	for _, t := range table.Rows {
		hasVerdict := func(s search.Search) bool { return s.Decided(t) }
		if t.OfScenario() && (!t.Observation.Stopped || slices.ContainsFunc(searches, hasVerdict)) {
			trials = append(trials, t)
		}
	}
	return trials
}

// openJournal puts the trials that are resumed from into the table. A command that cannot be resumed gets nil.
func (m *Module) openJournal(resume bool) (*journal.Journal, error) {
	j := m.session.Job
	if !j.Goal().Resumes {
		return nil, nil
	}
	// Only the newest core is sure to read the state.
	newest := j.Base
	if j.OneLine() {
		newest = j.At(j.Range.Newest())
	}
	state, err := m.Box.State(newest)
	if err != nil {
		return nil, err
	}
	files, err := m.Box.Files().Fingerprint(state)
	if err != nil {
		return nil, err
	}
	name, err := journal.Fingerprint(j, files)
	if err != nil {
		return nil, err
	}
	log, restored, err := journal.Open(m.Box.Registry().CacheDir(), name, j, resume)
	for _, t := range restored {
		m.session.Table.Add(t)
	}
	switch {
	case !resume || err != nil:
	case len(restored) > 0:
		m.hear.Note(fmt.Sprintf("resuming after %d finished trials", len(restored)))
	default:
		m.hear.Note("no search was interrupted with the same module, scenario and versions: starting afresh")
	}
	return log, err
}
