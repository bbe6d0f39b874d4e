// Package engine carries out a job: it asks the search what to try, has the trials run, and adds the ones that explain.
//
// Like the search it has no I/O, goroutines or clock of its own, and it ranges over no map. All waiting happens
// behind [Trials], so the same code runs in a process and, replayed, in a workflow.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

// Trials runs trials in the background. After Run returns, its owner stops whatever is still running.
type Trials interface {
	// Start begins a trial after a pause.
	Start(id int, r sandbox.Request, pause time.Duration)
	// Cancel asks that a trial be dropped. It still finishes, one way or the other.
	Cancel(id int)
	// Prefetch says that releases may soon be needed.
	Prefetch(release.Set)
	// Wait returns the next trial to finish. An error ends the job.
	Wait() (Finished, error)
}

// Finished is a trial that has ended.
type Finished struct {
	ID          int
	Cancelled   bool
	Observation finding.Observation
}

// Event is a trial starting or ending. It quotes no message or value, since not all secrets are known yet.
type Event struct {
	ID      int            `json:"id"`
	Label   string         `json:"label"`
	Purpose search.Purpose `json:"purpose"`
	// Done is set when it has ended. Then Verdict is empty if it was dropped, or there is no failure to judge by yet.
	Done      bool              `json:"done,omitempty"`
	Dropped   bool              `json:"dropped,omitempty"`
	Verdict   search.Verdict    `json:"verdict,omitempty"`
	Headline  string            `json:"headline,omitempty"`
	Duration  time.Duration     `json:"duration,omitempty"`
	Ranges    []search.Boundary `json:"ranges,omitempty"`
	Left      int               `json:"left,omitempty"`
	Remaining int               `json:"remaining,omitempty"`
}

// The purposes of trials that are no part of a search.
const (
	Compare search.Purpose = "compare"
	Settle  search.Purpose = "second apply"
	Fresh   search.Purpose = "fresh apply"
	Hop     search.Purpose = "hop"
	Single  search.Purpose = "run"
)

// Record is a finished trial of a search, as a journal keeps it.
type Record struct {
	Probe       search.Probe        `json:"probe"`
	Observation finding.Observation `json:"observation"`
}

// Hooks connect a run to its driver. Any may be nil.
type Hooks struct {
	Event  func(Event)
	Record func(Record)
	// Restored are the trials of an interrupted search.
	Restored []Record
}

// Report is all that a job found out. Its findings may still hold what another release marks sensitive.
type Report struct {
	// Searches has one entry, but for a check one for each regression.
	Searches []Searched `json:"searches"`
	Check    *Checked   `json:"check,omitempty"`
	Path     *Path      `json:"path,omitempty"`
	// Sensitive is what any release that was tried marks, as type.path.
	Sensitive Marks `json:"sensitive,omitempty"`
	// Secrets are the parts of its texts, and of an error that comes with it, that only later turned out to be secret.
	Secrets []string `json:"secrets,omitempty"`
}

// Searched is one search, with what explains its answer.
type Searched struct {
	search.Result
	Subject    []release.Provider `json:"subject,omitempty"`
	Held       release.Set        `json:"held"`
	Candidates []release.Version  `json:"candidates"`
	// Together are the providers that must also have moved for the failure to show.
	Together []release.Provider `json:"together,omitempty"`
	// Extra is the trial that explains the failure, if one was run. Its verdict is bad if the failure showed in it.
	Extra *search.Trial `json:"extra,omitempty"`
}

type runner struct {
	job    *job.Job
	trials Trials
	hooks  Hooks
	lastID int
	// seen holds every finished trial, for what its releases mark sensitive.
	seen []seen
	// running holds the ids of the trials under way.
	running []int
}

type seen struct {
	request sandbox.Request
	obs     finding.Observation
}

