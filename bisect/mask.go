package bisect

import (
	"errors"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/sandbox"
)

// mask hides, in what one trial saw, what only another trial showed to be sensitive.
type mask struct {
	keys    engine.Marks
	secrets redact.Redactor
	// box knows the secrets that trials on this machine met. It may be nil.
	box *sandbox.Sandbox
}

func (s *session) newMask(report engine.Report) *mask {
	m := &mask{keys: report.Sensitive, box: s.box}
	m.secrets.Add(report.Secrets...)
	if s.box != nil && s.job.ShowsArguments {
		for _, q := range s.box.Arguments() {
			if m.keys.Cover(q.Key) {
				m.secrets.Add(q.Value)
			}
		}
	}
	return m
}

// repeatsArguments reports whether a value that the command to repeat the search would show goes into an argument.
func (s *session) repeatsArguments() bool {
	var values []string
	for _, v := range s.spec.Scenario.Variables {
		values = append(values, string(v.Text))
	}
	for _, text := range s.spec.Scenario.Env {
		values = append(values, string(text))
	}
	return len(values) > 0 && slices.ContainsFunc(s.box.Arguments(), func(q finding.Quote) bool {
		return len(q.Value) >= redact.MinSecret && !strings.Contains(q.Value, "${") &&
			slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, q.Value) })
	})
}

// error keeps an error as it is unless it shows a secret.
func (m *mask) error(err error) error {
	if text := m.text(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

func (m *mask) text(text string) string {
	if m.box != nil {
		text = m.box.Redact(text)
	}
	return m.secrets.Text(text)
}

func (m *mask) finding(f finding.Finding) finding.Finding {
	f = f.Rewrite(m.text)
	f.Digest, f.Matched = "", false
	for i, a := range f.Attributes {
		if m.keys.Cover(f.Type() + "." + a.Path) {
			f.Attributes[i].Before, f.Attributes[i].After = hide(a.Before), hide(a.After)
		}
	}
	return redact.Diff(f)
}

// hide leaves what says only that there is no value.
func hide(value string) string {
	if slices.Contains([]string{"", "null", `""`, "[]", "{}", finding.Unknown}, value) {
		return value
	}
	return finding.Masked
}
