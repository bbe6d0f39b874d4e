package redact

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// quote is a quotation mark, also in a text that has been quoted once or more itself.
const quote = `\\*["']`

var (
	assignment = regexp.MustCompile(`([A-Za-z_][\w.-]*)(?:` + quote + `\]?)?([ \t]*(?:=>|:=|=|:)[ \t]*)`)
	// spaced is a flag or a Dockerfile's variable, whose value follows a space.
	spaced = regexp.MustCompile(`(?:^|\s|"|\\n)(?:--|ENV |ARG |setx? )([\w-]+) +`)
	// serviceKey is a variable such as STRIPE_KEY, whose name alone does not say that it is a secret.
	serviceKey = regexp.MustCompile(`^[A-Z0-9_]+_KEY$`)
	element    = regexp.MustCompile(`<([\w.-]+)>([^<]+)</`)
	pairName   = regexp.MustCompile(`(?i)(?:name|key)(?:` + quote + `)?[ \t]*[:=>][ \t]*(?:` + quote + `)?([\w./:-]+)`)
	pairValue  = regexp.MustCompile(`(?i)[^/]value(?:` + quote + `)?[ \t]*[:=>][ \t]*`)
	// pairEdge is where one pair ends and the next begins: at a brace, or at an item of a YAML list.
	pairEdge    = regexp.MustCompile(`[{}]|(?:^"?|\n|\\n)[ \t]*-|</?(?:property|entry)>`)
	blockScalar = regexp.MustCompile(`^[|>][+-]?[ \t]*(?:\n|\\+n)[ \t]+`)

	openingQuote = regexp.MustCompile(`^` + quote)
	// lineEnd takes in the end of a string that the line is quoted in.
	lineEnd      = regexp.MustCompile(`[" \\]*(?:\n|\\[nr]|$)`)
	wordEnd      = regexp.MustCompile(`\s|\\+[nrt]|` + quote + `|[;&:]\s|;[\w ]+=|</|;$`)
	queryEnd     = regexp.MustCompile(`&\w+=`)
	semicolon    = regexp.MustCompile(`;`)
	closingBrace = regexp.MustCompile(`\}`)
	slashOrColon = regexp.MustCompile(`[/:]`)
	digit        = regexp.MustCompile(`\p{Nd}`)
	// A value that matches standIn or has a template only refers to a secret, or says that one is left out.
	standIn    = regexp.MustCompile(`^(?:\$\(|\$[A-Za-z_]\w*$|\((known|sensitive value)|VALUE$|<<|<\w+>$|\[(\]|$|\{|\\*")|[|>=]|\{$|\{\\*"|\{\})`)
	template   = regexp.MustCompile(`[${]\{`)
	expression = regexp.MustCompile(`^(?:(var|local|data|module|each|self|ephemeral|[a-z0-9]+_\w+)\.|[a-z_][\w:]*\(|[(\[{!])`)
	errorCode  = regexp.MustCompile(`^[A-Z][a-z]`)
)

// placedSecrets finds what is secret by where it stands: in an address, or after a credential's name.
func placedSecrets(text string) []span {
	found := inAddresses(text)
	if !hasStem(text) {
		return found
	}
	s := scan{text, map[*regexp.Regexp]span{}}
	add := func(value span, ok bool) {
		if ok && s.mayBeSecret(value) {
			found = append(found, value)
		}
	}
	for _, m := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name := text[m[2]:m[3]]
		last := name[strings.LastIndex(name, ".")+1:]
		if Credential(last) && !isWorkDir(name) {
			value, ok := s.assignedValue(span{m[2], m[3]}, span{m[4], m[5]})
			add(value, ok && (itself.MatchString(last) || !isWord(value.of(text))))
		} else if serviceKey.MatchString(name) && !strings.Contains(name, "PUBLIC") {
			value, ok := s.assignedValue(span{m[2], m[3]}, span{m[4], m[5]})
			add(value, ok && s.isKey(value))
		}
	}
	// The other forms have a space, a tag or a value's label, and a state's values are mostly one word.
	if !holdsAny(strings.ToLower(text), " ", "</", "value") {
		return found
	}
	for _, m := range spaced.FindAllStringSubmatchIndex(text, -1) {
		if Credential(text[m[2]:m[3]]) {
			// In a message, a flag's name is followed by a short word.
			value, quoted := s.valueAt(m[1])
			word := value.of(text)
			add(value, quoted || !strings.HasPrefix(word, "-") && (!isWord(word) || len(word) >= 10))
		}
	}
	for _, m := range element.FindAllStringSubmatchIndex(text, -1) {
		add(span{m[4], m[5]}, Credential(text[m[2]:m[3]]))
	}
	for _, m := range pairName.FindAllStringSubmatchIndex(text, -1) {
		if !Credential(text[m[2]:m[3]]) {
			continue
		}
		if at, ok := pairedWith(text, span{m[0], m[1]}); ok {
			value, quoted := s.valueAt(at)
			add(value, quoted || !expression.MatchString(value.of(text)))
		}
	}
	return found
}

