package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// formIndex finds the forms of secrets in one pass over a text, however many there are. Its zero value is empty.
type formIndex struct {
	// A state may hold a hundred thousand secrets, whose forms would take ten times its size. So a secret only waits,
	// with the prefixes of its forms, until a text has one of those. Its place in waiting is then emptied.
	waiting  []string
	prefixes []waiter
	// firstBytes is set for the first byte of each form.
	firstBytes [256]bool
	byPrefix   map[prefix][]form
	// ready has the prefixes whose forms are sorted, and for which no secret waits. It is nil until prefixes is sorted.
	ready map[prefix]bool
}

// prefix is the first [MinSecret] bytes of a form.
type prefix uint32

type waiter struct {
	prefix prefix
	secret int32
}

// form is a way in which a message may quote a secret.
type form struct {
	// text has one space for any white space, since cores wrap lines.
	text string
	// anywhere is set if it need not stand as a whole word.
	anywhere bool
}

func (x *formIndex) add(secret string) {
	first := len(x.prefixes)
	for _, text := range forms(secret) {
		key, ok := start(text)
		w := waiter{key, int32(len(x.waiting))}
		if ok && !slices.Contains(x.prefixes[max(first, len(x.prefixes)-32):], w) {
			x.prefixes, x.firstBytes[text[0]] = append(x.prefixes, w), true
		}
	}
	x.waiting, x.ready = append(x.waiting, secret), nil
}

// from lists the forms that start with a prefix, sorted.
func (x *formIndex) from(key prefix) []form {
	if x.ready == nil {
		slices.SortFunc(x.prefixes, func(a, b waiter) int { return cmp.Compare(a.prefix, b.prefix) })
		x.ready = map[prefix]bool{}
	}
	i, found := slices.BinarySearchFunc(x.prefixes, key, func(w waiter, key prefix) int { return cmp.Compare(w.prefix, key) })
	if found && !x.ready[key] {
		for ; i < len(x.prefixes) && x.prefixes[i].prefix == key; i++ {
			x.enter(&x.waiting[x.prefixes[i].secret])
		}
		slices.SortFunc(x.byPrefix[key], func(a, b form) int { return strings.Compare(a.text, b.text) })
		x.ready[key] = true
	}
	return x.byPrefix[key]
}

// enter files the forms of a secret, if that still waits.
func (x *formIndex) enter(secret *string) {
	if *secret == "" {
		return
	}
	if x.byPrefix == nil {
		x.byPrefix = map[prefix][]form{}
	}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(forms(*secret)))) {
		if key, ok := start(text); ok {
			x.byPrefix[key] = append(x.byPrefix[key], form{withSingleSpaces(text), len(text) >= minAnywhere})
		}
	}
	*secret = ""
}

// longestAt returns where the longest form ends that starts at i, or else i.
func (x *formIndex) longestAt(text string, i int) int {
	if !x.firstBytes[text[i]] {
		return i
	}
	key, ok := start(text[i:])
	if !ok {
		return i
	}
	// The first depth bytes of each candidate match the text from i to end.
	candidates, longest := x.from(key), i
	for depth, end := 0, i; len(candidates) > 0 && end < len(text); depth++ {
		next := text[end]
		end++
		if isSpace(rune(next)) {
			next, end = ' ', len(text)-len(strings.TrimLeft(text[end:], space))
		}
		candidates = withByte(candidates, depth, next)
		for len(candidates) > 0 && len(candidates[0].text) == depth+1 {
			if candidates[0].anywhere || wholeWord(text, i, end) {
				longest = end
			}
			candidates = candidates[1:]
		}
	}
	return longest
}

// withByte picks, of sorted forms that are alike before an index, those that have a byte there.
func withByte(sorted []form, index int, b byte) []form {
	if sorted[0].text[index] == b && sorted[len(sorted)-1].text[index] == b {
		return sorted
	}
	first := sort.Search(len(sorted), func(i int) bool { return sorted[i].text[index] >= b })
	end := sort.Search(len(sorted), func(i int) bool { return sorted[i].text[index] > b })
	return sorted[first:end]
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' }

func withSingleSpaces(text string) string {
	return strings.Join(strings.FieldsFunc(text, isSpace), " ")
}

func wholeWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}

// start is the first bytes of a text but for white space, which a core changes when it wraps a line.
func start(text string) (key prefix, ok bool) {
	n := 0
	for i := 0; i < len(text) && n < MinSecret; i++ {
		if !isSpace(rune(text[i])) {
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
	asJSON, asGo := inJSON(secret), inGo(secret)
	out := []string{strings.TrimSpace(Printable(secret)), asJSON, asGo, url.QueryEscape(secret), url.PathEscape(secret), inHCL.Replace(asGo)}
	// A request's body is often quoted once more.
	if asJSON != secret || asGo != secret {
		out = append(out, inGo(asJSON), inGo(asGo))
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
	return inPieces(out)
}

// maxPiece bounds how far a form is compared from each place in a text. A long one that repeats itself would
// otherwise take the square of its length.
const maxPiece = 512

// inPieces cuts long forms into pieces that overlap, so that what they mask joins up again.
func inPieces(forms []string) []string {
	for i, text := range forms {
		if len(text) > maxPiece {
			text = withSingleSpaces(text)
		}
		if len(text) <= maxPiece {
			continue
		}
		for at := 0; at < len(text); at += maxPiece - 2*minAnywhere {
			end := min(at+maxPiece, len(text))
			piece := text[characterAt(text, max(0, end-maxPiece)):characterAt(text, end)]
			forms = append(forms, strings.Trim(piece, " "))
		}
		forms[i] = ""
	}
	return forms
}

// characterAt moves an index back to the start of its character.
func characterAt(text string, i int) int {
	for back := i; back > i-utf8.UTFMax && back >= 0 && back < len(text); back-- {
		if utf8.RuneStart(text[back]) {
			return back
		}
	}
	return i
}
