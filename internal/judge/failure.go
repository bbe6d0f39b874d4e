package judge

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Verdict is what a trial, or all of a release's trials, say about a failure.
type Verdict string

// The verdicts.
const (
	Good       Verdict = "good"
	Bad        Verdict = "bad"
	Untestable Verdict = "untestable"
	// Unknown is for a release that was not tried, or not as far as the step at which the failure shows.
	Unknown Verdict = ""
	// Spoilt is for a trial that met trouble which may pass. It says nothing about the release.
	Spoilt Verdict = "spoilt"
)

// Public is the verdict as a result has it, which does not tell a spoilt trial from an untestable one.
func (v Verdict) Public() Verdict {
	if v == Spoilt {
		return Untestable
	}
	return v
}

// Troubled reports whether a trial met trouble that may pass, and so is worth repeating.
func Troubled(t *trial.Trial) bool { return t.Observation.Passing || t.Has(finding.Environment) }

// Failure is one thing that may be wrong. It gives any trial a verdict. The trials that it has studied tell it where
// the failure shows, and so how far a trial must get to be good.
type Failure struct {
	// Sample is the finding that it was learnt from, if it was.
	Sample *finding.Finding
	// Tentative is set when the sample is a failure only if an earlier release lacks it.
	Tentative bool

	fits  func(finding.Finding) bool
	steps int
	// present is as in [Question].
	present release.Version
	// found holds, for each trial that was studied, its first finding that fits.
	found map[*trial.Trial]*finding.Finding
	// studied lists those trials in order, and steadyWords are the sample's words without one that has proved to be a name.
	studied     []*trial.Trial
	steadyWords []string
	// goodEnd is a trial that stopped with another error, if that is what the release given as good does.
	goodEnd *trial.Trial
	// point is the latest place in the scenario at which the failure has first shown in any trial.
	point *finding.Finding
	// untroubled is set once it has shown in a trial whose steps that may fail met no trouble.
	untroubled bool
	// sightings has an entry for each resource block on which the failure has shown, sorted by that.
	sightings []*sighting
	// verdicts holds those given since the last thing was learnt of the failure.
	verdicts map[*trial.Trial]Verdict
}

// sighting is the failure on one resource block.
type sighting struct {
	finding.Finding
	block string
	// in are the trials in which it was an error. Their errors on other blocks do not keep it from showing.
	in []*trial.Trial
}

// Fits reports whether a finding is this failure.
func (f *Failure) Fits(found finding.Finding) bool {
	return (f.fits(found) || f.readsAs(found, f.steadyWords)) && (counts(found) || f.isOfLoading())
}

// isOfLoading reports whether the failure is that a plugin does not load. It is never learnt, but may be asked about.
func (f *Failure) isOfLoading() bool { return f.Sample != nil && f.Sample.Class == finding.CannotLoad }

// counts reports whether a finding can make a release bad at all.
func counts(f finding.Finding) bool {
	return !f.Setup && f.Class != finding.CannotLoad && f.Class != finding.StateTooNew && !copyPathOnly(f)
}

// copyPathOnly reports whether a change comes only from the trial's running in another folder than the user does.
func copyPathOnly(f finding.Finding) bool {
	if !slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool { return a.CopyPath }) {
		return false
	}
	telling := f.Telling()
	return !slices.ContainsFunc(telling, func(a finding.Attribute) bool { return !a.CopyPath })
}

// Study looks for the failure in the trials that it has not seen yet.
func (f *Failure) Study(trials ...*trial.Trial) {
	for _, t := range trials {
		if _, studied := f.found[t]; studied {
			continue
		}
		found := f.search(t)
		if found != nil && f.present != "" && t.Request.Releases.Commit != f.present && !SameValues(*f.Sample, *found) {
			found = nil
		}
		f.found[t], f.studied = found, append(f.studied, t)
		if found == nil && f.learnName(t) {
			again := f.studied
			f.found, f.studied = map[*trial.Trial]*finding.Finding{}, nil
			clear(f.verdicts)
			f.Study(again...)
		}
		if found == nil {
			continue
		}
		clear(f.verdicts)
		f.untroubled = f.untroubled || !t.Observation.ToleratedTrouble
		if f.point == nil || found.Step > f.point.Step || found.Step == f.point.Step && found.Applying && !f.point.Applying {
			f.point = found
		}
		for _, each := range f.candidates(t) {
			// A stated error may show on several resources at once, and a release is good only if it got to them all.
			if each.Kind != finding.Change && f.Fits(*each) {
				for _, at := range each.Addresses() {
					one := *each
					one.Address, one.InFlight = at, nil
					f.sight(one, t)
				}
			}
		}
	}
}

func (f *Failure) search(t *trial.Trial) *finding.Finding {
	// With a plugin that cannot load, nothing else that the trial saw can be trusted.
	if t.Has(finding.CannotLoad) && !f.isOfLoading() {
		return nil
	}
	if f.Sample != nil {
		for _, found := range f.candidates(t) {
			if f.Fits(*found) {
				return found
			}
		}
		return nil
	}
	if i := slices.IndexFunc(t.Observation.Findings, f.Fits); i >= 0 {
		return &t.Observation.Findings[i]
	}
	return nil
}

// candidates lists the findings of a trial that may fit the sample, or without one all but changes.
func (f *Failure) candidates(t *trial.Trial) []*finding.Finding {
	if f.Sample == nil || f.steadyWords != nil {
		return t.BesideChanges()
	}
	return t.Comparable(*f.Sample)
}

