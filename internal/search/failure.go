package search

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/scenario"
)

// criterion is one answer to "what is the failure?".
type criterion struct {
	fits func(finding.Finding) bool
	// sample is the finding that it was learnt from, if it was.
	sample *finding.Finding
	// tentative is set when the sample is a failure only if a good end lacks it.
	tentative bool
	// found holds, for each run judged so far, its first finding that fits.
	found []*finding.Finding
}

func (c *criterion) in(r *run) *finding.Finding { return c.found[r.seq] }

func (c *criterion) catchUp(runs []*run) {
	for _, r := range runs[len(c.found):] {
		var first *finding.Finding
		// With a plugin that cannot load, nothing else that the trial saw can be trusted.
		if _, unloaded := r.obs.WithClass(finding.CannotLoad); !unloaded {
			if i := slices.IndexFunc(r.obs.Findings, func(f finding.Finding) bool { return judged(f) && c.fits(f) }); i >= 0 {
				first = &r.obs.Findings[i]
			}
		}
		c.found = append(c.found, first)
	}
}

// judged reports whether a finding can make a release bad at all.
func judged(f finding.Finding) bool {
	return !f.Setup && f.Class != finding.CannotLoad && f.Class != finding.StateTooNew && !copyPathOnly(f)
}

// copyPathOnly reports whether a change comes only from the trial's running in another folder than the user does.
func copyPathOnly(f finding.Finding) bool {
	telling := f.Telling()
	return len(telling) > 0 && !slices.ContainsFunc(telling, func(a finding.Attribute) bool { return !a.CopyPath })
}

func learnt(sample finding.Finding) *criterion {
	return &criterion{
		sample: &sample, tentative: sample.Kind == finding.Output || sample.Kind == finding.Change && sample.Basis == "",
		fits: func(f finding.Finding) bool {
			// The plan that first creates a resource is not the one that keeps wanting to.
			return f.Kind == sample.Kind && (f.Kind != finding.Change || f.Step == sample.Step) && (finding.Same(sample, f) || worsens(sample, f))
		},
	}
}

// worsens reports whether f replaces a resource because of the very attribute that sample only updates.
// Such a release is not the one to pin.
func worsens(sample, f finding.Finding) bool {
	if sample.Action != finding.Update || f.Action != finding.Replace || sample.Address != f.Address {
		return false
	}
	return slices.ContainsFunc(f.Attributes, func(forcing finding.Attribute) bool {
		return forcing.Forces && slices.ContainsFunc(sample.Attributes, func(a finding.Attribute) bool {
			return finding.Within(a.Path, forcing.Path) || finding.Within(forcing.Path, a.Path)
		})
	})
}

// gravity orders failures, the gravest first. A value that merely becomes unknown is most likely another change's effect.
func gravity(f finding.Finding) int {
	switch f.Kind {
	case finding.Crash:
		return 0
	case finding.Error:
		return 1
	case finding.Change:
		g := 4
		if f.Action == finding.Replace || f.Action == finding.Delete {
			g = 2
		}
		if telling := f.Telling(); len(telling) > 0 && telling[0].After == finding.Unknown {
			g += 3
		}
		if f.Basis == "" {
			g += 10
		}
		return g
	}
	return 20
}

// filter is what the scenario's failure says about findings.
type filter struct {
	scenario.Failure
	match, address *regexp.Regexp
}

func newFilter(f scenario.Failure) filter {
	// An address also covers its instances, and a module's what is inside it.
	glob := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(f.Address))
	return filter{Failure: f, match: regexp.MustCompile(f.Match), address: regexp.MustCompile(`^` + glob + `($|[.\[])`)}
}

func (t filter) narrows(f finding.Finding) bool {
	if t.Match != "" && !f.Matched && !f.Matches(t.match) {
		return false
	}
	if t.Address != "" && !t.address.MatchString(f.Address) && !t.address.MatchString(finding.StripKeys(f.Address)) {
		return false
	}
	return t.Attribute == "" || slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool {
		// In a replacement the other attributes that become unknown are only its effects.
		return (f.Action != finding.Replace || a.Forces || a.After != finding.Unknown && t.Kind != scenario.Replace) && t.covers(a.Path)
	})
}

var pathStep = regexp.MustCompile(`\["((?:[^"\\]|\\.)*)"\]|\[(\d+)\]`)

