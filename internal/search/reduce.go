package search

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/reduce"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// LastPair is the trials that verify a reduced module.
const LastPair = 2

// maxUnsure is how many modules trouble may keep from being judged before a reduction gives up.
const maxUnsure = 3

// The reasons for which a reduction stops early.
var (
	ErrBudget  = errors.New("the budget of trials ran out")
	errTrouble = errors.New("trials keep meeting trouble in the environment, such as expired credentials or a quota")
)

// Reducer is the planner that tries ever smaller modules at the two releases of a boundary.
type Reducer struct {
	// Good and Bad are the two releases.
	Good, Bad release.Version
	// Trials counts those that it has run, and Unsure the modules that trouble kept from being judged.
	Trials, Unsure int

	session *Session
	found   Search
	budget  int
	stage   func(reduce.Module) error
	// resources is how many the whole module has, and modules how many have been tried.
	resources, modules int
	// good and bad are the last pair of trials that showed the boundary in a smaller module.
	good, bad *trial.Trial
}

// Reducer goes on from a search that found a boundary, with a budget of trials. Stage makes the session's runner run
// another module in the trials that follow.
func (s *Session) Reducer(found Search, budget int, stage func(reduce.Module) error) *Reducer {
	r := &Reducer{session: s, found: found, budget: budget, stage: stage, Good: found.Boundaries[0].After, Bad: found.Boundaries[0].Before}
	if b, regressed := Regression(found.Boundaries); regressed {
		r.Good, r.Bad = b.Before, b.After
	}
	return r
}

// Minimize returns the smallest module that it found to show the boundary, and with an error why it stopped early.
// The options say what is known of the state.
func (r *Reducer) Minimize(whole reduce.Module, options reduce.Options) (reduce.Module, error) {
	r.resources = max(r.resources, len(whole.Resources()))
	options.Address = r.found.Failure.Finding.Address
	return reduce.Reduce(whole, options, func(m reduce.Module) (bool, error) {
		if !r.keepsSubjects(m.Scenario) {
			return false, nil
		}
		return r.StillShows(m)
	})
}

// keepsSubjects reports whether a smaller module still has each provider that a step or an overlay names.
func (r *Reducer) keepsSubjects(sc scenario.Scenario) bool {
	j := r.session.Job
	var named []release.Provider
	for _, step := range sc.Steps {
		named = append(named, step.Subject.Providers...)
	}
	for _, o := range sc.Overlays {
		named = append(named, trial.Named(o.Subject, j.Axis, j.Base).Providers...)
	}
	return !slices.ContainsFunc(named, func(q release.Provider) bool { return sc.Pins[q] == "" && !j.Axis.Has(q) })
}

// Verify reports whether a module shows the boundary, in trials of its own.
func (r *Reducer) Verify(m reduce.Module) (bool, error) { return r.shows(m, trial.Verify, r.budget) }

// StillShows reports whether a module shows the boundary, and leaves enough of the budget to verify the last.
func (r *Reducer) StillShows(m reduce.Module) (bool, error) {
	return r.shows(m, trial.Reduce, r.budget-LastPair)
}

// shows reports whether the bad release still fails in the same way, and the good one still does not.
func (r *Reducer) shows(m reduce.Module, purpose trial.Purpose, budget int) (bool, error) {
	if r.Trials+2 > budget {
		return false, ErrBudget
	}
	if r.Unsure >= maxUnsure {
		return false, errTrouble
	}
	if err := r.stage(m); err != nil {
		return false, err
	}
	r.modules++
	// Most modules that fail to show it do so here, which saves the second trial.
	bad, err := r.try(m, r.Bad, purpose, budget-1)
	if err != nil || r.verdict(bad) != judge.Bad {
		return false, err
	}
	good, err := r.try(m, r.Good, purpose, budget)
	if err != nil {
		return false, err
	}
	if !separates(r.same(), good, bad) || !separates(r.stating(m.Scenario.Failure), good, bad) {
		return false, nil
	}
	r.good, r.bad = good, bad
	return true, nil
}

// Evidence is the failure as the last module that had it showed it, the same as the search found it, and what the good
// release saw. Steps are counted as in the search.
func (r *Reducer) Evidence() (failure, found finding.Finding, good finding.Observation) {
	found = r.found.Failure.Sample()
	if r.bad == nil {
		return r.found.Failure.Finding, found, r.farthest(r.Good).Observation
	}
	return *cmp.Or(r.failureIn(r.bad).In(r.bad), &found), found, r.good.Observation
}

