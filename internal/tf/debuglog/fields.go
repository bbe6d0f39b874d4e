package debuglog

import (
	"regexp"
	"strconv"
	"strings"
)

// field is a name with a value: one of an entry's, a header, or a leaf of a body.
type field struct{ name, value string }

type fields []field

// get is the value of the first of some names that is there, in any case.
func (all fields) get(names ...string) string {
	for _, name := range names {
		for _, f := range all {
			if strings.EqualFold(f.name, name) {
				return f.value
			}
		}
	}
	return ""
}

var (
	fieldName  = regexp.MustCompile(`\s([@\w.-]+)=`)
	blockValue = regexp.MustCompile(`^(?:\n  \|.*)+`)
)

// splitFields parts an entry's message from the fields after it, as hclog writes them: bare, quoted, or on lines of
// their own that start with a bar.
func splitFields(text string) (message string, all fields) {
	message = text
	for rest := text; ; {
		at := fieldName.FindStringSubmatchIndex(rest)
		if at == nil {
			return message, all
		}
		if all == nil {
			message = rest[:at[0]]
		}
		value, length := firstValue(rest[at[1]:])
		all, rest = append(all, field{rest[at[2]:at[3]], value}), rest[at[1]+length:]
	}
}

// firstValue reads the value that a text starts with, and says how much of the text that takes.
func firstValue(text string) (value string, length int) {
	if block := blockValue.FindString(text); block != "" {
		return strings.TrimSpace(strings.ReplaceAll(block, "\n  |", "\n")), len(block)
	}
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexAny(text, " \n"); end >= 0 {
			return text[:end], end
		}
		return text, len(text)
	}
	for end := 1; end < len(text); end++ {
		switch text[end] {
		case '\\':
			end++
		case '"':
			if value, err := strconv.Unquote(text[:end+1]); err == nil {
				return value, end + 1
			}
			return strings.ReplaceAll(text[1:end], `\"`, `"`), end + 1
		}
	}
	return text, len(text)
}

// dump is a request or a response as it went over the wire. That is how google, azurerm and the plugin SDK's older
// transport log them.
type dump struct {
	// method and target are a request's, and status is a response's.
	method, target, status string
	headers                fields
	body                   string
}

var (
	startLine = regexp.MustCompile(`(?m)^(?:([A-Z]{3,7}) (\S+) HTTP/[\d.]+|HTTP/[\d.]+ (\d{3})[\w ]*)$`)
	dumpEnd   = regexp.MustCompile(`(?:\n-{20,})?\s*(?:: timestamp=\S+)?\s*$`)
)

// dumpIn finds the dump that an entry holds.
func dumpIn(text string) (dump, bool) {
	if !strings.Contains(text, "HTTP/") {
		return dump{}, false
	}
	at := startLine.FindStringSubmatchIndex(text)
	// A line that comes later than after a title and a rule is part of something else.
	if at == nil || strings.Count(text[:at[0]], "\n") > 2 {
		return dump{}, false
	}
	m := startLine.FindStringSubmatch(text[at[0]:at[1]])
	headers, body, _ := strings.Cut(text[at[1]:], "\n\n")
	d := dump{method: m[1], target: m[2], status: m[3], body: body[:dumpEnd.FindStringIndex(body)[0]]}
	for line := range strings.Lines(headers) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ": "); ok {
			d.headers = append(d.headers, field{name, value})
		}
	}
	return d, true
}
