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
)

// Forward is what it takes for the module to keep the releases that are to blame.
type Forward struct {
	// Kept are the axes that the remedy does not pin.
	Kept []trial.Axis `json:"kept,omitempty"`
	// Edits are those of the remedy, and Updates what a plan after them changes in place because of the releases alone.
	Edits   []mend.Edit       `json:"edits,omitempty"`
	Updates []finding.Finding `json:"updates,omitempty"`
	// Unmended is what keeps the other releases out. Pending are the edits that those call for too, which no trial has proved.
	Unmended []Unmended  `json:"unmended,omitempty"`
	Pending  []mend.Edit `json:"pending,omitempty"`
	Notes    []string    `json:"notes,omitempty"`
}

// Unmended is a failure with a release that no edit has done away with.
type Unmended struct {
	Axis    trial.Axis      `json:"axis,omitzero"`
	Release release.Version `json:"release"`
	Finding finding.Finding `json:"finding"`
	// Source is where it lies, and Why what stood in the way of an edit. Either may not be known.
	Source *finding.Source `json:"source,omitempty"`
	Why    string          `json:"why,omitempty"`
	Notes  []trial.Note    `json:"notes,omitempty"`
}

// Draft is a patch that is yet to be proved.
type Draft struct {
	Plain trial.Plain
	// Before turns a place in the patched files into that in the user's.
	Before func(finding.Source) finding.Source
}

// aim is how far an axis that is to blame is to go.
type aim struct {
	axis trial.Axis
	// old is the point that the module was written for, and back the one to pin if no edit helps.
	old, back release.Version
	// points are those that edits may make work, the newest first. The first is the one being tried.
	points []release.Version
	// lowered is set once the newest of all has been given up.
	lowered  bool
	culprits []Culprit
	// along are the other axes that the failure takes.
	along []Cure
}

// forwarder is the planner that looks for the edits with which the releases that are to blame can stay.
type forwarder struct {
	*Session
	Forward
	aims []*aim
	// old are the releases that the module worked with, and planned is their trial.
	old     trial.Selection
	planned *trial.Trial
	// unprovable says why trials can find edits and not prove them, if that is so.
	unprovable string
	// budget is how many more trials may be run.
	budget int
}

// goForward gives an answer a remedy with edits. What none mends is pinned.
func (s *Session) goForward(answer *Answer) (err error) {
	f := &forwarder{Session: s, budget: maxMending}
	answer.Forward = &f.Forward
	if answer.Remedy, err = f.keep(answer); err == nil && answer.Remedy == nil {
		answer.Remedy, err = s.remedy(answer.Searches)
		if err == nil {
			answer.Remedy, err = f.withDeprecations(answer.Remedy)
		}
	}
	isMade := func(e mend.Edit) bool { return slices.ContainsFunc(f.Edits, e.Same) }
	f.Pending = slices.DeleteFunc(f.Pending, isMade)
	return err
}

// keep gives up one axis's newest point after another, until a trial proves the edits. It is nil if none does.
func (f *forwarder) keep(answer *Answer) (*Remedy, error) {
	f.takeAim(answer)
	if !f.isAhead() {
		return nil, nil
	}
	if err := f.planOld(answer.Searches[0].Held.Commit); err != nil {
		return nil, err
	}
	for f.isAhead() {
		r, err := f.aimedAt()
		if err != nil {
			return nil, err
		}
		a, err := f.mendWithModules(r)
		if err != nil {
			return nil, err
		}
		if a.proved() && len(a.Edits) == 0 && len(a.Cures) == len(r.Cures) {
			a.why = "a plain plan does not show the failure"
		}
		if a, err = f.accept(a); err != nil || a.proved() {
			return &a.Remedy, err
		}
		f.giveUp(a)
	}
	return nil, nil
}

func (f *forwarder) isAhead() bool {
	return slices.ContainsFunc(f.aims, func(a *aim) bool { return len(a.points) > 0 })
}

// takeAim has an aim for each axis that is to blame, or none if one of them has no release from before its failure.
func (f *forwarder) takeAim(answer *Answer) {
	var aims []*aim
	for _, found := range answer.Searches {
		if len(found.Boundaries) == 0 || found.Axis.Own() {
			continue
		}
		if found.PinBack() == "" {
			return
		}
		i := slices.IndexFunc(aims, func(a *aim) bool { return a.axis.Equal(found.Axis) })
		if i < 0 {
			i, aims = len(aims), append(aims, f.aimOf(found, answer.Compared))
		}
		a := aims[i]
		a.culprits = append(a.culprits, slices.DeleteFunc(slices.Clone(found.Blamed()), func(c Culprit) bool { return c.firstBad() == "" })...)
		a.back = slices.MinFunc([]release.Version{a.back, found.PinBack()}, release.Version.Compare)
	}
	f.aims = aims
	for _, a := range aims {
		f.findPoints(a)
	}
}

