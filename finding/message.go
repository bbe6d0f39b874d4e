package finding

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

var (
	boilerplate = regexp.MustCompile(`(?i)this is (always )?a (bug|problem|error|issue) (in|with) (the provider|terraform|opentofu)[^.]*\.|please report (this|the following)[^.:]*[.:]`)
	// What the two generations of the AWS SDK put around the service's own answer.
	envelope = regexp.MustCompile(`operation error [\w ]+: \w+, https response error StatusCode: \d+, RequestID: [^,]*, (HostID: [^,]*, )?(api error )?|status code: \d+, request id: ?[\w-]*(, host id: ?\S*)?`)
	ctyValue = regexp.MustCompile(`cty\.(String|Number(Int|Float|UInt)?|MustParseNumber)Val\((?:"(?:[^"\\]|\\.)*"|[^()]*)\)`)
	// The id in "creating Bucket (my-name)", the style of the large cloud providers.
	bracketed = regexp.MustCompile(` \([^\s()]+\)`)
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// An attribute's path, an error's code or a constant says what is wrong, unlike an id or a value.
	attributePath = regexp.MustCompile(`^\.?[a-z_][a-z0-9_.\[\]]*$`)
	code          = regexp.MustCompile(`^(([A-Z][a-z]+\.?){2,}|[A-Z]+(_[A-Z]+)+|[a-z]+(_[a-z]+)+)$`)
	// These have a digit or a hyphen and are no ids: 403, ec2, ipv6_cidr_block, non-empty.
	noID   = regexp.MustCompile(`^([45]\d\d|[a-z]+\d{1,3}|[a-z]+\d{0,3}[a-z]*(_[a-z]*\d{0,3}[a-z]*)+|non-[a-z]+|[a-z]+-only)$`)
	filler = []string{"error", "failed", "unable", "to", "the", "a", "an"}
)

// Wording is what [Same] compares of a diagnostic: its words in lower case, without ids, numbers and paths.
type Wording struct {
	Words []string `json:"words"`
	// Breaks are the places in Words where a clause starts or ends.
	Breaks []int `json:"breaks"`
	// Detail has the words of the detail alone.
	Detail []string `json:"detail"`
}

// WordingOf is the wording of a finding's message as it stands.
func WordingOf(f Finding) *Wording {
	if f.Wording != nil {
		return f.Wording
	}
	return new(wordingOf(message{f.Address, f.Summary, f.Detail}))
}

// message is the part of a finding that its wording comes from.
type message struct{ address, summary, detail string }

// wordingOf remembers, since each of a trial's errors is compared with many others.
var wordingOf = memo.Func(1<<15, func(m message) (w Wording) {
	w.Words, w.Breaks = m.clauses()
	w.Detail, _ = message{address: m.address, detail: m.detail}.clauses()
	return w
})

// clauses lists the words that stay the same from one run to the next, and the places where a clause starts or ends.
func (m message) clauses() (all []string, breaks []int) {
	text := strings.Join(strings.Fields(m.summary+": "+m.detail), " ")
	if a, ok := address.Parse(m.address); ok && a.Mode != "" {
		text = strings.ReplaceAll(text, m.address, a.InModule())
	}
	// Thousands of messages may come by here, and looking for a word first saves most of them a slow pattern.
	lower := strings.ToLower(text)
	if strings.Contains(lower, "this is ") || strings.Contains(lower, "please report ") {
		text = boilerplate.ReplaceAllString(text, "")
	}
	if strings.Contains(lower, "code: ") {
		text = envelope.ReplaceAllString(text, "")
	}
	text = bracketed.ReplaceAllStringFunc(ctyValue.ReplaceAllString(text, "#"), func(b string) string {
		if code.MatchString(b[2 : len(b)-1]) {
			return b
		}
		return ""
	})
	text = quoted.ReplaceAllStringFunc(text, func(q string) string {
		// Some releases quote twice.
		if inner := strings.Trim(q, `\"`); attributePath.MatchString(inner) || code.MatchString(inner) || strings.Count(inner, " ") > 1 {
			return `"` + inner + `"`
		}
		return "#"
	})
	breaks = []int{0}
	start := 0
	for i := range len(text) - 1 {
		if text[i+1] == ' ' && strings.IndexByte(":.;,!?]", text[i]) >= 0 {
			all, start = append(all, words(text[start:i])...), i+2
			breaks = append(breaks, len(all))
		}
	}
	all = append(all, words(text[start:])...)
	return all, append(breaks, len(all))
}