// Run carries out a job.
func Run(j *job.Job, trials Trials, hooks Hooks) (report Report, err error) {
	r := &runner{job: j, trials: trials, hooks: hooks}
	var one Searched
	switch j.Command {
	case job.Check:
		report, err = r.check()
	case job.UpgradePath:
		report, err = r.upgradePath()
	case job.Run, job.Explain:
		one, err = r.single()
		report.Searches = []Searched{one}
	default:
		one, err = r.search(j.Search, j.Subject, j.At, hooks.Restored)
		report.Searches = []Searched{one}
	}
	for i := range report.Searches {
		if err == nil && j.Command != job.Run && j.Command != job.UpgradePath && j.Command != job.Reduce {
			err = r.explain(&report.Searches[i])
		}
	}
	// A provider's message needs masking in an error as in a result.
	if _, quotes := errors.AsType[setupError](err); err == nil || quotes {
		if maskErr := r.learnSecrets(&report); maskErr != nil {
			return Report{}, maskErr
		}
	}
	return report, err
}

func (r *runner) emit(e Event) {
	if r.hooks.Event != nil {
		r.hooks.Event(e)
	}
}

// flight is a trial under way.
type flight struct {
	event   Event
	request sandbox.Request
	// tag is the caller's own number for it.
	tag       int
	cancelled bool
}

func (r *runner) start(request sandbox.Request, pause time.Duration, label string, purpose search.Purpose, tag int) *flight {
	r.lastID++
	f := &flight{event: Event{ID: r.lastID, Label: label, Purpose: purpose}, request: request, tag: tag}
	r.trials.Start(f.event.ID, request, pause)
	r.running = append(r.running, f.event.ID)
	if !request.MarksOnly {
		r.emit(f.event)
	}
	return f
}

// wait returns the next of the flights to end, and takes it off the list.
func (r *runner) wait(flights *[]*flight) (*flight, Finished, error) {
	done, err := r.trials.Wait()
	if err != nil {
		return nil, done, err
	}
	r.running = slices.DeleteFunc(r.running, func(id int) bool { return id == done.ID })
	i := slices.IndexFunc(*flights, func(f *flight) bool { return f.event.ID == done.ID })
	if i < 0 {
		return nil, done, fmt.Errorf("trial %d ended, and was never started", done.ID)
	}
	f := (*flights)[i]
	*flights = slices.Delete(*flights, i, i+1)
	f.event.Done, f.event.Dropped, f.event.Duration = true, done.Cancelled, done.Observation.Duration
	if !done.Cancelled {
		r.seen = append(r.seen, seen{f.request, done.Observation})
	}
	return f, done, nil
}

// drain stops the trials that are under way, and waits for them.
func (r *runner) drain() error {
	for _, id := range r.running {
		r.trials.Cancel(id)
	}
	for range r.running {
		if _, err := r.trials.Wait(); err != nil {
			return err
		}
	}
	r.running = nil
	return nil
}

// setupError quotes why a set-up step failed.
type setupError struct{ error }

// pinnedFailure is the error for a pinned set-up step that failed: every trial would.
func pinnedFailure(request sandbox.Request, obs finding.Observation) error {
	if !obs.Stopped || search.Troubled(obs) || obs.Completed >= len(request.Steps) || obs.Halt != "" {
		return nil
	}
	step := request.Steps[obs.Completed]
	if step.Version == "" || !step.Setup && obs.Completed >= scenario.Pinned(request.Steps) {
		return nil
	}
	why := obs.Obstacle
	if f, ok := obs.Blocker(); ok && why == "" {
		why = f.Headline() + ": " + f.Text()
	}
	return setupError{fmt.Errorf("set-up step %d (%s with %s) failed, so no release can be judged: %s", obs.Completed+1, step.Kind, step.Version, why)}
}

