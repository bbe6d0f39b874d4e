// Package redact keeps secrets and control characters out of text.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/memo"
)

const (
	// MinSecret is the least length of a secret. Shorter values would mask ordinary words and numbers everywhere.
	MinSecret = 4
	// Values shorter than this are masked only where they stand as a whole word.
	minAnywhere = 8
)

// switches are the values of settings such as authorization = "NONE", and the mask itself.
var switches = []string{"true", "false", "null", "none", "enabled", "disabled", "default", "required", "optional", "sensitive", finding.Masked}

func isSwitch(value string) bool { return slices.Contains(switches, strings.ToLower(value)) }

const space = " \t\r\n"

// Redactor collects secrets and masks them. Its zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu    sync.Mutex
	known map[string]bool
	forms formIndex
	// phrases has a hash of each few words in a row of the known scripts, and firstWords one of the first of those.
	phrases, firstWords map[uint64]bool
	// arguments has the known scripts of one word, which are a command's arguments.
	arguments *Redactor
	// short has the secrets below [MinSecret], and hashes the digests of all others but those in unhashed.
	short    map[string]bool
	hashes   map[uint64]bool
	unhashed []string
}

// Add records secrets, with the encodings in which a message may quote them.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known, r.short, r.hashes = map[string]bool{}, map[string]bool{}, map[uint64]bool{}
	}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) < MinSecret {
			r.short[secret] = true
			continue
		}
		if r.known[secret] || isSwitch(secret) {
			continue
		}
		r.known[secret], r.unhashed = true, append(r.unhashed, secret)
		r.forms.add(secret)
	}
}

// AddEnv records the values of credential-like variables among NAME=value pairs.
func (r *Redactor) AddEnv(env []string) {
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); Credential(name) && !isWorkDir(name) {
			r.Add(value)
		}
	}
}

// Text masks secrets, quotes of the known scripts and encoded blobs, and removes control characters.
func (r *Redactor) Text(text string) string {
	text = withoutPEM(Printable(text))
	return masked(text, r.toHide(text))
}

func (r *Redactor) toHide(text string) []span {
	return slices.Concat(r.secretSpans(text), tokensAndBlobs(text), r.traces(text), r.quotedScripts(text))
}

// Comparable masks only the known secrets and whatever looks like one. Trials are compared by what it leaves, which
// must not be shown.
func (r *Redactor) Comparable(text string) string {
	text = withoutPEM(Printable(text))
	return masked(text, r.secretSpans(text))
}

func (r *Redactor) secretSpans(text string) []span {
	if text == "" {
		return nil
	}
	return slices.Concat(r.spans(text), evidentSecrets(text))
}

// These find what need not be known to be hidden. They remember, since a text is masked several times, and thousands of
// resources may have one message.
var (
	evidentSecrets = memo.Func(1<<10, func(text string) []span { return slices.Concat(placedSecrets(text), knownFormats(text)) })
	tokensAndBlobs = memo.Func(1<<10, func(text string) []span { return slices.Concat(commonTokens(text), blobs(text)) })
)

// Find returns the parts of a text that are known secrets.
func (r *Redactor) Find(text string) []string { return textsOf(text, r.spans(text)) }

// spans tries every position, and joins secrets that overlap.
func (r *Redactor) spans(text string) (all []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range len(text) {
		if end := r.forms.longestAt(text, i); end > i {
			all = append(all, span{i, end})
		}
	}
	return joined(all)
}

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)`)

// Printable removes escape sequences and control characters, which could rewrite a terminal. Tabs and newlines stay.
func Printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapes.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}
