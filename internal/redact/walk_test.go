package redact

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// sample has a field of each type that [All] has a rule for, and holds others of its kind.
type sample struct {
	Text        string
	Texts       []string
	ByName      map[string]string
	Address     trial.Address
	Finding     *finding.Finding
	Observation finding.Observation
	Version     release.Version
	Axis        trial.Axis
	Marks       trial.Marks
	Source      *finding.Source
	Inner       []*sample
}

func TestAllMasksByTypeAtAnyDepth(t *testing.T) {
	t.Parallel()
	const secret = "plumotter"
	// Each case puts its argument where the secret must be masked, and the secret itself where it must stay.
	for name, with := range map[string]func(string) sample{
		"plain strings": func(s string) sample {
			return sample{Text: "a " + s, Texts: []string{"b", s}, ByName: map[string]string{"c": s}}
		},
		"an address's key": func(s string) sample { return sample{Address: trial.Address("a_b." + secret + `["` + s + `"]`)} },
		"a finding": func(s string) sample {
			return sample{Finding: &finding.Finding{Address: `a_b.c["` + s + `"]`, Summary: s, Cause: []finding.Link{{Text: s}}}}
		},
		"a marked attribute": func(s string) sample {
			return sample{Finding: &finding.Finding{Address: "a_b.c", Attributes: []finding.Attribute{{Path: "marked", Before: "null", After: s}}}}
		},
		"an observation": func(s string) sample {
			return sample{Observation: finding.Observation{
				Findings: []finding.Finding{{Detail: s}}, Log: s, Obstacle: s, Halt: s, Unlike: s, Limits: []string{s},
				Dir: secret, Reached: []string{secret}, Sensitive: []string{secret},
			}}
		},
		"names": func(string) sample {
			return sample{Version: secret, Axis: trial.Axis{Call: secret}, Marks: trial.Marks{secret}, Source: &finding.Source{File: secret}}
		},
	} {
		mask := &Mask{Marks: trial.Marks{"a_b.marked"}}
		mask.Secrets.Add(secret)
		nested := func(s string) []sample {
			return []sample{with(s), {Inner: []*sample{nil, {Inner: []*sample{new(with(s))}}}}}
		}
		given := nested(secret)
		if diff := cmp.Diff(nested(finding.Masked), All(mask, given)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(nested(secret), given); diff != "" {
			t.Errorf("%s: the argument has changed: %s", name, diff)
		}
	}
}

func TestAllLeavesOutWhatServesOnlyToCompare(t *testing.T) {
	t.Parallel()
	got := All(new(Mask), finding.Observation{
		Quotes:   []finding.Quote{{Key: "a_b.c", Value: "kiwi"}},
		Findings: []finding.Finding{{Digest: "1", Wording: &finding.Wording{}, Matched: true, Attributes: []finding.Attribute{{Digest: "2"}}}},
	})
	want := finding.Observation{Findings: []finding.Finding{{Attributes: []finding.Attribute{{}}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
