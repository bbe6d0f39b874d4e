package redact

import (
	"encoding/base64"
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
	flag       = regexp.MustCompile(`(?:^|\s)--([\w-]+) +`)
	element    = regexp.MustCompile(`<([\w.-]+)>([^<]+)</`)
	pairName   = regexp.MustCompile(`(?i)(?:name|key)(?:` + quote + `)?[ \t]*[:=][ \t]*(?:` + quote + `)?([\w./:-]+)`)
	pairValue  = regexp.MustCompile(`(?i)^[^{}]{0,200}?value(?:` + quote + `)?([ \t]*[:=][ \t]*)`)

	openingQuote = regexp.MustCompile(`^` + quote)
	lineEnd      = regexp.MustCompile(`\n|\\+[nr]|$`)
	wordEnd      = regexp.MustCompile(`\s|\\+[nrt]|` + quote + `|[;&]\s|[;&][\w ]+=|;?$`)
	lineStart    = regexp.MustCompile(`(?:^"?|(\n|\\n))[ \t-]*$`)
	// standIn matches what only refers to a secret, or says that one is left out.
	standIn    = regexp.MustCompile(`\$\{|^\$\(|^\$[A-Za-z_]\w*$|\{\{|^\((known|sensitive value)|^VALUE$|^<<|^<\w+>$|^[\[|>=]|^\{$|^\{\\*"|^\{\}`)
	expression = regexp.MustCompile(`^(var|local|data|module|each|self|ephemeral|[a-z0-9]+_\w+)\.|^[\w.:]*[(\[{!]`)
	errorCode  = regexp.MustCompile(`^[A-Z][a-z]`)
)

// placedSecrets finds what is secret by where it stands: in an address, or after a credential's name.
func placedSecrets(text string) []span {
	found := inAddresses(text)
	if !hasStem(text) {
		return found
	}
	add := func(s span, ok bool) {
		value := text[s.start:s.end]
		if ok && value != "" && !standIn.MatchString(value) && !slices.Contains(switches, strings.ToLower(strings.TrimRight(value, ",}"))) {
			found = append(found, s)
		}
	}
	for _, m := range assignment.FindAllStringSubmatchIndex(text, -1) {
		if name := text[m[2]:m[3]]; Credential(name[strings.LastIndex(name, ".")+1:]) && name != "PWD" && name != "OLDPWD" {
			add(assignedValue(text, span{m[2], m[3]}, span{m[4], m[5]}))
		}
	}
	for _, m := range flag.FindAllStringSubmatchIndex(text, -1) {
		if Credential(text[m[2]:m[3]]) {
			value, quoted := valueAt(text, m[1])
			add(value, quoted || hasDigit(text[value.start:value.end]) && text[value.start] != '-')
		}
	}
	for _, m := range element.FindAllStringSubmatchIndex(text, -1) {
		add(span{m[4], m[5]}, Credential(text[m[2]:m[3]]))
	}
	for _, m := range pairName.FindAllStringSubmatchIndex(text, -1) {
		if !Credential(text[m[2]:m[3]]) {
			continue
		}
		// The next name starts another pair.
		if next := pairValue.FindStringSubmatchIndex(text[m[1]:]); next != nil && !pairName.MatchString(text[m[1]:m[1]+next[1]]) {
			value, quoted := valueAt(text, m[1]+next[1])
			add(value, quoted || !expression.MatchString(text[value.start:value.end]))
		}
	}
	return found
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
	word, sign := text[value.start:value.end], text[separator.start:separator.end]
	isNumber := strings.Trim(word, "0123456789,}") == ""
	before := text[max(0, name.start-200):name.start]
	switch {
	case quoted:
		// In "Invalid password: " the mark closes a string.
		return value, !strings.HasPrefix(word, " ") && !strings.HasPrefix(word, ",")
	case word == "", isNumber && !strings.Contains(strings.ToLower(text[name.start:name.end]), "pass"):
		return value, false
	case sign == "=" && strings.HasSuffix(strings.TrimRight(before, " "), ";"):
		// In a connection string only a semicolon ends a value, and braces quote one.
		line := text[value.start : value.start+lineEnd.FindStringIndex(text[value.start:])[0]]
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
		// As in an ARN, or in an IAM action.
		return value, false
	}
	// A line of YAML starts with its key. A message may too, and then goes on in words.
	start := lineStart.FindStringSubmatch(before)
	line := strings.TrimRight(text[value.start:value.start+lineEnd.FindStringIndex(text[value.start:])[0]], `" \`)
	if key := text[name.start:name.end]; start != nil && !errorCode.MatchString(key) && !strings.Contains(key, ".") && (line == word || start[1] != "") {
		return span{value.start, value.start + max(len(line), len(word))}, true
	}
	return value, len(word) >= 6 && hasDigit(word) && !strings.HasSuffix(word, ":") && !strings.HasPrefix(word, "/")
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

var inBase64 = regexp.MustCompile(`^[A-Za-z0-9+/]{16,}={0,2}$`)

// Secrets lists the secrets inside a text such as a script, a file of settings or a JSON document, also in base64.
// They are worth learning, since a message may quote one without what shows it to be secret.
func Secrets(text string) (secrets []string) {
	if len(text) < minAnywhere {
		return nil
	}
	spans := placedSecrets(text)
	if len(text)%4 == 0 && inBase64.MatchString(text) {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(decoded) {
			secrets = Secrets(string(decoded))
			for _, s := range knownFormats(string(decoded)) {
				secrets = append(secrets, string(decoded[s.start:s.end]))
			}
		}
	}
	var document any
	if (text[0] == '{' || text[0] == '[') && hasStem(text) && json.Unmarshal([]byte(text), &document) == nil {
		secrets = append(secrets, inDocument(document)...)
	}
	for _, s := range spans {
		secrets = append(secrets, text[s.start:s.end])
	}
	// A short word would be masked in every sentence that has it.
	return slices.DeleteFunc(secrets, func(s string) bool {
		isWord := !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) })
		return isWord && (len(s) < 7 || Credential(s))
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
			if text, isText := item.(string); isText && (Credential(key) || PairedValue(d, key)) && !standIn.MatchString(text) {
				secrets = append(secrets, text)
			}
			secrets = append(secrets, inDocument(item)...)
		}
	}
	return secrets
}
