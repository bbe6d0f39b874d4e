package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/address"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/scenario"
)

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
	named := func(a string) bool { return t.address.MatchString(a) || t.address.MatchString(address.StripKeys(a)) }
	if t.Address != "" && !slices.ContainsFunc(f.Addresses(), named) {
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
		return address.Within(have, want) || address.Within(want, have)
	})
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func (t filter) ofKind(f finding.Finding) bool {
	switch t.Kind {
	case scenario.Error, scenario.Crash, scenario.Warning, scenario.Timeout:
		return string(f.Kind) == string(t.Kind)
	case scenario.FailedTest:
		return f.Test != "" && f.Kind != finding.Warning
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
	return f.Kind == finding.Crash || f.Kind == finding.Error || f.Kind == finding.Change || f.Unverified()
}
