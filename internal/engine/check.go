package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Checked is what a check found beyond its searches.
type Checked struct {
	Locked release.Set `json:"locked"`
	Newest release.Set `json:"newest"`
	// Working is the newest set that was tried and works. It is nil if there is none.
	Working *release.Set `json:"working,omitempty"`
	// Baseline judges the locked set by itself.
	Baseline search.Result `json:"baseline"`
	// Broken is set when the module fails at its locked versions, and Unknown says why the check could not finish.
	Broken  bool       `json:"broken,omitempty"`
	Unknown string     `json:"unknown,omitempty"`
	Tried   []TriedSet `json:"tried"`
}

// TriedSet is a trial of several providers' releases together.
type TriedSet struct {
	Releases release.Set  `json:"releases"`
	Trial    search.Trial `json:"trial"`
}

type checker struct {
	*runner
	Checked
	known  map[string]finding.Observation
	vetted map[string]bool
}

// check compares the locked releases with the newest. While the newest set fails, it finds the provider to blame,
// bisects it, and holds it at its last good release.
func (r *runner) check() (Report, error) {
	c := &checker{runner: r, Checked: Checked{Locked: r.job.Base, Newest: r.job.Base}, known: map[string]finding.Observation{}, vetted: map[string]bool{}}
	for _, m := range r.job.Moves {
		c.Newest = c.Newest.With(m.Candidates[len(m.Candidates)-1], m.Providers...)
	}
	report := Report{Check: &c.Checked}
	first := []release.Set{c.Locked, c.Newest}
	if r.job.Slots == 1 {
		first = first[:1]
	}
	if err := c.try(first...); err != nil {
		return report, err
	}
	if c.judgeBaseline(); c.Broken || c.Unknown != "" {
		return report, nil
	}
	c.Working = &c.Locked
	for ceiling := c.Newest; ; {
		compared, err := c.compare(r.job.Search, ceiling)
		if err != nil {
			return report, err
		}
		switch compared.Outcome {
		case search.Found:
		case search.NotReproduced, search.AlwaysBad:
			c.Working = &ceiling
			return report, nil
		default:
			c.Unknown = fmt.Sprintf("%s cannot be tested: %s", c.label(ceiling), compared.Trials[1].Reason)
			return report, nil
		}
		cfg := r.job.Search
		cfg.Suspect = compared.Failure.Focus
		searched, err := c.pursue(cfg, ceiling)
		if err != nil {
			return report, err
		}
		if len(searched.Boundaries) == 0 {
			c.Unknown = fmt.Sprintf("%s fails (%s), but no release can be blamed: %s", c.label(ceiling), compared.Failure.Finding.Line(), searched.Why)
			return report, nil
		}
		report.Searches = append(report.Searches, searched)
		ceiling = ceiling.With(searched.Boundaries[0].Before, searched.Subject...)
	}
}

func (c *checker) judgeBaseline() {
	cfg := c.job.Search
	cfg.Bad = "locked"
	obs := c.known[c.Locked.String()]
	c.Baseline = search.Judge(cfg, obs)
	trial := c.Baseline.Trials[0]
	// Real state nearly always has some drift, which is no fault of the releases.
	drift := c.job.StateFrom != "" && !obs.Stopped && cfg.Failure.Kind == scenario.Auto
	switch {
	case trial.Verdict == search.Untestable:
		c.Unknown = "the locked versions cannot be tested: " + trial.Reason
	case trial.Verdict == search.Bad && drift:
		trial.Verdict = search.Good
	case trial.Verdict == search.Bad:
		c.Broken = true
	}
	trial.Purpose = Compare
	c.Tried = append(c.Tried, TriedSet{c.Locked, trial})
}

func (c *checker) label(set release.Set) string {
	var moved []string
	for _, m := range c.moved(set) {
		moved = append(moved, m.Providers[0].Type()+" "+string(set.Providers[m.Providers[0]]))
	}
	if len(moved) == 0 {
		return "locked"
	}
	return strings.Join(moved, " + ")
}

func (c *checker) moved(set release.Set) []job.Move {
	return slices.DeleteFunc(slices.Clone(c.job.Moves), func(m job.Move) bool { return set.Providers[m.Providers[0]] == m.Candidates[0] })
}

// only is the locked set with some providers moved to where ceiling has them.
func (c *checker) only(ceiling release.Set, moves ...job.Move) release.Set {
	set := c.Locked
	for _, m := range moves {
		set = set.With(ceiling.Providers[m.Providers[0]], m.Providers...)
	}
	return set
}