// breaksAt takes a place up to the end of the words, which is the last break.
func (w *Wording) breaksAt(i int) bool { return w.Breaks[sort.SearchInts(w.Breaks, i)] == i }

// words drops ids, numbers, paths and filler.
func words(text string) []string {
	var out []string
	isOutside := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	isPathSign := func(r rune) bool { return r == '/' || r == '\\' || r == '@' || r == '$' }
	for field := range strings.FieldsSeq(strings.ToLower(text)) {
		if strings.ContainsFunc(strings.Trim(field, `\"`), isPathSign) {
			continue
		}
		for word := range strings.FieldsFuncSeq(field, isOutside) {
			if !isID(word) && !slices.Contains(filler, word) {
				out = append(out, word)
			}
		}
	}
	return out
}

func isID(word string) bool {
	if strings.ContainsFunc(word, func(r rune) bool { return '0' <= r && r <= '9' || r == '-' }) {
		return !noID.MatchString(word)
	}
	// This is hex that happens to have no digit.
	return len(word) >= 8 && strings.Trim(word, "abcdef") == ""
}

func sameMessage(a, b Finding) bool {
	short, long := WordingOf(a), WordingOf(b)
	if len(short.Words) > len(long.Words) {
		short, long = long, short
	}
	if len(short.Words) == 0 {
		return a.Text() == b.Text()
	}
	return slices.Equal(short.Words, long.Words) || long.holds(short) || sameEnd(short, long) ||
		a.Summary == b.Summary && (endsWith(long.Detail, short.Detail) || endsWith(short.Detail, long.Detail))
}

// endsWith reports whether a detail is the other with some words before it, such as the attribute's name.
func endsWith(detail, other []string) bool {
	return len(other) >= specific && len(other) <= len(detail) && slices.Equal(other, detail[len(detail)-len(other):])
}

// holds reports whether w is the other message with a prefix, or with advice at the end.
func (w *Wording) holds(other *Wording) bool {
	n := len(other.Words)
	// Two words alone say too little.
	return n > 2 && slices.ContainsFunc(w.Breaks, func(i int) bool {
		return i+n <= len(w.Words) && slices.Equal(w.Words[i:i+n], other.Words) && w.breaksAt(i+n)
	})
}

// specific is how many words make a message unlikely to come from two faults.
const specific = 6

// sameEnd reports whether each message has a prefix of its own before a common end.
func sameEnd(short, long *Wording) bool {
	x, y, shared := short.Words, long.Words, 0
	for n := 1; n <= len(x) && x[len(x)-n] == y[len(y)-n]; n++ {
		if short.breaksAt(len(x)-n) && long.breaksAt(len(y)-n) {
			shared = n
		}
	}
	if shared < 2 || 2*shared < len(x) {
		return false
	}
	x, y = x[:len(x)-shared], y[:len(y)-shared]
	if conflict(x, y, func(w string) bool { return strings.Contains(w, "_") }) || conflict(stems(x), stems(y), isOperation) {
		return false
	}
	// Many faults end in "access denied", so before a short end one prefix must be a rewording of the other.
	return shared >= specific && 3*shared >= 2*len(long.Words) || subset(stems(x), stems(y)) || subset(stems(y), stems(x))
}

// conflict reports whether both lists have words of some sort, and not the same ones.
func conflict(x, y []string, ofSort func(string) bool) bool {
	other := func(w string) bool { return !ofSort(w) }
	x, y = slices.DeleteFunc(slices.Clone(x), other), slices.DeleteFunc(slices.Clone(y), other)
	return len(x) > 0 && len(y) > 0 && (!subset(x, y) || !subset(y, x))
}

func isOperation(stem string) bool {
	return slices.Contains([]string{"creat", "read", "updat", "delet"}, stem)
}

var ending = regexp.MustCompile(`(ing|ion|ed|e)$`)

// stems makes "create", "creating" and "creation" one word.
func stems(words []string) (out []string) {
	for _, w := range words {
		out = append(out, ending.ReplaceAllString(w, ""))
	}
	return out
}

func subset(x, y []string) bool {
	sorted := slices.Sorted(slices.Values(y))
	return !slices.ContainsFunc(x, func(w string) bool {
		_, found := slices.BinarySearch(sorted, w)
		return !found
	})
}
