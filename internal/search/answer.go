package search

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Answer is all that a command found out. Its findings may still hold what another release marks sensitive.
// It travels from a fleet as JSON, which the server keeps, so a field's name never changes.
type Answer struct {
	// Searches has one entry for each axis with a culprit, or in a routine job for each failure with one. If there is no
	// culprit, it has the search that came nearest, if there was any.
	Searches []Search `json:"searches"`
	// Compared is nil unless the present was one of the two selections.
	Compared *Compared `json:"compared,omitempty"`
	Path     *Path     `json:"path,omitempty"`
	// Remedy is set if the job asks for a patch, and a release is to blame.
	Remedy *Remedy `json:"remedy,omitempty"`
	// Forward is set if the job asks for edits.
	Forward *Forward `json:"forward,omitempty"`
	// Notes say what no one search does.
	Notes []string `json:"notes,omitempty"`
	// Ran counts the finished trials, those that no search lists included.
	Ran int `json:"ran,omitempty"`
	// Sensitive is what the releases that the answer rests on mark.
	Sensitive trial.Marks `json:"sensitive,omitempty"`
	// Secrets are the parts of its texts, and of an error that comes with it, that only later turned out to be secret.
	Secrets []string `json:"secrets,omitempty"`
}

// UnmarshalJSON also reads the answers that a fleet's server keeps from protocol 3 and before, where the comparison of a
// check has other names.
func (a *Answer) UnmarshalJSON(text []byte) error {
	type plain Answer
	stored := struct {
		*plain
		Check *struct {
			Compared
			Baseline Search `json:"baseline"`
		} `json:"check"`
	}{plain: (*plain)(a)}
	err := json.Unmarshal(text, &stored)
	if check := stored.Check; check != nil {
		check.Now, a.Compared = check.Baseline, &check.Compared
	}
	return err
}

// Outcome is how a search ended.
type Outcome string

// The outcomes.
const (
	Found         Outcome = "found"
	Ambiguous     Outcome = "ambiguous"
	AlwaysBad     Outcome = "always_bad"
	NotReproduced Outcome = "not_reproduced"
	Inconclusive  Outcome = "inconclusive"
)

// Search is the answer for one failure along one axis.
type Search struct {
	Axis trial.Axis `json:"subject,omitzero"`
	// Apart are the selections that were tried in which constraints had another axis elsewhere than Held does. See [Search.At].
	Apart []trial.Selection `json:"apart,omitempty"`
	// Held has every other axis where the trials had it, and if they differ, where that of the first bad point did.
	Held       trial.Selection   `json:"held"`
	Candidates []release.Version `json:"candidates"`
	// Verdicts has one for each candidate.
	Verdicts []judge.Verdict `json:"verdicts"`
	Trials   []Judged        `json:"trials"`

	Outcome Outcome `json:"outcome"`
	Why     string  `json:"why,omitempty"`
	// Guessed is set when the boundary is one that was confirmed and explained elsewhere.
	Guessed bool `json:"guessed,omitempty"`
	// Halted is set when the search gave up because of trouble around it, so that it is worth resuming.
	Halted     bool       `json:"halted,omitempty"`
	Boundaries []Boundary `json:"boundaries,omitempty"`
	// Failure is the one that the verdicts are about, as the release at a boundary shows it.
	Failure *Group  `json:"failure,omitempty"`
	Others  []Group `json:"others,omitempty"`
	// Culprits has each failure with its own boundaries, if the search told several apart.
	Culprits []Culprit `json:"culprits,omitempty"`
	// LastSound is the release to pin, if an older failure spoils the last one that lacks this.
	LastSound release.Version `json:"last_sound,omitempty"`
	// Floor is set for the search of a false lower bound.
	Floor *Floor `json:"floor,omitempty"`
	// NotedFix is a later release whose notes name a fix, and which was seen to lack the failure.
	NotedFix release.Version `json:"noted_fix,omitempty"`
	// Doubts are about the releases to advise that were not seen to read the module's present state.
	Doubts []Doubt `json:"doubts,omitempty"`
	// Pins say what else those releases take.
	Pins []Pin `json:"pins,omitempty"`
	// Builds are the trials of a provider's commits.
	Builds []Judged `json:"builds,omitempty"`
	// Together are the providers that must also have moved for the failure to show.
	Together []release.Provider `json:"together,omitempty"`
	// Partners are the axes that must, those of the providers included.
	Partners []trial.Axis `json:"partners,omitempty"`
	// Effects are what else the first boundary means for the module.
	Effects Effects `json:"effects,omitzero"`
	// Extra is the trial that explains the failure, if one was run. Its verdict is bad if the failure showed in it.
	Extra *Judged `json:"extra,omitempty"`

	// Untried counts the candidates beyond the untestable ones that an always_bad leaves open.
	Untried int `json:"untried,omitempty"`
	// Notes say what else the answer leaves open.
	Notes []string `json:"notes,omitempty"`
	// Confidence and Rate are a flaky search's.
	Confidence float64 `json:"confidence,omitempty"`
	Rate       float64 `json:"rate,omitempty"`
}

