package finding

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Split breaks a change into one finding for each path that identifies it, so that old drift in one attribute
// does not hide a regression in another. Any other finding comes back alone.
func (f Finding) Split() []Finding {
	if f.Kind != Change || f.Action != Update && f.Action != Replace {
		return []Finding{f}
	}
	var parts []Finding
	for _, a := range f.Attributes {
		if f.Action == Update || a.Forces {
			part := f
			part.Attributes = []Attribute{a}
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		f.Attributes = nil
		return []Finding{f}
	}
	return parts
}

// Same reports whether two findings are the same thing, seen twice or in two releases. Changes are the same
// when they share a path that identifies them (see [Finding.Split]).
func Same(a, b Finding) bool {
	if a.Kind != b.Kind {
		return false
	}
	switch a.Kind {
	case Change:
		return a.Address == b.Address && a.Action == b.Action && samePaths(a, b)
	case Output:
		return a.Name == b.Name && a.Digest == b.Digest
	case Exec:
		return (a.Status == 0) == (b.Status == 0)
	case Crash:
		// Which of the resources in flight a crash is reported on is chance, so the address does not count.
		return a.InCore == b.InCore && slices.Equal(words(a.Summary), words(b.Summary))
	}
	return SameResource(a, b) && sameMessage(clauses(a), clauses(b))
}

// SameResource reports whether two findings may be about one resource block. One without an address may be about any.
func SameResource(a, b Finding) bool {
	return a.Address == "" || b.Address == "" || withoutModule(a.Address, b.Address)
}

// withoutModule also accepts a bare address, since an old core's text does not say which module it is in.
func withoutModule(a, b string) bool {
	a, b = StripKeys(a), StripKeys(b)
	if len(a) < len(b) {
		a, b = b, a
	}
	return a == b || !strings.HasPrefix(b, "module.") && strings.HasSuffix(a, "."+b) && !strings.HasSuffix(a, "data."+b)
}

func samePaths(a, b Finding) bool {
	var ours []string
	for _, part := range a.Split() {
		for _, attr := range part.Attributes {
			ours = append(ours, attr.Path)
		}
	}
	known := false
	for _, part := range b.Split() {
		for _, attr := range part.Attributes {
			known = true
			if slices.ContainsFunc(ours, func(p string) bool { return Within(p, attr.Path) || Within(attr.Path, p) }) {
				return true
			}
		}
	}
	// An old core names no paths, and a taint or a trigger has none: the reason is all there is to go by.
	return (len(ours) == 0 || !known) && (a.Reason == b.Reason || a.Reason == "" || b.Reason == "")
}

// Within reports whether path is the attribute parent or lies inside it.
func Within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

var (
	boilerplate = regexp.MustCompile(`(?i)this is (always )?a (bug|problem|error|issue) (in|with) (the provider|terraform|opentofu)[^.]*\.|please report (this|the following)[^.:]*[.:]`)
	ctyValue    = regexp.MustCompile(`cty\.(String|Number(Int|Float|UInt)?|MustParseNumber)Val\((?:"(?:[^"\\]|\\.)*"|[^()]*)\)`)
	// The id in "creating Bucket (my-name)", the style of the large cloud providers.
	bracketedID = regexp.MustCompile(`\s\([^\s()]+\)`)
	quoted      = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	identifier  = regexp.MustCompile(`^"\.?[a-z_][a-z0-9_.\[\]]*"$`)
	longHex     = regexp.MustCompile(`^[a-f]{8,}$`)
	httpStatus  = regexp.MustCompile(`^[45]\d\d$`)
	snakeCase   = regexp.MustCompile(`^[a-z][a-z0-9]{0,7}(_[a-z0-9]{1,12})+$|^[a-z]+\d{1,3}$`)
	filler      = []string{"error", "failed", "unable", "to", "the", "a", "an"}
)

// clauses cuts a message where a prefix may end: between summary and detail, and at each colon.
func clauses(f Finding) [][]string {
	text := strings.Join(strings.Fields(f.Summary+": "+f.Detail), " ")
	text = boilerplate.ReplaceAllString(text, "")
	text = ctyValue.ReplaceAllString(text, "#")
	text = bracketedID.ReplaceAllString(text, "")
	text = quoted.ReplaceAllStringFunc(text, func(q string) string {
		if identifier.MatchString(q) || strings.Count(q, " ") > 1 {
			return q
		}
		return "#"
	})
	var out [][]string
	for clause := range strings.SplitSeq(text, ": ") {
		if w := words(clause); len(w) > 0 {
			out = append(out, w)
		}
	}
	return out
}

// words keeps what stays the same from one run to the next, and drops ids, numbers, paths and filler.
func words(text string) []string {
	var out []string
	for field := range strings.FieldsSeq(strings.ToLower(text)) {
		if strings.ContainsAny(strings.Trim(field, `\"`), `/\@$`) {
			continue
		}
		for word := range strings.FieldsFuncSeq(field, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
		}) {
			if !isID(word) && !slices.Contains(filler, word) {
				out = append(out, word)
			}
		}
	}
	return out
}

func isID(word string) bool {
	if strings.ContainsFunc(word, unicode.IsDigit) {
		return !httpStatus.MatchString(word) && !snakeCase.MatchString(word)
	}
	return longHex.MatchString(word) || strings.Contains(word, "-")
}

func sameMessage(a, b [][]string) bool {
	x, y := slices.Concat(a...), slices.Concat(b...)
	if len(x) > len(y) {
		a, b, x, y = b, a, y, x
	}
	if slices.Equal(x, y) {
		return true
	}
	// The longer one may add a prefix, or advice at the end. Two words alone say too little for that.
	if len(x) > 2 && strings.Contains(" "+strings.Join(y, " ")+" ", " "+strings.Join(x, " ")+" ") {
		return true
	}
	// Or each has a prefix of its own, before a common end that makes up most of the shorter one.
	shared := 0
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0 && slices.Equal(a[i], b[j]); i, j = i-1, j-1 {
		shared += len(a[i])
	}
	return shared >= 2 && 2*shared >= len(x) && !namesDiffer(x[:len(x)-shared], y[:len(y)-shared])
}

// namesDiffer reports whether both prefixes name attributes, and not the same ones: then they are no mere prefixes.
func namesDiffer(x, y []string) bool {
	plain := func(w string) bool { return !strings.Contains(w, "_") }
	x, y = slices.DeleteFunc(slices.Clone(x), plain), slices.DeleteFunc(slices.Clone(y), plain)
	return len(x) > 0 && len(y) > 0 && !slices.Equal(x, y)
}