func (c Culprit) firstBad() release.Version {
	b, _ := Regression(c.Boundaries)
	return b.After
}

// aimOf aims at the release in doubt: the one that init -upgrade gives, else the one given as bad, else the present one,
// else the newest that was seen to fail.
func (f *forwarder) aimOf(found Search, compared *Compared) *aim {
	j := f.Job
	a := &aim{axis: found.Axis, back: found.PinBack()}
	var newest release.Version
	for i, v := range found.Candidates {
		if found.Verdicts[i] == judge.Bad {
			newest = v
		}
	}
	switch now := f.present(a.axis); {
	case compared != nil && compared.Upgraded:
		newest = a.axis.Point(j.Upgraded())
	case j.Axis.Equal(a.axis) && j.Range.Bad != "":
		newest = j.Range.Bad
	case slices.Index(found.Candidates, now) > slices.Index(found.Candidates, a.back):
		newest = now
	}
	a.points = slices.DeleteFunc([]release.Version{newest}, func(v release.Version) bool { return v == "" })
	for _, partner := range found.Partners {
		if at := partner.Point(found.Held); !partner.Own() && at != f.present(partner) {
			a.along = append(a.along, Cure{Axis: partner, To: at, Partner: true})
		}
	}
	return a
}

// present is the point that the user's files give an axis now. It is empty if that is not known.
func (f *forwarder) present(axis trial.Axis) release.Version {
	return cmp.Or(f.Job.Lock.Of(axis.Lead()), axis.Point(f.Job.Base))
}

// findPoints adds the last release before each later culprit, and keeps below any culprit that a plan does not show.
func (f *forwarder) findPoints(a *aim) {
	a.old = a.back
	if now := f.present(a.axis); now != "" && now.Compare(a.back) < 0 {
		a.old = now
	}
	for _, c := range a.culprits {
		if b, _ := Regression(c.Boundaries); len(a.points) > 0 && b.Before.Compare(a.back) > 0 && b.Before.Compare(a.points[0]) < 0 {
			a.points = append(a.points, b.Before)
		}
	}
	slices.SortFunc(a.points, func(v, w release.Version) int { return w.Compare(v) })
	a.points = slices.Compact(a.points)
	for _, c := range a.culprits {
		if shown := c.Failure.Finding; !f.showsInPlan(shown) {
			a.points = slices.DeleteFunc(a.points, func(v release.Version) bool { return v.Compare(c.firstBad()) >= 0 })
			a.lowered = true
			f.addUnmended(a, c.firstBad(), shown, mend.Place{Source: shown.Source, Fixed: "a plan does not show it, so none can prove an edit"})
		}
	}
}

// showsInPlan reports whether a failure of the scenario is one that a plain trial can have.
func (f *forwarder) showsInPlan(shown finding.Finding) bool {
	switch shown.Kind {
	case finding.Exec, finding.Timeout:
		return false
	case finding.Change:
		return shown.Basis == "" || f.Job.Present.InTrials || f.Job.StateFrom != ""
	case finding.Output:
		return !f.Job.Trial(f.Job.Base).Creates()
	}
	return shown.Test == "" && !shown.Applying && (shown.Step == 0 || shown.Validating || judge.Unfit(shown))
}

// aimedAt is the remedy, without edits, that has each axis at the point that is being tried, or else pinned.
func (f *forwarder) aimedAt() (Remedy, error) {
	var cures []Cure
	for _, a := range f.aims {
		if len(a.points) == 0 {
			cures = append(cures, Cure{Axis: a.axis, To: a.back})
			continue
		}
		// A release short of the newest must be held there.
		cures = append(cures, Cure{Axis: a.axis, To: a.points[0], Fixed: !a.lowered})
	}
	for _, a := range f.aims {
		for _, partner := range a.along {
			if len(a.points) > 0 && !slices.ContainsFunc(cures, func(c Cure) bool { return c.Axis.Equal(partner.Axis) }) {
				cures = append(cures, partner)
			}
		}
	}
	r, err := f.withPartners(cures)
	r.Cures = slices.DeleteFunc(r.Cures, func(c Cure) bool { return c.Fixed && c.To == f.present(c.Axis) })
	return r, err
}

// accept leaves out the edits that a proved attempt does not need, and makes it the answer if its patch may be given.
func (f *forwarder) accept(a attempt) (_ attempt, err error) {
	a.why = cmp.Or(a.why, f.unprovable)
	if !a.proved() {
		return a, nil
	}
	if a, err = f.prune(a); err != nil {
		return a, err
	}
	if f.Job.Present.OutOfReach() && len(a.Cures) > 0 {
		a.why = fmt.Sprintf("the releases were not tried against the module's present state (%s)", f.Job.Present.Where)
	} else if _, refusal := f.Files.Patch(a.Remedy); refusal != nil {
		a.why = refusal.Error()
	}
	if !a.proved() {
		return a, nil
	}
	f.Edits = a.Edits
	for _, one := range f.aims {
		if len(one.points) > 0 && !one.lowered {
			f.Kept = append(f.Kept, one.axis)
		}
	}
	for _, d := range a.left {
		if d.Kind == finding.Change {
			f.Updates = append(f.Updates, d.Finding)
		}
	}
	if j := f.Job; j.StateFrom == "" && j.Present.File == "" && len(a.Edits) > 0 {
		f.Notes = append(f.Notes, "the edits were proved by a plan from empty state, which cannot show what they do to existing objects")
	}
	return a, nil
}

