package tfcli

import (
	_ "embed"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

//go:embed wording.txt
var wording string

// The sections of wording.txt.
var (
	constraints = worded("constraints")
	mismatch    = worded("mismatch")
	noSchema    = worded("no schema")
	stateTooNew = worded("state too new")
	unsupported = worded("unsupported")
	pluginGone  = worded("plugin gone")
	nameInUse   = worded("name in use")
	conflict    = worded("conflict")
	environment = worded("environment")
	validation  = worded("validation")
	ourWarning  = worded("our warning")
)

// worded is a test for the patterns of one section. They are compiled on first use, since that takes as long as the
// rest of the start.
func worded(section string) func(text string) bool {
	compiled := sync.OnceValue(func() (patterns []pattern) {
		_, rest, _ := strings.Cut(wording, "\n["+section+"]")
		lines, _, _ := strings.Cut(rest, "\n[")
		for line := range strings.Lines(strings.ToLower(lines)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
				patterns = append(patterns, compile(line))
			}
		}
		return patterns
	})
	return func(text string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(compiled(), func(p pattern) bool { return p.matches(text) })
	}
}

// pattern is a regular expression that is run only on a text with one of its words. A plan may have thousands of errors,
// and to look for a word costs a hundredth of what a match does.
type pattern struct {
	expression *regexp.Regexp
	words      []string
}

func compile(expression string) pattern {
	p := pattern{expression: regexp.MustCompile(expression)}
	parsed, _ := syntax.Parse(expression, syntax.Perl)
	p.words = wordsOf(parsed)
	return p
}

func (p pattern) matches(text string) bool {
	hasWord := slices.ContainsFunc(p.words, func(word string) bool { return strings.Contains(text, word) })
	return hasWord && p.expression.MatchString(text)
}

// wordsOf lists words of which every match of an expression has at least one. They may be empty.
func wordsOf(re *syntax.Regexp) []string {
	var parts [][]string
	for _, sub := range re.Sub {
		parts = append(parts, wordsOf(sub))
	}
	shortest := func(words []string) int {
		return len(slices.MinFunc(words, func(a, b string) int { return len(a) - len(b) }))
	}
	switch {
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		return []string{string(re.Rune)}
	case re.Op == syntax.OpAlternate, re.Op == syntax.OpCapture:
		return slices.Concat(parts...)
	case re.Op == syntax.OpConcat:
		return slices.MaxFunc(parts, func(a, b []string) int { return shortest(a) - shortest(b) })
	}
	return []string{""}
}

// endLength is how much of each end of a message says what kind it is. A longer one quotes a document or a log in
// between, in which any word may stand.
const endLength = 4000

func ends(message string) string {
	if len(message) <= 2*endLength {
		return message
	}
	return message[:endLength] + "\n" + message[len(message)-endLength:]
}