// try runs the sets that have not been run.
func (c *checker) try(sets ...release.Set) error {
	var tasks []task
	for _, set := range sets {
		if _, ok := c.known[set.String()]; !ok {
			c.known[set.String()] = finding.Observation{}
			tasks = append(tasks, task{c.job.Request(set), c.label(set), Compare})
		}
	}
	results, err := c.all(tasks...)
	for i, obs := range results {
		if c.known[tasks[i].request.Releases.String()] = obs; err == nil {
			err = pinnedFailure(tasks[i].request, obs)
		}
	}
	return err
}

// vet decides whether an error that reads like trouble in the environment is a set's own, as a search does at its bad
// end: it has outlasted the retries, the locked releases still work, and it shows once more.
func (c *checker) vet(set release.Set) error {
	trouble, found := c.known[set.String()].WithClass(finding.Environment)
	if !found || c.vetted[set.String()] {
		return nil
	}
	c.vetted[set.String()] = true
	control, err := c.all(task{c.job.Request(c.Locked), c.label(c.Locked), search.Control})
	if err != nil || control[0].Stopped {
		return err
	}
	again, err := c.all(task{c.job.Request(set), c.label(set), search.Confirm})
	if err != nil {
		return err
	}
	for i, f := range again[0].Findings {
		if f.Class == finding.Environment && finding.Same(trouble, f) {
			again[0].Findings[i].Class = ""
		}
	}
	c.known[set.String()] = again[0]
	return nil
}

// compare judges a set against the locked one.
func (c *checker) compare(cfg search.Config, set release.Set) (search.Result, error) {
	if err := c.try(set); err != nil {
		return search.Result{}, err
	}
	if err := c.vet(set); err != nil {
		return search.Result{}, err
	}
	result := search.Compare(cfg, c.known[c.Locked.String()], c.known[set.String()])
	if !slices.ContainsFunc(c.Tried, func(t TriedSet) bool { return t.Releases.String() == set.String() }) {
		trial := result.Trials[1]
		if trial.Purpose = Compare; result.Outcome == search.AlwaysBad {
			trial.Verdict, trial.Reason = search.Good, "nothing that the locked versions do not show"
		}
		c.Tried = append(c.Tried, TriedSet{set, trial})
	}
	return result, nil
}

// blame finds the fewest moved providers that make the failure show.
func (c *checker) blame(cfg search.Config, ceiling release.Set) ([]job.Move, error) {
	fails := func(moves ...job.Move) (bool, error) {
		result, err := c.compare(cfg, c.only(ceiling, moves...))
		return result.Outcome == search.Found, err
	}
	suspects := c.moved(ceiling)
	// The provider that the failure is about is the likeliest.
	if cfg.Suspect != nil {
		if i := slices.IndexFunc(suspects, func(m job.Move) bool { return slices.Contains(m.Providers, cfg.Suspect.Provider) }); i > 0 {
			suspects[0], suspects[i] = suspects[i], suspects[0]
		}
	}
	for _, m := range suspects {
		if alone, err := fails(m); alone || err != nil {
			return []job.Move{m}, err
		}
	}
	for i := len(suspects) - 1; i >= 0 && len(suspects) > 2; i-- {
		without := slices.Delete(slices.Clone(suspects), i, i+1)
		still, err := fails(without...)
		if err != nil {
			return nil, err
		}
		if still {
			suspects = without
		}
	}
	return suspects, nil
}

// pursue bisects the provider that is to blame, with any that it needs held where they fail together.
func (c *checker) pursue(cfg search.Config, ceiling release.Set) (Searched, error) {
	guilty, err := c.blame(cfg, ceiling)
	if err != nil {
		return Searched{}, err
	}
	culprit, context := guilty[0], c.only(ceiling, guilty[1:]...)
	at := func(v release.Version) release.Set {
		if v == culprit.Candidates[0] {
			return context
		}
		return context.With(v, culprit.Providers...)
	}
	cfg.Good, cfg.Bad = culprit.Candidates[0], ceiling.Providers[culprit.Providers[0]]
	cfg.Candidates = culprit.Candidates[:slices.Index(culprit.Candidates, cfg.Bad)+1]
	var restored []Record
	for _, v := range []release.Version{cfg.Bad, cfg.Good} {
		if obs, ok := c.known[at(v).String()]; ok {
			restored = append(restored, Record{search.Probe{Version: v, Steps: cfg.Steps, Purpose: search.End}, obs})
		}
	}
	searched, err := c.search(cfg, culprit.Providers, at, restored)
	for _, m := range guilty[1:] {
		searched.Together = append(searched.Together, m.Providers...)
	}
	for _, t := range searched.Trials {
		if _, ok := c.known[at(t.Version).String()]; !ok && t.Steps == cfg.Steps && !search.Troubled(t.Observation) {
			c.known[at(t.Version).String()] = t.Observation
		}
	}
	return searched, err
}
