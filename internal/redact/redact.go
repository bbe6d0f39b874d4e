// Package redact keeps secrets and control characters out of text.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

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

const space = " \t\r\n"

// Redactor collects secrets and masks them. Its zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu    sync.Mutex
	known map[string]bool
	// forms is indexed by the first bytes of each, so that masking is one pass however many secrets there are.
	forms map[prefix][]string
	// A state may hold a hundred thousand secrets, whose forms would take ten times its size. So a secret only waits,
	// with the prefixes of its forms, until a text has one of those. Its place in waiting is then emptied.
	waiting  []string
	prefixes []waiter
	sorted   bool
	// firstBytes is set for the first byte of each form.
	firstBytes [256]bool
	// phrases has a hash of each few words in a row of the known scripts.
	phrases map[uint64]bool
	// arguments has the known scripts of one word, which are a command's arguments.
	arguments *Redactor
	// short has the secrets below [MinSecret], and hashes the digests of all others but those in unhashed.
	short    map[string]bool
	hashes   map[uint64]bool
	unhashed []string
}

// prefix is the first [MinSecret] bytes of a form.
type prefix uint32

type waiter struct {
	prefix prefix
	secret int32
}

// Add records secrets, with the encodings in which a message may quote them.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known, r.forms = map[string]bool{}, map[prefix][]string{}
		r.short, r.hashes = map[string]bool{}, map[uint64]bool{}
	}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) < MinSecret {
			r.short[secret] = true
			continue
		}
		if r.known[secret] || slices.Contains(switches, strings.ToLower(secret)) {
			continue
		}
		r.unhashed = append(r.unhashed, secret)
		first := len(r.prefixes)
		for _, form := range forms(secret) {
			key, ok := start(form)
			if w := (waiter{key, int32(len(r.waiting))}); ok && !slices.Contains(r.prefixes[max(first, len(r.prefixes)-32):], w) {
				r.prefixes, r.firstBytes[form[0]] = append(r.prefixes, w), true
			}
		}
		r.known[secret], r.waiting, r.sorted = true, append(r.waiting, secret), false
	}
}

// formsFrom lists the forms that start with a prefix.
func (r *Redactor) formsFrom(key prefix) []string {
	if !r.sorted {
		slices.SortFunc(r.prefixes, func(a, b waiter) int { return cmp.Compare(a.prefix, b.prefix) })
		r.sorted = true
	}
	i, _ := slices.BinarySearchFunc(r.prefixes, key, func(w waiter, key prefix) int { return cmp.Compare(w.prefix, key) })
	for ; i < len(r.prefixes) && r.prefixes[i].prefix == key; i++ {
		if secret := &r.waiting[r.prefixes[i].secret]; *secret != "" {
			for _, form := range slices.Compact(slices.Sorted(slices.Values(forms(*secret)))) {
				if own, ok := start(form); ok {
					r.forms[own] = append(r.forms[own], form)
				}
			}
			*secret = ""
		}
	}
	return r.forms[key]
}

// start is the first bytes of a text but for white space, which a core changes when it wraps a line.
func start(text string) (key prefix, ok bool) {
	n := 0
	for i := 0; i < len(text) && n < MinSecret; i++ {
		if strings.IndexByte(space, text[i]) < 0 {
			key = key<<8 | prefix(text[i])
			n++
		} else if n == 0 {
			break
		}
	}
	return key, n == MinSecret
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func inGo(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

var inHCL = strings.NewReplacer("${", "$${", "%{", "%%{")

func forms(secret string) []string {
	out := []string{
		strings.TrimSpace(Printable(secret)), inJSON(secret), inGo(secret), url.QueryEscape(secret), url.PathEscape(secret),
		// A request's body is often quoted once more.
		inGo(inJSON(secret)), inGo(inGo(secret)),
		inHCL.Replace(inGo(secret)),
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		out = append(out, encoding.EncodeToString([]byte(secret)))
		// Inside a longer text, such as user data, its groups of three bytes may start at any of three places.
		for skip := 0; skip < 3 && len(secret) >= minAnywhere; skip++ {
			rest := secret[skip:]
			out = append(out, encoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
		}
	}
	if len(secret) >= minAnywhere {
		out = append(out, hex.EncodeToString([]byte(secret)))
	}
	out = append(out, strings.ToUpper(secret), strings.ToLower(secret))
	// A module may take a secret such as user:password apart. Parts that are plain words say nothing.
	for _, part := range strings.FieldsFunc(secret, func(r rune) bool { return strings.ContainsRune(":@/;,=&\"' \n", r) }) {
		if len(part) >= minAnywhere && hasDigit(part) && strings.ContainsFunc(part, unicode.IsUpper) && len(secret) < 1024 {
			out = append(out, part, strings.ToUpper(part), strings.ToLower(part))
		}
	}
	// A message may quote one line of a long secret.
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= 2*minAnywhere {
			out = append(out, line)
		}
	}
	return out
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
	text = pemBlock.ReplaceAllString(Printable(text), finding.Masked)
	return masked(text, r.toHide(text))
}

func (r *Redactor) toHide(text string) []span {
	return slices.Concat(r.secretSpans(text), tokensAndBlobs(text), r.traces(text), r.quotedScripts(text))
}

// Comparable masks only the known secrets and whatever looks like one. Trials are compared by what it leaves, which
// must not be shown.
func (r *Redactor) Comparable(text string) string {
	text = pemBlock.ReplaceAllString(Printable(text), finding.Masked)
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
		if !r.firstBytes[text[i]] {
			continue
		}
		key, ok := start(text[i:])
		if !ok {
			continue
		}
		longest := i
		for _, form := range r.formsFrom(key) {
			if end := matchAt(text, i, form); end > longest && (len(form) >= minAnywhere || wholeWord(text, i, end)) {
				longest = end
			}
		}
		if longest > i {
			all = append(all, span{i, longest})
		}
	}
	return joined(all)
}

// matchAt returns where form ends if it starts at i, else i. Any white space matches any other, since cores wrap lines.
func matchAt(text string, i int, form string) int {
	rest := text[i:]
	for form != "" {
		switch {
		case rest == "":
			return i
		case strings.IndexByte(space, form[0]) >= 0 && strings.IndexByte(space, rest[0]) >= 0:
			form, rest = strings.TrimLeft(form, space), strings.TrimLeft(rest, space)
		case form[0] == rest[0]:
			form, rest = form[1:], rest[1:]
		default:
			return i
		}
	}
	return len(text) - len(rest)
}

func wholeWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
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
