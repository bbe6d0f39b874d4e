package redact

import (
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Mask hides, in what one trial saw, what only another trial showed to be sensitive.
type Mask struct {
	// Marks are the attributes whose values are hidden, and Secrets the texts that are.
	Marks   trial.Marks
	Secrets Redactor
	// First, if set, masks each text before the secrets are looked for.
	First func(string) string
}

// Text masks a text.
func (m *Mask) Text(text string) string {
	if m.First != nil {
		text = m.First(text)
	}
	return m.Secrets.Text(text)
}

// Err keeps an error as it is unless it shows a secret.
func (m *Mask) Err(err error) error {
	if text := m.Text(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// Finding masks a finding, and takes out what served only to compare it with others.
func (m *Mask) Finding(f finding.Finding) finding.Finding {
	// A trial hides its own scripts, but a saved plan or an older journal has them whole.
	f = HideFinding(f).Rewrite(m.Text)
	f.Digest, f.Wording, f.Matched = "", nil, false
	for i := range f.Attributes {
		a := &f.Attributes[i]
		if m.Marks.Cover(f.Type() + "." + a.Path) {
			a.Before, a.After = hideValue(a.Before), hideValue(a.After)
		}
		a.Before, a.After = BothSides(a.Before, a.After)
		a.Digest, a.InCommand = "", false
	}
	return f
}

// hideValue leaves what says only that there is no value.
func hideValue(value string) string {
	if slices.Contains([]string{"", "null", `""`, "[]", "{}", finding.Unknown}, value) {
		return value
	}
	return finding.Masked
}