// covers accepts a.b[0].c, a.b.0.c and a.b.c alike.
func (t filter) covers(path string) bool {
	dotted := func(p string) string { return pathStep.ReplaceAllString(p, ".$1$2") }
	want := dotted(t.Attribute)
	return slices.ContainsFunc([]string{dotted(path), dotted(listIndex.ReplaceAllString(path, ""))}, func(have string) bool {
		return finding.Within(have, want) || finding.Within(want, have)
	})
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func (t filter) ofKind(f finding.Finding) bool {
	switch t.Kind {
	case scenario.Error, scenario.Crash, scenario.Warning:
		return string(f.Kind) == string(t.Kind)
	case scenario.Permadiff:
		return f.Kind == finding.Change && f.Basis == finding.AfterApply
	case scenario.Diff:
		return f.Kind == finding.Change
	case scenario.Replace:
		return f.Action == finding.Replace
	case scenario.Output:
		return f.Kind == finding.Output && t.Want != nil && f.Digest != finding.Digest(*t.Want)
	case scenario.Exec:
		return f.Kind == finding.Exec && f.Status != 0
	}
	return f.Kind == finding.Crash || f.Kind == finding.Error || f.Kind == finding.Change
}

func (s *Search) auto() bool {
	return s.cfg.Predicate == nil && s.cfg.Suspect == nil && cmp.Or(s.cfg.Failure.Kind, scenario.Auto) == scenario.Auto
}

// comparesOutput reports whether the failure is an output that differs from the good end's.
func (s *Search) comparesOutput() bool {
	return s.cfg.Predicate == nil && s.cfg.Failure.Kind == scenario.Output && s.cfg.Failure.Want == nil
}

// stated is the failure as the scenario or the caller states it. Trouble in the environment, and without a match
// an unknown type or argument, are not what anyone means by it, unless they are among the accepted.
func (s *Search) stated(accepted []finding.Finding) *criterion {
	t := newFilter(s.cfg.Failure)
	return &criterion{fits: func(f finding.Finding) bool {
		doubtful := f.Class == finding.Environment || f.Class == finding.Unsupported && t.Match == "" && s.cfg.Predicate == nil
		if doubtful && !slices.ContainsFunc(accepted, func(a finding.Finding) bool { return finding.Same(a, f) }) {
			return false
		}
		if s.cfg.Predicate != nil {
			return s.cfg.Predicate(f)
		}
		return t.ofKind(f) && t.narrows(f)
	}}
}

// atoms lists the distinct failures among some runs' findings, the gravest first.
func (s *Search) atoms(runs []*run, environment bool) (all []finding.Finding) {
	t := newFilter(s.cfg.Failure)
	t.Kind = scenario.Auto
	byAddress := map[string][]finding.Finding{}
	for _, r := range runs {
		for _, whole := range r.obs.Findings {
			for _, f := range whole.Split() {
				key := ""
				if f.Kind == finding.Change {
					key = fmt.Sprint(f.Step, f.Address)
				}
				if judged(f) && t.ofKind(f) && t.narrows(f) && (environment || f.Class != finding.Environment) &&
					!slices.ContainsFunc(byAddress[key], func(g finding.Finding) bool { return finding.Same(f, g) }) {
					all, byAddress[key] = append(all, f), append(byAddress[key], f)
				}
			}
		}
	}
	// The core reports errors in no fixed order.
	slices.SortStableFunc(all, func(a, b finding.Finding) int {
		return cmp.Or(gravity(a)-gravity(b), a.Step-b.Step, strings.Compare(a.Address, b.Address))
	})
	return withWholeReplacements(all, byAddress)
}

// withWholeReplacements puts a replacement that several attributes force before its parts. A release that drops
// only some of them still replaces the resource, so one part alone is the failure only if no release is free of all.
func withWholeReplacements(parts []finding.Finding, byAddress map[string][]finding.Finding) (all []finding.Finding) {
	for _, f := range parts {
		if key := fmt.Sprint(f.Step, f.Address); f.Action == finding.Replace {
			whole := f
			whole.Attributes = slices.Clone(f.Attributes)
			for _, other := range byAddress[key] {
				if other.Action == finding.Replace && !slices.Equal(other.Attributes, f.Attributes) {
					whole.Attributes = append(whole.Attributes, other.Attributes...)
				}
			}
			if delete(byAddress, key); len(whole.Attributes) > 1 {
				all = append(all, whole)
			}
		}
		all = append(all, f)
	}
	return all
}

// criteria remembers what build returns under a key, and brings it up to date.
func (s *Search) criteria(key string, build func() []*criterion) []*criterion {
	all, ok := s.known[key]
	if !ok {
		all = build()
		s.known[key] = all
	}
	for _, c := range all {
		c.catchUp(s.runs)
	}
	return all
}

// suspects lists what the failure may be, given some runs of the bad end. With environment, trouble that
// would pass for the environment's has been shown to be this release's own.
func (s *Search) suspects(runs []*run, environment bool) []*criterion {
	reference := s.outputOf(s.good)
	key := fmt.Sprint(environment, reference != nil, runs[0].seq, len(runs))
	return s.criteria(key, func() (all []*criterion) {
		switch {
		case s.cfg.Suspect != nil:
			c := learnt(*s.cfg.Suspect)
			c.tentative = false
			return []*criterion{c}
		case s.comparesOutput() && reference != nil:
			return []*criterion{differsFrom(*reference)}
		case s.comparesOutput():
			if f := s.outputOf(runs[0].index); f != nil {
				all = append(all, learnt(*f))
			}
			return all
		case !s.auto():
			return []*criterion{s.stated(s.atoms(runs, environment))}
		}
		for _, f := range s.atoms(runs, environment) {
			all = append(all, learnt(f))
		}
		return all
	})
}

func differsFrom(reference finding.Finding) *criterion {
	return &criterion{fits: func(f finding.Finding) bool { return f.Kind == finding.Output && !finding.Same(reference, f) }}
}

// outputOf is the judged output as a candidate first gave it.
func (s *Search) outputOf(index int) *finding.Finding {
	if index == none || !s.comparesOutput() {
		return nil
	}
	for _, r := range s.byIndex[index] {
		if i := slices.IndexFunc(r.obs.Findings, func(f finding.Finding) bool { return f.Kind == finding.Output }); i >= 0 {
			return &r.obs.Findings[i]
		}
	}
	return nil
}

// nothing is the criterion before any failure is known: what runs to the end is good.
func (s *Search) nothing() *criterion {
	return s.criteria("nothing", func() []*criterion {
		return []*criterion{{fits: func(finding.Finding) bool { return false }}}
	})[0]
}
