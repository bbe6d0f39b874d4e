package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// The budgets of trials: to find edits, to leave out those that are not needed, and for deprecations alone.
const (
	maxMending      = 30
	maxPruning      = 20
	maxDeprecations = 5
)

// attempt is a remedy with edits, and what its trial has left of the failures.
type attempt struct {
	Remedy
	mender *mend.Mender
	// left is how the last trial that came to a result differs from the old plan.
	left []mend.Difference
	// why says what else keeps it from being proved.
	why string
	// noRelease says, for a call of a remote module, that none of its releases helps.
	noRelease map[string]string
}

func (a attempt) proved() bool { return a.why == "" && mend.Tolerable(a.left) }

// weight counts what is left, attribute by attribute.
func (a attempt) weight() (n int) {
	for _, d := range a.left {
		n += max(1, len(d.Attributes))
	}
	return n
}

// planOld plans with the old releases. If the user has begun to edit for the new ones, it takes the files of an earlier commit.
func (f *forwarder) planOld(earlier release.Version) error {
	var cures []Cure
	for _, a := range f.aims {
		cures = append(cures, Cure{Axis: a.axis, To: a.old})
	}
	r, err := f.withPartners(cures)
	if err != nil {
		return err
	}
	f.old = r.Releases
	if err := f.plan(); err != nil || f.unprovable == "" || earlier == f.old.Commit {
		return err
	}
	f.old.Commit = earlier
	return f.plan()
}

// plan runs the trial that the others are held against. It has the same one step as they do.
func (f *forwarder) plan() (err error) {
	request := f.withValues(f.old, trial.Plain{})
	request.Plain, f.unprovable = nil, ""
	f.planned, err = f.one(task{wish: newWish(request, "with values", trial.Compare, "the old releases"), tries: maxSpoilt})
	switch {
	case err != nil:
	case len(f.Job.Scenario.Layers()) > 0:
		f.unprovable = "the scenario lays other files over the module's"
	case f.planned.Observation.Stopped:
		f.unprovable = "a plan with the old releases does not end either: " + stoppedBy(f.planned.Observation)
	}
	return err
}

func (f *forwarder) withValues(at trial.Selection, plain trial.Plain) trial.Request {
	request := f.plainRequest(at, plain)
	request.Brief, request.Values = false, true
	return request
}

// begin is the attempt with the edits that a remedy's releases call for before any trial.
func (f *forwarder) begin(r Remedy) attempt {
	evidence, err := f.Files.Evidence(f.old, r.Releases)
	if err != nil {
		return attempt{Remedy: r, why: err.Error()}
	}
	evidence.Planned = f.planned.Observation.Findings
	evidence.IsBlamed = func(shown finding.Finding) bool {
		return slices.ContainsFunc(f.aims, func(a *aim) bool { return a.blames(shown) })
	}
	a := attempt{Remedy: r, mender: mend.New(evidence)}
	a.Edits = a.mender.Edits()
	return a
}

// try runs the plain trial of an attempt. With validate, or if no plan can end, it does no more than validate.
func (f *forwarder) try(a attempt, validate bool) (attempt, error) {
	draft, refusal := f.Files.Draft(a.Remedy)
	if refusal != nil {
		a.why = refusal.Error()
		return a, nil //nolint:nilerr // The search has its answer all the same.
	}
	request, variant := f.withValues(a.Releases, draft.Plain), draft.Plain.Variant()+" with values"
	if validate || f.unprovable != "" {
		request.Steps, variant = []scenario.Step{{Kind: scenario.Validate}}, draft.Plain.Variant()+" validated"
	}
	w := newWish(request, variant, trial.Mend, a.label(f.Job.Scenario.Core))
	if len(f.Table.Of(w.key)) == 0 {
		if f.budget == 0 {
			a.why = fmt.Sprintf("its budget of %d trials ran out", maxMending)
			return a, nil
		}
		f.budget--
	}
	t, err := f.one(task{wish: w, tries: maxSpoilt})
	if err != nil {
		return a, err
	}
	switch _, blocked := t.Observation.Blocker(); {
	case judge.Troubled(t) || t.Observation.Stopped && !blocked:
		a.why = "the trial of the edits did not end: " + stoppedBy(t.Observation)
	case f.otherRelease(t) != "":
		a.why = "after the patch, init installs " + f.otherRelease(t)
	default:
		a.left = a.mender.Differences(a.Edits, beforePatch(t, draft))
	}
	// Validation says nothing of what is planned.
	if request.Steps[0].Kind == scenario.Validate {
		a.left = slices.DeleteFunc(a.left, func(d mend.Difference) bool { return d.Kind == finding.Change })
	}
	return a, nil
}

func (a attempt) label(core release.Core) string {
	label := cmp.Or(a.Remedy.label(core), "now")
	if len(a.Edits) == 1 {
		return label + " with 1 edit"
	}
	return fmt.Sprintf("%s with %d edits", label, len(a.Edits))
}

// beforePatch lists a trial's findings with the places that they have in the user's files.
func beforePatch(t *trial.Trial, draft Draft) []finding.Finding {
	return t.Edited(func(f finding.Finding) (finding.Finding, bool) {
		if f.Source != nil {
			f.Source = new(draft.Before(*f.Source))
		}
		return f, true
	}).Observation.Findings
}

// mend tries all the edits of the best guess at once, and goes on for as long as a trial leads to another guess.
func (f *forwarder) mend(r Remedy) (_ attempt, err error) {
	a, best := f.begin(r), attempt{}
	for a.why == "" {
		if a, err = f.try(a, false); err != nil {
			return a, err
		}
		if a.proved() && (best.mender == nil || a.weight() <= best.weight()) {
			best = a
		}
		if a.why != "" || !a.mender.Revise(a.left) {
			break
		}
		a.Edits = a.mender.Edits()
	}
	if best.mender != nil {
		return best, nil
	}
	return a, nil
}

// prune leaves out each edit without which a proved attempt does as well.
func (f *forwarder) prune(a attempt) (attempt, error) {
	left := f.budget
	defer func() { f.budget = left }()
	f.budget = maxPruning
	for _, e := range a.Edits {
		if e.Needed {
			continue
		}
		if f.budget == 0 {
			f.Notes = append(f.Notes, fmt.Sprintf("after %d trials, not every edit was tried for whether it is needed", maxPruning))
			break
		}
		without := a
		without.Edits = slices.DeleteFunc(slices.Clone(a.Edits), e.Same)
		without, err := f.try(without, false)
		if err != nil {
			return a, err
		}
		if without.proved() && without.weight() <= a.weight() {
			a = without
		}
	}
	return a, nil
}
