package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Remedy is the present with each release that is to blame replaced by one that is not.
type Remedy struct {
	// Releases were tried together, and work. Why says why there are no such releases, if there are none.
	Releases trial.Selection `json:"releases"`
	Cures    []Cure          `json:"cures,omitempty"`
	Why      string          `json:"why,omitempty"`
	// Raises is set if the cures are lower bounds. Init then gives the releases that it gave before, and not these.
	Raises bool `json:"raises,omitempty"`
	// Edits are those that the user's files need to work with the releases.
	Edits []mend.Edit `json:"-"`
}

// Cure is where a remedy has one axis.
type Cure struct {
	Axis trial.Axis      `json:"axis,omitzero"`
	To   release.Version `json:"to"`
	// Fixed is set for a release that mends the failure, and unset for one from before it.
	Fixed bool `json:"fixed,omitempty"`
	// Partner is set for an axis that is not to blame, and moves because one that is does not work without that.
	Partner bool `json:"partner,omitempty"`
	// NeededBy is the address that fails below a floor, if that is known.
	NeededBy string `json:"needed_by,omitempty"`
}

// Files are the user's own, which only the machine that began a run has.
type Files interface {
	// Patch makes the patch that gives a remedy, and returns the trial of it. An error says why there can be none.
	Patch(Remedy) (trial.Plain, error)
	// Objections says what would have init refuse a remedy, if only the places of its cures were changed.
	Objections(Remedy) Objections
	// Draft makes a remedy's patch for a trial, whoever else may read its files. An error says why there can be none.
	Draft(Remedy) (Draft, error)
	// Evidence reads the module with two selections. It leaves out what only trials can tell.
	Evidence(old, now trial.Selection) (mend.Evidence, error)
	// Releases lists the versions of a remote module, the oldest first.
	Releases(trial.Axis) []release.Version
}

// Objections are the constraints that keep a remedy out.
type Objections struct {
	// Own are the user's further constraints on the first cure's axis.
	Own []finding.Source `json:"own,omitempty"`
	// Remote says what a remote module requires, and the remedy does not meet.
	Remote string `json:"remote,omitempty"`
}

// remedy prefers the releases that fix the failures to those from before them. It is nil if no release is to blame.
func (s *Session) remedy(searches []Search) (*Remedy, error) {
	blamed := slices.DeleteFunc(slices.Clone(searches), func(found Search) bool {
		return len(found.Boundaries) == 0 || found.Axis.Own() || found.BlamesBuild(s.Job.Local)
	})
	if len(blamed) == 0 {
		return nil, nil
	}
	if blamed[0].Floor != nil {
		return s.raiseBounds(blamed)
	}
	var last Remedy
	why := "the only release without the failure is a local build"
	for _, preferFix := range []bool{true, false} {
		cures, complete := s.cures(blamed, preferFix)
		if !complete {
			continue
		}
		r, err := s.withPartners(cures)
		if err == nil {
			why, err = s.tryRemedy(r, blamed)
		}
		if err != nil || why == "" {
			return &r, err
		}
		last = r
	}
	wider, err := s.remedyWithMorePartners(last, blamed)
	return cmp.Or(wider, &Remedy{Why: why}), err
}

// withPartners is the present with some cures, and with whatever must move along.
func (s *Session) withPartners(cures []Cure) (Remedy, error) {
	cured, axes := s.Job.Base, []trial.Axis{}
	for _, c := range cures {
		cured, axes = c.Axis.Move(cured, c.To), append(axes, c.Axis)
	}
	whole, err := s.complete(cured, axes...)
	for _, m := range between(s.Job.Room, cured, whole) {
		cures = append(cures, Cure{Axis: m.Axis, To: m.To(), Partner: true})
	}
	return Remedy{Releases: whole, Cures: cures}, err
}

// with is the remedy with an axis that is not to blame at another release.
func (r Remedy) with(axis trial.Axis, v release.Version) Remedy {
	others := slices.DeleteFunc(slices.Clone(r.Cures), func(c Cure) bool { return c.Axis.Equal(axis) })
	return Remedy{Releases: axis.Move(r.Releases, v), Cures: append(others, Cure{Axis: axis, To: v, Partner: true})}
}

func (r Remedy) label(core release.Core) string {
	var names []string
	for _, c := range r.Cures {
		names = append(names, c.Axis.Label(core, c.To))
	}
	return strings.Join(names, " + ")
}

// tryRemedy says why a remedy will not do. It is empty if it will.
func (s *Session) tryRemedy(r Remedy, blamed []Search) (string, error) {
	label := r.label(s.Job.Scenario.Core)
	t, err := s.one(s.taskAt(r.Releases, trial.Verify, label))
	if err != nil {
		return "", err
	}
	if why := s.spoils(t, blamed); why != "" {
		return fmt.Sprintf("the module does not work with %s and all else as it is now: %s", label, why), nil
	}
	onlyProviders := !slices.ContainsFunc(r.Cures, func(c Cure) bool { return c.Axis.Kind != trial.Provider })
	doubt, _, err := s.planPresentState(r.Releases, label, onlyProviders)
	switch {
	case err != nil:
		return "", err
	case doubt == nil:
		return s.tryPatch(r, t)
	case doubt.Why == "":
		return fmt.Sprintf("%s was not tried against the module's present state (%s), and may be unable to read it", label, s.Job.Present.Where), nil
	}
	return fmt.Sprintf("a plan with %s stops against the module's present state (%s): %s", label, s.Job.Present.Where, doubt.Why), nil
}

