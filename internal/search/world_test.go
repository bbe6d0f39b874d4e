package search_test

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
)

// The fake scenario applies, then plans.
const steps = 2

func version(i int) release.Version { return release.Version(fmt.Sprintf("1.%d.0", i)) }

func index(v release.Version) (i int) {
	_, _ = fmt.Sscanf(string(v), "1.%d.0", &i)
	return i
}

func config(n int) search.Config {
	cfg := search.Config{Steps: steps}
	for i := range n {
		cfg.Candidates = append(cfg.Candidates, version(i))
	}
	return cfg
}

func failing(summary string, class finding.Class) finding.Observation {
	return finding.Observation{Stopped: true, Planned: class == "", Findings: []finding.Finding{
		{Kind: finding.Error, Summary: summary, Class: class, Address: "a_thing.x", Applying: class == ""},
	}}
}

func change(address string, action finding.Action, paths ...string) finding.Finding {
	f := finding.Finding{Kind: finding.Change, Step: 1, Address: address, Action: action, Basis: finding.AfterApply}
	for _, path := range paths {
		f.Attributes = append(f.Attributes, finding.Attribute{Path: path, Before: "1", After: "2", Forces: action == finding.Replace})
	}
	return f
}

// observe gives what a release shows, by its letter.
func observe(letter byte, p search.Probe) finding.Observation {
	planned := func(findings ...finding.Finding) finding.Observation {
		if p.Steps < steps {
			findings = nil
		}
		return finding.Observation{Completed: p.Steps, Findings: findings}
	}
	drift := change("a_thing.drifting", finding.Replace, "stamp")
	switch letter {
	case 'B':
		return failing("the bug shows", "")
	case 'o':
		return failing("something else entirely", "")
	case 'u':
		return failing("plugin trouble", finding.CannotLoad)
	case 's':
		return failing("Unsupported argument size", finding.Unsupported)
	case 'n':
		return failing("newer provider wrote this", finding.StateTooNew)
	case 'e':
		return failing("token has expired", finding.Environment)
	case 'C':
		return finding.Observation{Stopped: true, Findings: []finding.Finding{{Kind: finding.Crash, Summary: "panic: boom", Address: "a_thing.x"}}}
	case 'P':
		return planned(change("a_thing.x", finding.Update, "size"))
	case 'd':
		return planned(drift)
	case 'D':
		return planned(drift, change("a_thing.x", finding.Update, "size"))
	case 'R':
		return planned(change("a_thing.x", finding.Replace, "size"))
	case 'W':
		return planned(change("a_thing.x", finding.Replace, "zone", "size"))
	case 't':
		return planned(change("a_thing.x", finding.Update, "tags"))
	case 'T':
		return planned(change("a_thing.x", finding.Update, "tags", "size"))
	}
	return planned()
}

// driver runs a search against a fake.
type driver struct {
	slots int
	// pick chooses which of n trials in flight ends next. Without it that is the oldest.
	pick func(n int) int
	// letter says what a trial sees, given how many have ended.
	letter func(p search.Probe, ended int) byte
	probes []search.Probe
}

func line(letters string) *driver {
	return &driver{slots: 1, letter: func(p search.Probe, _ int) byte { return letters[index(p.Version)] }}
}

func (d *driver) run(cfg search.Config) search.Result {
	s := search.New(cfg)
	var flying []search.Probe
	for {
		flying = append(flying, s.Next(d.slots-len(flying))...)
		if len(flying) == 0 {
			return s.Result()
		}
		if len(flying) > d.slots || len(d.probes) > 5000 {
			panic("the search exceeds its slots, or does not end")
		}
		i := 0
		if d.pick != nil {
			i = d.pick(len(flying))
		}
		p := flying[i]
		flying = append(flying[:i], flying[i+1:]...)
		obs := observe(d.letter(p, len(d.probes)), p)
		d.probes = append(d.probes, p)
		s.Record(p.ID, obs)
	}
}

// answer writes a result as "found regression 3-4".
func answer(r search.Result) string {
	parts := []string{string(r.Outcome)}
	for _, b := range r.Boundaries {
		parts = append(parts, fmt.Sprintf("%s %d-%d", b.Kind, index(b.Before), index(b.After)))
	}
	return strings.Join(parts, " ")
}