func (f *Failure) sight(found finding.Finding, t *trial.Trial) {
	block := address.Block(found.Address)
	i, known := slices.BinarySearchFunc(f.sightings, block, func(s *sighting, block string) int { return strings.Compare(s.block, block) })
	if !known {
		f.sightings = slices.Insert(f.sightings, i, &sighting{Finding: found, block: block})
	}
	if s := f.sightings[i]; found.Kind == finding.Error && !slices.Contains(s.in, t) {
		s.in = append(s.in, t)
	}
}

func (s *sighting) cameWith(other *finding.Finding) bool {
	same := func(b *finding.Finding) bool {
		return b.Step == other.Step && b.Applying == other.Applying && !finding.SameResource(s.Finding, *b) && finding.Same(*b, *other)
	}
	return slices.ContainsFunc(s.in, func(t *trial.Trial) bool { return slices.ContainsFunc(t.Comparable(*other), same) })
}

// In is the finding by which a trial that was studied shows the failure. It is nil if there is none.
func (f *Failure) In(t *trial.Trial) *finding.Finding { return f.found[t] }

// Placed reports whether it is known at which step the failure shows.
func (f *Failure) Placed() bool { return f.point != nil }

// Steps is how many steps a trial needs to show the failure.
func (f *Failure) Steps() int {
	if f.point == nil {
		return f.steps
	}
	return min(f.point.Step+1, f.steps)
}

// Verdict judges a trial that was studied.
func (f *Failure) Verdict(t *trial.Trial) Verdict {
	if _, known := f.verdicts[t]; !known {
		f.verdicts[t] = f.verdict(t)
	}
	return f.verdicts[t]
}

func (f *Failure) verdict(t *trial.Trial) Verdict {
	obs := &t.Observation
	switch {
	case f.In(t) != nil:
		return Bad
	case f.lacksResource(t):
		return Untestable
	case f.likeGoodEnd(t):
		return Good
	// Trouble in a step that may fail is then not how that step is meant to fail, and may have kept the failure away.
	case obs.ToleratedTrouble && f.untroubled:
		return Spoilt
	case !obs.Stopped && len(t.Request.Steps) == f.steps:
		return Good
	case f.point != nil && f.point.Step < f.steps && obs.Passed(*f.point):
		return Good
	case Troubled(t):
		return Spoilt
	case !obs.Stopped:
		return Unknown
	case f.crashMended(*obs) || f.failsElsewhere(t):
		return Good
	}
	return Untestable
}

// lacksResource reports whether a trial would delete the resource that the failure is about. Its files, an earlier
// commit's say, then do not have that resource, and so cannot show whether it works.
func (f *Failure) lacksResource(t *trial.Trial) bool {
	if f.Sample == nil || f.Sample.Address == "" || f.Sample.Action == finding.Delete {
		return false
	}
	return slices.ContainsFunc(t.Comparable(finding.Finding{Kind: finding.Change, Address: f.Sample.Address}), func(found *finding.Finding) bool {
		return found.Action == finding.Delete && found.Basis == finding.SameConfig
	})
}

// crashMended reports whether the resource that crashes in other trials gets an ordinary error in this one. If several
// were in flight, each must have got such an error or have got through, since any of them may be the one.
func (f *Failure) crashMended(obs finding.Observation) bool {
	blocker, blocked := obs.Blocker()
	if !blocked || f.point == nil || f.point.Kind != finding.Crash || blocker.Kind == finding.Crash || obs.Obstacle != "" {
		return false
	}
	errs := func(s *sighting) bool {
		return slices.ContainsFunc(obs.Findings, func(e finding.Finding) bool {
			ordinary := e.Kind == finding.Error && e.Class == "" && e.Address != "" && !e.Setup
			return ordinary && finding.SameResource(s.Finding, e)
		})
	}
	open := func(s *sighting) bool { return !errs(s) && !slices.Contains(obs.Reached, s.block) }
	return slices.ContainsFunc(f.sightings, errs) && !slices.ContainsFunc(f.sightings, open)
}

// failsElsewhere reports whether the failure is an error that had its chance to show, in a trial that errors on other
// resources stopped at the same point. The core goes on with whatever does not depend on those.
func (f *Failure) failsElsewhere(t *trial.Trial) bool {
	obs := &t.Observation
	if f.point == nil || f.point.Kind != finding.Error || obs.Obstacle != "" || obs.Completed != f.point.Step || obs.Planned != f.point.Applying {
		return false
	}
	isError := func(e *finding.Finding) bool { return e.Kind == finding.Error }
	stopsAll := func(e *finding.Finding) bool {
		return e.Kind == finding.Crash || isError(e) && e.Class != "" && e.Class != finding.Unsupported
	}
	hidden := func(s *sighting) bool {
		_, reached := slices.BinarySearch(obs.Reached, s.block)
		return !reached && slices.ContainsFunc(t.BesideChanges(), func(e *finding.Finding) bool { return isError(e) && !s.cameWith(e) }) ||
			slices.ContainsFunc(t.About(s.Finding), func(e *finding.Finding) bool { return isError(e) && finding.SameResource(s.Finding, *e) })
	}
	return len(f.sightings) > 0 && !slices.ContainsFunc(f.sightings, hidden) &&
		slices.ContainsFunc(t.BesideChanges(), isError) && !slices.ContainsFunc(t.BesideChanges(), stopsAll)
}
