package redact

import (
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
	lineEnd      = regexp.MustCompile(`\n|\\+[nr]|$`)
	wordEnd      = regexp.MustCompile(`\s|\\+[nrt]|` + quote + `|[;&:]\s|;[\w ]+=|</|;?$`)
	queryEnd     = regexp.MustCompile(`&\w+=`)
	lineStart    = regexp.MustCompile(`(?:^"?|(\n|\\n))[ \t-]*$`)
	// standIn matches what only refers to a secret, or says that one is left out.
	standIn    = regexp.MustCompile(`\$\{|^\$\(|^\$[A-Za-z_]\w*$|\{\{|^\((known|sensitive value)|^VALUE$|^<<|^<\w+>$|^\[(\]|$|\{|\\*")|^[|>=]|^\{$|^\{\\*"|^\{\}`)
	expression = regexp.MustCompile(`^(var|local|data|module|each|self|ephemeral|[a-z0-9]+_\w+)\.|^[a-z_][\w:]*\(|^[(\[{!]`)
	errorCode  = regexp.MustCompile(`^[A-Z][a-z]`)
)

// placedSecrets finds what is secret by where it stands: in an address, or after a credential's name.
func placedSecrets(text string) []span {
	found := inAddresses(text)
	if !hasStem(text) {
		return found
	}
	add := func(s span, ok bool) {
		value := s.of(text)
		if ok && value != "" && !standIn.MatchString(value) && !slices.Contains(switches, strings.ToLower(strings.TrimRight(value, ",}"))) {
			found = append(found, s)
		}
	}
	for _, m := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name := text[m[2]:m[3]]
		last := name[strings.LastIndex(name, ".")+1:]
		if Credential(last) && !isWorkDir(name) {
			value, ok := assignedValue(text, span{m[2], m[3]}, span{m[4], m[5]})
			add(value, ok && (itself.MatchString(last) || !isWord(value.of(text))))
		} else if serviceKey.MatchString(name) && !strings.Contains(name, "PUBLIC") {
			value, ok := assignedValue(text, span{m[2], m[3]}, span{m[4], m[5]})
			add(value, ok && Unusual(value.of(text)) && !strings.ContainsAny(value.of(text), "/:"))
		}
	}
	for _, m := range spaced.FindAllStringSubmatchIndex(text, -1) {
		if Credential(text[m[2]:m[3]]) {
			// In a message, a flag's name is followed by a short word.
			value, quoted := valueAt(text, m[1])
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
			value, quoted := valueAt(text, at)
			add(value, quoted || !expression.MatchString(value.of(text)))
		}
	}
	return found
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
func valueAt(text string, i int) (value span, quoted bool) {
	rest := text[i:]
	opening := openingQuote.FindString(rest)
	if opening == "" {
		return span{i, i + wordEnd.FindStringIndex(rest)[0]}, false
	}
	// A mark with more backslashes before it than the opening one has is part of the string.
	for end := len(opening); end < len(rest) && rest[end] != '\n'; end++ {
		if strings.HasPrefix(rest[end:], opening) && rest[end-1] != '\\' {
			return span{i + len(opening), i + end}, true
		}
	}
	// This is the end of a string, as in "password=" + password, or one that was cut short.
	i += len(opening)
	return span{i, i + wordEnd.FindStringIndex(text[i:])[0]}, false
}

// assignedValue is the value after a name and a separator. It reports false where those are more likely prose or code.
func assignedValue(text string, name, separator span) (span, bool) {
	value, quoted := valueAt(text, separator.end)
	key, word, sign := name.of(text), value.of(text), separator.of(text)
	isNumber := strings.Trim(word, "0123456789,}") == ""
	before := text[max(0, name.start-200):name.start]
	switch {
	case quoted:
		// In "Invalid password: " the mark closes a string.
		return value, !strings.HasPrefix(word, " ") && !strings.HasPrefix(word, ",")
	case word == "", isNumber && len(word) < 8 && !strings.Contains(strings.ToLower(key), "pass"):
		return value, false
	case sign == "=" && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")):
		if next := queryEnd.FindStringIndex(word); next != nil {
			value.end = value.start + next[0]
		}
		return value, true
	case sign == "=" && (strings.HasSuffix(strings.TrimRight(before, " "), ";") || errorCode.MatchString(key)):
		// In a connection string only a semicolon ends a value, and braces quote one.
		line := restOfLine(text, value.start)
		if closing := strings.Index(line, "}"); strings.HasPrefix(line, "{") && closing > 0 {
			value.end = value.start + closing + 1
		} else if semicolon := strings.Index(line, ";"); semicolon > 0 {
			value.end = value.start + semicolon
		}
		return value, true
	case sign == "=":
		return value, true
	case strings.TrimSpace(sign) != ":":
		return value, !expression.MatchString(word)
	case sign == ":":
		// An ARN and an IAM action have such names in the middle of a word.
		return value, !strings.HasSuffix(before, ":") && itself.MatchString(key) && Unusual(word) && !strings.ContainsAny(word, ":/")
	}
	if indent := blockScalar.FindString(text[value.start:]); indent != "" {
		start := value.start + len(indent)
		return span{start, start + len(restOfLine(text, start))}, true
	}
	// A line of YAML or a header starts with its key. A message may too, and then goes on in words.
	if start := lineStart.FindStringSubmatchIndex(before); start != nil {
		line, afterBreak := restOfLine(text, value.start), start[2] >= 0
		if !strings.HasSuffix(line, "...") && (line == word || afterBreak && !errorCode.MatchString(key) && !strings.Contains(key, ".")) {
			return span{value.start, value.start + max(len(line), len(word))}, true
		}
	}
	return value, len(word) >= 6 && hasDigit(word) && !strings.HasPrefix(text[value.end:], ":") && !strings.HasPrefix(word, "/")
}

// restOfLine is the text from i to the end of its line, or of the string that it is quoted in.
func restOfLine(text string, i int) string {
	return strings.TrimRight(text[i:i+lineEnd.FindStringIndex(text[i:])[0]], `" \`)
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

var inBase64 = regexp.MustCompile(`^[A-Za-z0-9+/]{16,}={0,2}$`)

// Secrets lists the secrets inside a text such as a script, a file of settings or a JSON document, also in base64.
// They are worth learning, since a message may quote one without what shows it to be secret.
func Secrets(text string) (secrets []string) {
	if len(text) < minAnywhere {
		return nil
	}
	if len(text)%4 == 0 && inBase64.MatchString(text) {
		if decoded := fromBase64(text); utf8.Valid(decoded) {
			inner := string(decoded)
			secrets = append(Secrets(inner), textsOf(inner, knownFormats(inner))...)
		}
	}
	var document any
	if (text[0] == '{' || text[0] == '[') && hasStem(text) && json.Unmarshal([]byte(text), &document) == nil {
		secrets = append(secrets, inDocument(document)...)
	}
	secrets = append(secrets, textsOf(text, placedSecrets(text))...)
	// A short word would be masked in every sentence that has it.
	return slices.DeleteFunc(secrets, func(s string) bool {
		return isWord(s) && (len(s) < 7 || Credential(s))
	})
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
		for key, item := range d {
			if text, isText := item.(string); isText && (Credential(key) && (itself.MatchString(key) || !isWord(text)) || PairedValue(d, key)) && !standIn.MatchString(text) {
				secrets = append(secrets, text)
			}
			secrets = append(secrets, inDocument(item)...)
		}
	}
	return secrets
}