// giveUp takes the axis that is most likely behind what an attempt has left to its next point.
func (f *forwarder) giveUp(a attempt) {
	left := slices.DeleteFunc(slices.Clone(a.left), func(d mend.Difference) bool { return d.Tolerable })
	ahead := slices.DeleteFunc(slices.Clone(f.aims), func(one *aim) bool { return len(one.points) == 0 })
	behind := func(shown finding.Finding) *aim {
		isItsOwn := func(one *aim) bool { return one.blames(shown) }
		covers := func(one *aim) bool { return one.axis.Covers(shown) }
		for _, fits := range []func(*aim) bool{isItsOwn, covers} {
			if i := slices.IndexFunc(ahead, fits); i >= 0 {
				return ahead[i]
			}
		}
		return nil
	}
	blamed := ahead[len(ahead)-1]
	for _, d := range slices.Backward(left) {
		blamed = cmp.Or(behind(d.Finding), blamed)
	}
	for _, d := range left {
		if cmp.Or(behind(d.Finding), blamed) == blamed {
			place := a.mender.Place(d.Finding)
			place.Fixed = cmp.Or(a.noRelease[place.Call], place.Fixed)
			f.addUnmended(blamed, blamed.points[0], d.Finding, place)
		}
	}
	if a.why != "" && len(left) == 0 {
		shown := blamed.culprits[0].Failure.Finding
		f.addUnmended(blamed, blamed.points[0], shown, mend.Place{Source: shown.Source, Fixed: a.why})
	} else if a.why != "" {
		f.Notes = append(f.Notes, fmt.Sprintf("the search for the edits that %s needs ended early, since %s", f.Job.Label(blamed.axis, blamed.points[0]), a.why))
	}
	for _, e := range a.Edits {
		if !slices.ContainsFunc(f.Pending, e.Same) {
			f.Pending = append(f.Pending, e)
		}
	}
	blamed.points, blamed.lowered = blamed.points[1:], true
}

// blames reports whether a finding is one of the axis's failures, on whichever resource.
func (a *aim) blames(shown finding.Finding) bool {
	return slices.ContainsFunc(a.culprits, func(c Culprit) bool { return resembles(c.Failure.Sample(), shown) })
}

func (f *forwarder) addUnmended(a *aim, at release.Version, shown finding.Finding, place mend.Place) {
	if shown.Action == finding.Create || shown.Action == finding.Delete {
		shown.Attributes = nil
	}
	isListed := func(u Unmended) bool {
		return finding.Same(u.Finding, shown) && u.Finding.Address == shown.Address && u.Finding.Text() == shown.Text()
	}
	if len(f.Unmended) == maxUnmended || slices.ContainsFunc(f.Unmended, isListed) {
		return
	}
	u := Unmended{Axis: a.axis, Release: at, Finding: shown, Source: place.Source, Why: place.Fixed}
	if f.Upstream != nil {
		u.Notes = f.Upstream.Notes(a.axis, a.back, at, shown)
	}
	f.Unmended = append(f.Unmended, u)
}

// maxUnmended keeps one cause that shows on thousands of objects from burying the others.
const maxUnmended = 200

// withDeprecations adds to a remedy, or with nil to the present, the edits that mend its deprecation warnings.
func (f *forwarder) withDeprecations(pins *Remedy) (*Remedy, error) {
	r := *cmp.Or(pins, &Remedy{Releases: f.Job.Base})
	t := f.wholeTrial(r.Releases)
	if r.Why != "" || t == nil || t.Observation.Stopped || !slices.ContainsFunc(t.Observation.Findings, mend.IsDeprecation) {
		return pins, nil
	}
	f.aims, f.old, f.budget = nil, r.Releases, max(f.budget, maxDeprecations)
	if err := f.plan(); err != nil || f.unprovable != "" {
		return pins, err
	}
	a, err := f.mend(r)
	if err != nil || !a.proved() || !slices.ContainsFunc(a.Edits, func(e mend.Edit) bool { return e.Deprecation }) {
		return pins, err
	}
	if a, err = f.accept(a); err != nil || a.proved() {
		return &a.Remedy, err
	}
	f.Notes = append(f.Notes, "the edits for deprecation warnings are left out, since "+a.why)
	if pins != nil {
		// The patch that was made last is the one that is given.
		_, _ = f.Files.Patch(*pins)
	}
	return pins, nil
}