func (r *Reducer) try(m reduce.Module, v release.Version, purpose trial.Purpose, budget int) (*trial.Trial, error) {
	j := r.session.Job
	request := j.Trial(j.At(v))
	request.Steps = m.Scenario.Steps
	for _, provider := range request.Releases.Sorted() {
		if m.Scenario.Pins[provider] == "" && !j.Axis.Has(provider) {
			delete(request.Releases.Providers, provider)
		}
	}
	wanted := task{wish: newWish(request, fmt.Sprint("module ", r.modules), purpose, string(v)), tries: budget - r.Trials}
	// Where the failure itself reads like trouble, a retry would only show it again.
	if v == r.Bad && r.found.Failure.Finding.Class == finding.Environment {
		wanted.tries = 1
	}
	wanted.describe = func(t *trial.Trial, e *Event) {
		e.Verdict = r.verdict(r.asSearched(t))
		e.Headline = fmt.Sprintf("with %d of %d resources, in %d lines", len(m.Resources()), r.resources, m.Lines())
		if e.Verdict == judge.Untestable {
			e.Headline += ": " + judge.Gist(t.Observation)
		}
	}
	before := len(r.session.Table.Rows)
	t, err := r.session.one(wanted)
	r.Trials += len(r.session.Table.Rows) - before
	if err != nil {
		return nil, err
	}
	t = r.asSearched(t)
	if judge.Troubled(t) && r.verdict(t) != judge.Bad {
		r.Unsure++
	}
	return t, nil
}

// asSearched makes a smaller module's trial comparable with those of the search. It does not count the steps that were put
// first to make a state, and drops what a plan against existing state deletes only because it was taken out of the configuration.
func (r *Reducer) asSearched(t *trial.Trial) *trial.Trial {
	j := r.session.Job
	added := len(t.Request.Steps) - len(j.Scenario.Steps)
	t = t.Edited(func(f finding.Finding) (finding.Finding, bool) {
		f.Step -= added
		return f, j.StateFrom == "" || f.Action != finding.Delete || finding.Same(r.found.Failure.Sample(), f)
	})
	t.Request.Steps, t.Observation.Completed = t.Request.Steps[added:], t.Observation.Completed-added
	return t
}

// stating asks as a search of a scenario with this failure does.
func (r *Reducer) stating(f scenario.Failure) judge.Question {
	return judge.Question{Stated: f, Steps: len(r.session.Job.Scenario.Steps)}
}

// same asks for the very failure that the search found. An output or a command has no other identity than its statement.
func (r *Reducer) same() judge.Question {
	q := r.stating(r.session.Job.Scenario.Failure)
	if sample := r.found.Failure.Sample(); sample.Kind != finding.Output && sample.Kind != finding.Exec {
		q.Only = &sample
	}
	return q
}

func (r *Reducer) verdict(t *trial.Trial) judge.Verdict { return judged(r.failureIn(t), t, "").Verdict }

// failureIn is what judges one trial. An output that has no wanted value is bad if it is the one that the bad release gave.
func (r *Reducer) failureIn(t *trial.Trial) *judge.Failure {
	q := r.same()
	if q.ComparesOutput() {
		q.Only = &r.found.Failure.Finding
	}
	return q.Gravest(t)
}

func separates(q judge.Question, good, bad *trial.Trial) bool {
	verdict, _ := q.Compare(good, bad, judge.Troubled(bad))
	return verdict == judge.Bad
}

// steadyWords is the start of a summary, up to what may be an id, a path or a value.
var steadyWords = regexp.MustCompile(`^[A-Za-z][A-Za-z ]{6,}[A-Za-z]\b`)

// StatedFailure is the failure for the reduced module's scenario: the most exact statement that tells the search's own
// two trials apart. Kind is what the result calls the failure.
func (r *Reducer) StatedFailure(kind scenario.FailureKind) scenario.Failure {
	j := r.session.Job
	given, f := j.Scenario.Failure, r.found.Failure.Sample()
	exact := given
	exact.Address = cmp.Or(given.Address, address.Block(f.Address))
	if cmp.Or(given.Kind, scenario.Auto) == scenario.Auto {
		exact.Kind = kind
		if f.Kind == finding.Error || f.Kind == finding.Warning {
			exact.Match = cmp.Or(given.Match, steadyWords.FindString(f.Summary))
		} else if telling := f.Telling(); len(telling) == 1 {
			exact.Attribute = cmp.Or(given.Attribute, telling[0].Path)
		}
	}
	if _, err := (scenario.Scenario{Failure: exact}).Normalize(); err == nil && separates(r.stating(exact), r.farthest(r.Good), r.farthest(r.Bad)) {
		return exact
	}
	return given
}

// farthest is the search's trial of a release that got through the most steps.
func (r *Reducer) farthest(v release.Version) *trial.Trial {
	progress := func(t *trial.Trial) int {
		if judge.Troubled(t) {
			return -1
		}
		return t.Observation.Completed
	}
	trials := r.session.Table.Of(trial.KeyOf(r.session.Job.At(v), ""))
	return slices.MaxFunc(trials, func(x, y *trial.Trial) int { return progress(x) - progress(y) })
}