// mayBeSecret rules out a value that is empty, a switch, or a stand-in for a secret.
func (s scan) mayBeSecret(value span) bool {
	text := value.of(s.text)
	if text == "" || len(text) <= maxWord && isSwitch(strings.TrimRight(text, ",}")) {
		return false
	}
	// Both characters of a template's start must lie in the value.
	return !standIn.MatchString(text) && !s.has(span{value.start, value.end - 1}, template)
}

// isKey reports whether a value is [Unusual], and no path or address.
func (s scan) isKey(value span) bool {
	hasLetter := strings.ContainsFunc(value.of(s.text), unicode.IsLetter)
	return value.len() >= minAnywhere && hasLetter && s.has(value, digit) && !s.has(value, slashOrColon)
}

// pairReach is how far from a pair's name its value is looked for.
const pairReach = 400

// pairedWith finds where the value starts that belongs to the name of a name and value pair. It may come first.
func pairedWith(text string, name span) (at int, ok bool) {
	after := text[name.end:min(len(text), name.end+pairReach)]
	if edge := pairEdge.FindStringIndex(after); edge != nil {
		after = after[:edge[0]]
	}
	if m := pairValue.FindStringIndex(after); m != nil {
		return name.end + m[1], !pairName.MatchString(after[:m[0]])
	}
	from := max(0, name.start-pairReach)
	if edges := pairEdge.FindAllStringIndex(text[from:name.start], -1); edges != nil {
		from += edges[len(edges)-1][1] - 1
	}
	if m := pairValue.FindStringIndex(text[from:name.start]); m != nil {
		return from + m[1], !pairName.MatchString(text[from:name.start])
	}
	return 0, false
}

func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}

// valueAt is the quoted string or the word that starts at i.
func (s scan) valueAt(i int) (value span, quoted bool) {
	rest := s.text[i:]
	opening := openingQuote.FindString(rest)
	// A mark with more backslashes before it than the opening one has is part of the string.
	for end := len(opening); opening != "" && end < len(rest) && rest[end] != '\n'; end++ {
		if rest[end-1] != '\\' && strings.HasPrefix(rest[end:], opening) {
			return span{i + len(opening), i + end}, true
		}
	}
	// A mark without another is the end of a string, as in "password=" + password, or opens one that was cut short.
	i += len(opening)
	return span{i, s.next(wordEnd, i)}, false
}

