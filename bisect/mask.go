package bisect

import (
	"encoding/json"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/sandbox"
)

// mask hides, in what one trial saw, what only another trial showed to be sensitive.
type mask struct {
	keys    []string
	secrets redact.Redactor
	// box knows the secrets that trials on this machine met. It may be nil.
	box *sandbox.Sandbox
}

func (s *session) newMask(report engine.Report) *mask {
	m := &mask{keys: report.Sensitive, box: s.box}
	m.secrets.Add(report.Secrets...)
	var trials []search.Trial
	for _, searched := range report.Searches {
		if trials = append(trials, searched.Trials...); searched.Extra != nil {
			trials = append(trials, *searched.Extra)
		}
	}
	if report.Check != nil {
		for _, t := range report.Check.Tried {
			trials = append(trials, t.Trial)
		}
	}
	for _, t := range trials {
		for _, q := range t.Observation.Quotes {
			if m.marked(q.Key) {
				m.secrets.Add(q.Value)
			}
		}
		for _, f := range t.Observation.Findings {
			for _, a := range f.Attributes {
				for _, value := range []string{a.Before, a.After} {
					var text string
					if m.marked(f.Type()+"."+a.Path) && json.Unmarshal([]byte(value), &text) == nil {
						m.secrets.Add(text)
					}
				}
			}
		}
	}
	return m
}

func (m *mask) marked(key string) bool {
	key = finding.StripKeys(key)
	return slices.ContainsFunc(m.keys, func(k string) bool { return finding.Within(key, k) || finding.Within(k, key) })
}

func (m *mask) text(text string) string {
	if m.box != nil {
		text = m.box.Redact(text)
	}
	return m.secrets.Text(text)
}

func (m *mask) finding(f finding.Finding) finding.Finding {
	f = f.Rewrite(m.text)
	f.Digest = ""
	for i, a := range f.Attributes {
		if m.marked(f.Type() + "." + a.Path) {
			f.Attributes[i].Before, f.Attributes[i].After = hide(a.Before), hide(a.After)
		}
	}
	return f
}

// hide leaves what says only that there is no value.
func hide(value string) string {
	if slices.Contains([]string{"", "null", `""`, "[]", "{}", finding.Unknown}, value) {
		return value
	}
	return finding.Masked
}
