package bisect

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// SharedCulprit is one subject and boundary of a whole check, with all the modules that it breaks.
type SharedCulprit struct {
	// Subject, Source, Boundaries and Summary are those of the case that says most, [SharedCulprit.Lead].
	Subject    string     `json:"subject"`
	Source     string     `json:"source,omitempty"`
	Boundaries []Boundary `json:"boundaries"`
	Summary    string     `json:"summary"`
	// Modules are named as in the history. NewIn are those of them in which the history did not know it.
	Modules []string `json:"modules"`
	NewIn   []string `json:"new_in,omitempty"`
	// Cases are in the order of the results. A module that calls the same source twice may have two.
	Cases []Case `json:"-"`
}

// Case is a culprit as one module's trials show it.
type Case struct {
	// Root is the module's whole result.
	Root *Result
	// Regressor has only this culprit.
	Regressor
}

// Lead is the case that says most: a new one if there is any, and of those the one with the most trials.
// A module that only confirmed another's boundary has few, and less of an explanation.
func (c SharedCulprit) Lead() Case {
	return slices.MaxFunc(c.Cases, func(a, b Case) int {
		return cmp.Or(trueLast(a.KnownSince == "", b.KnownSince == ""), len(a.Trials)-len(b.Trials))
	})
}

func trueLast(a, b bool) int {
	rank := map[bool]int{true: 1}
	return rank[a] - rank[b]
}

// GroupByCulprit gathers the regressions of a check's results by subject and boundary, whatever their failures are.
// A remote module is known by its source. New culprits come first, and then those that break the most modules.
func GroupByCulprit(results []*Result) []SharedCulprit {
	type identity struct {
		origin        string
		kind          Side
		before, after release.Version
	}
	all, index := []SharedCulprit{}, map[identity]int{}
	for _, r := range results {
		for _, c := range casesOf(r) {
			b := c.Boundaries[0]
			id := identity{cmp.Or(c.source(), c.Subject), b.Kind, b.Before, b.After}
			if _, seen := index[id]; !seen {
				index[id], all = len(all), append(all, SharedCulprit{})
			}
			all[index[id]].add(c)
		}
	}
	for i := range all {
		c, lead := &all[i], all[i].Lead()
		c.Subject, c.Source, c.Boundaries, c.Summary = lead.Subject, lead.source(), lead.Boundaries, lead.Failure.Summary
		c.Modules, c.NewIn = slices.Compact(c.Modules), slices.Compact(c.NewIn)
	}
	slices.SortStableFunc(all, func(a, b SharedCulprit) int {
		return cmp.Or(trueLast(len(b.NewIn) > 0, len(a.NewIn) > 0), len(b.Modules)-len(a.Modules))
	})
	return all
}

func (c *SharedCulprit) add(one Case) {
	name := historyKey(one.Root.Module, one.Root.Environment)
	c.Cases, c.Modules = append(c.Cases, one), append(c.Modules, name)
	if one.KnownSince == "" {
		c.NewIn = append(c.NewIn, name)
	}
}

func (c Case) source() string {
	if len(c.Culprits) == 0 {
		return ""
	}
	return c.Culprits[0].Source
}

// casesOf has a case for each culprit, of which one search may have found several. The search's advice stays with the gravest.
func casesOf(r *Result) (all []Case) {
	if r.Check == nil {
		return nil
	}
	for _, x := range r.Check.Regressions {
		if len(x.Culprits) < 2 {
			all = append(all, Case{r, x})
			continue
		}
		for i, blame := range x.Culprits {
			alone := *x.Result
			alone.Culprits, alone.Boundaries, alone.Failure, alone.Releases = []Blame{blame}, blame.Boundaries, &blame.Failure, blame.Releases
			if i > 0 {
				alone.Advice, alone.OtherFailures, alone.Configuration = nil, nil, ""
			}
			all = append(all, Case{r, Regressor{KnownSince: x.KnownSince, Together: x.Together, Result: &alone}})
		}
	}
	return all
}
