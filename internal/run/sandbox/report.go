package sandbox

import (
	"fmt"
	"index/suffixarray"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

const (
	// minQuote is the length from which a value in a message is taken for a quote, not for chance.
	minQuote = 6
	maxValue = 2000
	maxText  = 20_000
	maxLog   = 256 << 10
)

// report learns the trial's secrets, and takes out of the observation what differs from trial to trial.
func (t *workdir) report(obs finding.Observation) finding.Observation {
	s := t.s
	var own tfstate.State
	if !s.cfg.State.exists() {
		if state, err := tfstate.Read(t.statePath()); err == nil {
			own = state
			t.marks.AddState(state)
		}
	}
	s.secrets.Add(t.marks.Secrets...)
	s.secrets.AddScripts(t.marks.Scripts...)
	obs.Sensitive, obs.Marked = slices.Concat(obs.Sensitive, slices.Sorted(maps.Keys(t.marks.Keys))), t.marks.Complete
	if s.cfg.Logs {
		obs.Log = s.secrets.Shorten(s.unmirror(obs.Log+t.log.String()), maxLog)
	}
	if t.session != nil {
		obs.Limits = t.session.Core.Limits()
	}
	if obs.ToleratedTrouble {
		obs.Limits = append(obs.Limits, "a step with may_fail met what reads like trouble in the environment: check with --include-logs that it fails as it is meant to")
	}
	if s.cfg.Keep {
		obs.Dir = t.workDir()
	}
	steady := sync.OnceValue(func() func(string) string { return withoutGenerated(own, t.entry.TrialID) })
	found := obs.Findings
	obs.Findings = nil
	obs = obs.Rewrite(t.shown)
	for _, f := range found {
		if t.metItsOwnOrphan(f) {
			f.Class = ""
		}
		f.Summary, f.Detail = s.secrets.Shorten(s.unmirror(f.Summary), maxText), s.secrets.Shorten(s.unmirror(f.Detail), maxText)
		obs.Findings = append(obs.Findings, t.hide(f, steady))
	}
	said := []string{obs.Log}
	for i := range obs.Findings {
		f := &obs.Findings[i]
		if f.Kind == finding.Error || f.Kind == finding.Warning {
			f.Summary, f.Detail = steady()(f.Summary), steady()(f.Detail)
		}
		for j := range f.Attributes {
			a := &f.Attributes[j]
			a.Path, a.Before, a.After = t.anonymous(a.Path), shortenValue(a.Before), shortenValue(a.After)
			said = append(said, a.Before, a.After)
		}
		said = append(said, f.Summary, f.Detail, f.Value)
	}
	if text := strings.Join(said, "\n"); strings.TrimSpace(text) != "" && t.variant != nil {
		obs.Quotes = quotes(text, t.variant.Quotable, t.marks.Plain, s.state.marks.Plain)
	}
	return obs
}

// hide masks a finding and takes the scripts out of it, and keeps what is needed to compare it without them.
func (t *workdir) hide(f finding.Finding, steady func() func(string) string) finding.Finding {
	whole := f.Rewrite(func(text string) string { return t.anonymous(t.s.secrets.Comparable(t.s.unmirror(text))) })
	f = t.s.secrets.HideFinding(f.Rewrite(t.s.unmirror)).Rewrite(t.shown)
	for i, a := range whole.Attributes {
		hidden := &f.Attributes[i]
		if hidden.After != a.After {
			hidden.Digest = finding.Digest(a.After)
		}
	}
	isDiagnostic := f.Kind == finding.Error || f.Kind == finding.Warning
	if isDiagnostic && (f.Summary != whole.Summary || f.Detail != whole.Detail) {
		whole.Summary, whole.Detail = steady()(whole.Summary), steady()(whole.Detail)
		f.Wording = finding.WordingOf(whole)
	}
	return f
}

func (t *workdir) shown(text string) string { return t.anonymous(t.s.Redact(text)) }

func (t *workdir) anonymous(text string) string {
	return strings.ReplaceAll(text, t.entry.TrialID, "${"+scenario.TrialID+"}")
}

func quotes(text string, sources ...[]finding.Quote) (found []finding.Quote) {
	// Both the text and the number of values grow with the number of resources.
	index, seen := suffixarray.New([]byte(text)), map[finding.Quote]bool{}
	for _, q := range slices.Concat(sources...) {
		// The core's own resources have no schema that a release could change.
		if len(q.Value) >= minQuote && !seen[q] && !strings.HasPrefix(q.Key, "terraform_") && index.Lookup([]byte(q.Value), 1) != nil {
			seen[q], found = true, append(found, q)
		}
	}
	return found
}

// shortenValue leaves more of what may be a JSON document, whose structure can be compared only if it is whole.
func shortenValue(value string) string {
	mayBeDocument := strings.HasPrefix(value, `"{`) || strings.HasPrefix(value, `"[`) || strings.HasPrefix(value, `"\n`)
	if mayBeDocument && len(value) <= maxText {
		return value
	}
	return shorten(value, maxValue)
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s … (%d bytes left out) … %s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]), "")
}