// assignedValue is the value after a name and a separator. It reports false where those are more likely prose or code.
func (s scan) assignedValue(name, separator span) (span, bool) {
	text := s.text
	value, quoted := s.valueAt(separator.end)
	key, word, sign := name.of(text), value.of(text), separator.of(text)
	isSmallNumber := len(word) < 8 && strings.Trim(word, "0123456789,}") == ""
	before := text[max(0, name.start-200):name.start]
	switch {
	case quoted:
		// In "Invalid password: " the mark closes a string.
		return value, !strings.HasPrefix(word, " ") && !strings.HasPrefix(word, ",")
	case word == "", isSmallNumber && !strings.Contains(strings.ToLower(key), "pass"):
		return value, false
	case sign == "=" && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")):
		value.end = min(value.end, s.next(queryEnd, value.start))
		return value, true
	case sign == "=" && (strings.HasSuffix(strings.TrimRight(before, " "), ";") || errorCode.MatchString(key)):
		// In a connection string only a semicolon ends a value, and braces quote one.
		line := s.restOfLine(value.start)
		if word[0] == '{' && s.has(line, closingBrace) {
			value.end = s.next(closingBrace, value.start) + 1
		} else if word[0] != ';' && s.has(line, semicolon) {
			value.end = s.next(semicolon, value.start)
		}
		return value, true
	case sign == "=":
		return value, true
	case strings.TrimSpace(sign) != ":":
		return value, !expression.MatchString(word)
	case sign == ":":
		// An ARN and an IAM action have such names in the middle of a word.
		return value, !strings.HasSuffix(before, ":") && itself.MatchString(key) && s.isKey(value)
	}
	if indent := blockScalar.FindString(text[value.start:]); indent != "" {
		return s.restOfLine(value.start + len(indent)), true
	}
	// A line of YAML or a header starts with its key. A message may too, and then goes on in words.
	before = strings.TrimRight(before, " \t-")
	afterBreak := strings.HasSuffix(before, "\n") || strings.HasSuffix(before, `\n`)
	if afterBreak || before == "" || before == `"` {
		line := s.restOfLine(value.start)
		isSetting := line == value || afterBreak && !errorCode.MatchString(key) && !strings.Contains(key, ".")
		if isSetting && !strings.HasSuffix(line.of(text), "...") {
			return span{value.start, max(line.end, value.end)}, true
		}
	}
	return value, len(word) >= 6 && hasDigit(word) && !strings.HasPrefix(text[value.end:], ":") && !strings.HasPrefix(word, "/")
}

// restOfLine leads from i to the end of its line, or of the string that it is quoted in.
func (s scan) restOfLine(i int) span { return span{i, s.next(lineEnd, i)} }

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

// Secrets lists the secrets inside a text such as a script, a file of settings or a JSON document, also in base64.
// They are worth learning, since a message may quote one without what shows it to be secret.
func Secrets(text string) (secrets []string) {
	if len(text) < minAnywhere {
		return nil
	}
	if len(text)%4 == 0 && inBase64(text) {
		if decoded := fromBase64(text); utf8.Valid(decoded) {
			inner := string(decoded)
			secrets = append(Secrets(inner), textsOf(inner, knownFormats(inner))...)
		}
	} else {
		secrets = append(inJSONText(text), textsOf(text, withoutRepeats(placedSecrets(text)))...)
	}
	// A short word would be masked in every sentence that has it.
	return slices.DeleteFunc(secrets, func(s string) bool {
		return isWord(s) && (len(s) < 7 || Credential(s))
	})
}

// withoutRepeats cuts the long values that lie within another and end where it does, as those of thousands of
// Password= in one word do. Whole, they would add up to the square of its length. Each is left to overlap the next.
func withoutRepeats(values []span) []span {
	slices.SortFunc(values, func(a, b span) int { return cmp.Or(a.end-b.end, a.start-b.start) })
	cut := slices.Clone(values)
	for i := 1; i+1 < len(values); i++ {
		if values[i].len() > maxWord && values[i-1].end == values[i+1].end {
			cut[i].end = min(values[i].end, values[i+1].start+minAnywhere)
		}
	}
	return cut
}

// inJSONText lists the secrets of a text that is a JSON document.
func inJSONText(text string) []string {
	var document any
	if text[0] != '{' && text[0] != '[' || !hasStem(text) || json.Unmarshal([]byte(text), &document) != nil {
		return nil
	}
	return inDocument(document)
}

func inDocument(document any) (secrets []string) {
	switch d := document.(type) {
	case string:
		return Secrets(d)
	case []any:
		for _, item := range d {
			secrets = append(secrets, inDocument(item)...)
		}
	case map[string]any:
		isPaired := PairedValues(d)
		for key, item := range d {
			text, isText := item.(string)
			isNamed := isText && (isPaired(key) || Credential(key) && (itself.MatchString(key) || !isWord(text)))
			if isNamed && !standIn.MatchString(text) && !template.MatchString(text) {
				secrets = append(secrets, text)
			}
			secrets = append(secrets, inDocument(item)...)
		}
	}
	return secrets
}