// Decided reports whether a trial of the table is one of the search's, and was good or bad.
func (s Search) Decided(t *trial.Trial) bool {
	return slices.ContainsFunc(s.Trials, func(j Judged) bool { return j.Number == t.Row+1 && j.Verdict != judge.Untestable })
}

// Blamed lists the search's culprits, also if it has only the one that its own fields describe.
func (s Search) Blamed() []Culprit {
	if len(s.Culprits) > 0 || len(s.Boundaries) == 0 {
		return s.Culprits
	}
	return []Culprit{{Boundaries: s.Boundaries, Failure: *s.Failure, Verdicts: s.Verdicts, Effects: s.Effects}}
}

// untried is a space's range before any trial.
func untried(space *job.Space) Search {
	candidates := space.Range.Candidates
	return Search{Axis: space.Axis, Held: space.Base, Candidates: candidates, Verdicts: make([]judge.Verdict, len(candidates))}
}

// Boundary is where the verdict changes.
type Boundary struct {
	Kind          job.Side
	Before, After release.Version
	Untested      []release.Version
	// Calls are the API calls in which the two sides differ. BeforeLog and AfterLog name their debug logs, if any are kept.
	Calls               []finding.CallDifference `json:",omitempty"`
	BeforeLog, AfterLog finding.LogID            `json:"-"`
	// Inside is nil unless a repository was asked.
	Inside *Inside `json:",omitempty"`
}

// Regression returns the first of some boundaries that is one.
func Regression(boundaries []Boundary) (Boundary, bool) {
	i := slices.IndexFunc(boundaries, func(b Boundary) bool { return b.Kind == job.Regression })
	if i < 0 {
		return Boundary{}, false
	}
	return boundaries[i], true
}

// Culprit is a failure with the releases between which it starts or ends.
type Culprit struct {
	Boundaries []Boundary `json:"boundaries"`
	Failure    Group      `json:"failure"`
	// Verdicts are those of the search's candidates on this failure.
	Verdicts []judge.Verdict `json:"verdicts"`
	Effects  Effects         `json:"effects,omitzero"`
}

// Group is a failure and the releases that it was seen in.
type Group struct {
	// Finding is whole, as At showed it. Focus is the part of it that was learnt, if one was.
	Finding  finding.Finding   `json:"finding"`
	Focus    *finding.Finding  `json:"focus,omitempty"`
	At       release.Version   `json:"at"`
	Versions []release.Version `json:"versions"`
	// SetAside is set for what the bad end shows too, and was not taken for the failure.
	SetAside bool `json:"set_aside,omitempty"`
}

// Sample is the finding by which the failure is known again.
func (g Group) Sample() finding.Finding { return *cmp.Or(g.Focus, &g.Finding) }

// Summary is the failure in a line.
func (g Group) Summary() string {
	if g.Focus != nil && len(g.Focus.Attributes) == 1 {
		return g.Focus.Line()
	}
	return g.Finding.Line()
}

// Judged is a trial with its verdict on the final failure.
type Judged struct {
	Version release.Version `json:"version"`
	// Steps is how many steps it was asked to run.
	Steps       int                 `json:"steps"`
	Purpose     trial.Purpose       `json:"purpose"`
	Verdict     judge.Verdict       `json:"verdict"`
	Reason      string              `json:"reason,omitempty"`
	Observation finding.Observation `json:"observation"`
	// Targets are the resources that it was limited to, by the user or by a focus.
	Targets []trial.Address `json:"targets,omitempty"`
	// Number is its place in the table, from 1. One trial may be judged in several searches.
	Number int `json:"number,omitempty"`
}

func judged(f *judge.Failure, t *trial.Trial, v release.Version) Judged {
	f.Study(t)
	j := Judged{Version: v, Steps: len(t.Request.Steps), Purpose: t.Purpose, Verdict: f.Verdict(t).Public(), Reason: f.Reason(t), Observation: t.Observation, Number: t.Row + 1}
	// A boundary has all that an answer needs of them.
	j.Observation.Calls = nil
	for _, step := range t.Request.Steps {
		for _, target := range step.Target {
			j.Targets = append(j.Targets, trial.Address(target))
		}
	}
	j.Targets = slices.Compact(slices.Sorted(slices.Values(j.Targets)))
	return j
}
