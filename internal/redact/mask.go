package redact

import (
	"errors"
	"regexp"
	"slices"
	"strings"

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
	f = m.Secrets.HideFinding(f).Rewrite(m.Text)
	f.Digest, f.Wording, f.Matched = "", nil, false
	for i := range f.Attributes {
		a := &f.Attributes[i]
		if m.Marks.Cover(f.Type() + "." + a.Path) {
			a.Before, a.After = hideValue(a.Before), hideValue(a.After)
		}
		a.Before, a.After = bothSides(a.Before, a.After)
		a.Digest, a.InCommand = "", false
	}
	return f
}

// saysNothing reports whether a value says only that there is none, or that it is not shown.
func saysNothing(value string) bool {
	return slices.Contains([]string{"", "null", `""`, "[]", "{}", finding.Unknown, finding.Masked}, value)
}

func hideValue(value string) string {
	if saysNothing(value) {
		return value
	}
	return finding.Masked
}

// bothSides masks, in each of two masked versions of a value, what stands where the other has a secret. The old value
// of a password is in no variable any more, and so is known to be secret only by its place.
func bothSides(before, after string) (string, string) {
	if !strings.Contains(before+after, finding.Masked) {
		return before, after
	}
	oldWords, newWords := word.FindAllString(before, -1), word.FindAllString(after, -1)
	start, end := 0, 0
	shorter := min(len(oldWords), len(newWords))
	for start < shorter && oldWords[start] == newWords[start] {
		start++
	}
	for start+end < shorter && oldWords[len(oldWords)-1-end] == newWords[len(newWords)-1-end] {
		end++
	}
	// Two masks that look alike may stand for different things, so one right beside the difference counts as in it.
	nearSecret := func(words []string) bool {
		return slices.Contains(words[max(0, start-1):min(len(words), len(words)-end+1)], finding.Masked)
	}
	hide := func(words []string, otherNearSecret bool) string {
		differing := strings.Join(words[start:len(words)-end], "")
		if otherNearSecret && !saysNothing(strings.TrimSpace(differing)) {
			differing = finding.Masked
		}
		return strings.Join(words[:start], "") + differing + strings.Join(words[len(words)-end:], "")
	}
	return hide(oldWords, nearSecret(newWords)), hide(newWords, nearSecret(oldWords))
}

var word = regexp.MustCompile(regexp.QuoteMeta(finding.Masked) + `|[\pL\pN]+|(?s:.)`)