// tryPatch runs the plain trial of a remedy's patch, and says what is wrong with it. Sound is the remedy's own trial.
func (s *Session) tryPatch(r Remedy, sound *trial.Trial) (string, error) {
	if s.Files == nil {
		return "", nil
	}
	plain, refusal := s.Files.Patch(r)
	if refusal != nil {
		return refusal.Error(), nil //nolint:nilerr // The search has its answer all the same.
	}
	if r.Raises {
		plain = s.Job.Installing(r.Releases, plain)
	}
	label := r.label(s.Job.Scenario.Core)
	t, err := s.one(task{wish: newWish(s.plainRequest(r.Releases, plain), plain.Variant(), trial.Verify, "the patch for "+label)})
	if err != nil {
		return "", err
	}
	if why := s.differs(t, sound, r.Cures); why != "" {
		return fmt.Sprintf("a plain init and plan do not work after the patch for %s: %s", label, why), nil
	}
	return "", nil
}

// differs says how the plain trial of a patch falls short of the trial of its remedy, if it does.
func (s *Session) differs(plain, sound *trial.Trial, cures []Cure) string {
	obs := plain.Observation
	if obs.Stopped {
		return stoppedBy(obs)
	}
	for _, c := range cures {
		if other := s.installedInPlaceOf(plain, c.Axis, c.To); other != "" {
			return "init installs " + other
		}
	}
	// Changes can be compared only between whole plans against one state.
	for _, f := range obs.Findings {
		isKnown := func(known finding.Finding) bool { return finding.Same(known, f) }
		if s.readPresent(sound) && judge.Grave(f) && judge.Unwanted(f) && !slices.ContainsFunc(sound.Observation.Findings, isKnown) {
			return f.Line()
		}
	}
	return ""
}

func stoppedBy(obs finding.Observation) string {
	if f, ok := obs.Blocker(); ok {
		return f.Line()
	}
	return obs.Obstacle
}

// cures has one cure for each axis. It reports false if an axis has none.
func (s *Session) cures(blamed []Search, preferFix bool) (cures []Cure, complete bool) {
	for _, found := range blamed {
		c := Cure{Axis: found.Axis, To: s.fixOf(found), Fixed: true}
		if back := found.PinBack(); back != "" && (c.To == "" || !preferFix) {
			c.To, c.Fixed = back, false
		}
		if c.To == "" {
			return nil, false
		}
		// Of two failures on one axis, the earlier has the say.
		i := slices.IndexFunc(cures, func(other Cure) bool { return other.Axis.Equal(c.Axis) })
		if i < 0 {
			cures = append(cures, c)
		} else if c.To.Compare(cures[i].To) < 0 {
			cures[i] = c
		}
	}
	return cures, true
}

// fixOf is the first published release after the last bad one that was seen to be good. It may be empty.
func (s *Session) fixOf(found Search) (fix release.Version) {
	for i, v := range slices.Backward(found.Candidates) {
		switch {
		case v == s.Job.Local:
		case found.Verdicts[i] == judge.Bad:
			return fix
		case found.Verdicts[i] == judge.Good:
			fix = v
		}
	}
	return ""
}

// spoils says what is wrong with the trial of a remedy. It is empty if that shows nothing but drift and the user's own edits.
func (s *Session) spoils(t *trial.Trial, blamed []Search) string {
	q := s.Job.Question()
	if t.Observation.Stopped {
		return judged(q.Gravest(t), t, "").Reason
	}
	now := s.wholeTrial(s.Job.Base)
	q.Ignore = func(f finding.Finding) bool {
		isOwn := now != nil && (now.Shows(f) || now.Observation.Stopped && s.isOwnUpdate(f))
		return isOwn && !slices.ContainsFunc(blamed, func(found Search) bool { return found.blames(f) })
	}
	for _, found := range blamed {
		goodSide, badSide := found.Boundaries[0].Before, found.Boundaries[0].After
		if found.Boundaries[0].Kind == job.Fix {
			goodSide, badSide = badSide, goodSide
		}
		good, bad := s.wholeTrial(found.At(goodSide)), s.wholeTrial(found.At(badSide))
		if good != nil {
			if verdict, failure := q.Compare(good, t, false); verdict == judge.Bad {
				return failure.In(t).Line()
			}
		}
		// The last good release may have a grave failure of its own.
		for _, f := range t.Observation.Findings {
			if bad != nil && judge.Grave(f) && judge.Unwanted(f) && bad.Observation.Passed(f) && !bad.Shows(f) && !q.Ignore(f) {
				return f.Line()
			}
		}
	}
	return ""
}

// isOwnUpdate reports whether a finding is a change in place that today's files plan with the earlier releases too.
func (s *Session) isOwnUpdate(f finding.Finding) bool {
	thens := s.Job.Thens()
	if judge.Grave(f) || len(thens) == 0 {
		return false
	}
	t := s.wholeTrial(trial.Axis{Kind: trial.Git}.Move(thens[0].Selection, s.Job.Base.Commit))
	return t != nil && t.Shows(f)
}

// wholeTrial is a trial of the whole scenario that the table has already. It is nil if there is none.
func (s *Session) wholeTrial(at trial.Selection) *trial.Trial {
	t, _ := s.outcome(s.taskAt(at, "", "").wish)
	return t
}

// blames reports whether a finding is one of the search's failures.
func (s Search) blames(f finding.Finding) bool {
	return finding.Same(s.Failure.Sample(), f) || slices.ContainsFunc(s.Culprits, func(c Culprit) bool { return finding.Same(c.Failure.Sample(), f) })
}