// search runs one search to its end. At gives the releases for a candidate.
func (r *runner) search(cfg search.Config, subject []release.Provider, at func(release.Version) release.Set, restored []Record) (Searched, error) {
	s := search.New(cfg)
	for _, record := range restored {
		s.Restore(record.Probe, record.Observation)
		r.seen = append(r.seen, seen{r.job.Request(at(record.Probe.Version)), record.Observation})
	}
	var flights []*flight
	var fetched []release.Version
	probes := map[int]search.Probe{}
	for {
		for _, p := range s.Next(r.job.Slots - len(flights)) {
			request := r.job.Request(at(p.Version))
			request.Steps, request.Partial = request.Steps[:p.Steps], p.Steps < len(request.Steps)
			probes[p.ID], flights = p, append(flights, r.start(request, p.Wait, string(p.Version), p.Purpose, p.ID))
		}
		if len(flights) == 0 {
			result := s.Result()
			return Searched{Result: result, Subject: subject, Held: at(cfg.Candidates[0]), Candidates: cfg.Candidates}, nil
		}
		for _, v := range s.Ahead(1) {
			if !slices.Contains(fetched, v) {
				fetched = append(fetched, v)
				r.trials.Prefetch(at(v))
				s.Fetched(v)
			}
		}
		obsolete := s.Obsolete()
		for _, f := range flights {
			// An apply is never cut short for speed.
			if slices.Contains(obsolete, f.tag) && !f.request.Creates() && !f.cancelled {
				f.cancelled = true
				r.trials.Cancel(f.event.ID)
			}
		}
		f, done, err := r.wait(&flights)
		if err == nil {
			err = pinnedFailure(f.request, done.Observation)
		}
		if err != nil {
			return Searched{}, err
		}
		if done.Cancelled {
			s.Drop(f.tag)
			r.emit(f.event)
			continue
		}
		s.Record(f.tag, done.Observation)
		if r.hooks.Record != nil {
			r.hooks.Record(Record{probes[f.tag], done.Observation})
		}
		p := s.Progress()
		f.event.Ranges, f.event.Left, f.event.Remaining, f.event.Headline = p.Ranges, p.Left, p.Remaining, p.Last.Headline
		if f.event.Verdict = p.Last.Verdict; !p.Judged && !search.Troubled(done.Observation) {
			f.event.Verdict, f.event.Headline = "", gist(done.Observation)
		}
		for i := range f.event.Ranges {
			f.event.Ranges[i].Untested = nil
		}
		r.emit(f.event)
	}
}

// gist says what a trial saw, before there is a failure to judge it by.
func gist(obs finding.Observation) string {
	if f, ok := obs.Blocker(); ok {
		return f.Headline()
	}
	if i := slices.IndexFunc(obs.Findings, func(f finding.Finding) bool { return f.Basis != "" }); i >= 0 {
		return obs.Findings[i].Headline()
	}
	return search.Gist(obs.Obstacle)
}

// task is a trial outside a search.
type task struct {
	request sandbox.Request
	label   string
	purpose search.Purpose
}

// maxRetries is how often a task that meets passing trouble is run again.
const maxRetries = 2

// all runs tasks, as many at once as the job allows.
func (r *runner) all(tasks ...task) ([]finding.Observation, error) {
	results, retries := make([]finding.Observation, len(tasks)), make([]int, len(tasks))
	var flights []*flight
	for next := 0; next < len(tasks) || len(flights) > 0; {
		for ; next < len(tasks) && len(flights) < r.job.Slots; next++ {
			flights = append(flights, r.start(tasks[next].request, 0, tasks[next].label, tasks[next].purpose, next))
		}
		f, done, err := r.wait(&flights)
		if err != nil {
			return nil, err
		}
		t := tasks[f.tag]
		if results[f.tag] = done.Observation; t.request.MarksOnly {
			continue
		}
		f.event.Headline, f.event.Remaining = gist(done.Observation), len(tasks)-next+len(flights)
		r.emit(f.event)
		if search.Troubled(done.Observation) && retries[f.tag] < maxRetries && t.purpose != Single && t.purpose != search.Control && t.purpose != search.Confirm {
			flights = append(flights, r.start(t.request, 2*time.Second<<(2*retries[f.tag]), t.label, search.Retry, f.tag))
			retries[f.tag]++
		}
	}
	return results, nil
}

// single runs the scenario once.
func (r *runner) single() (Searched, error) {
	j := r.job
	request := j.Request(j.At(j.Version))
	results, err := r.all(task{request, string(j.Version), Single})
	if err == nil {
		err = pinnedFailure(request, results[0])
	}
	if err != nil {
		return Searched{}, err
	}
	cfg := j.Search
	if cfg.Bad = j.Version; j.Command == job.Explain && cfg.Failure.Kind == scenario.Auto {
		// Whatever the plan changes is worth explaining, wanted or not.
		cfg.Predicate = func(f finding.Finding) bool { return f.Action == finding.Replace }
		if !slices.ContainsFunc(results[0].Findings, cfg.Predicate) {
			cfg.Predicate = nil
		}
	}
	return Searched{Result: search.Judge(cfg, results[0]), Subject: j.Subject, Held: request.Releases, Candidates: cfg.Candidates}, nil
}
