package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

// A PEM block that is cut short ends where its base64 does.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]+-----(?:.*?-----END [A-Z0-9 ]+-----|(?:(?:\s|\\[nr])*[A-Za-z0-9+/=]{16,})*)`)

// format is the shape of one service's tokens.
type format struct {
	// keywords are in lower case, and every match holds one.
	keywords []string
	// pattern is compiled on first use: all of them together would take longer than a small search.
	pattern func() *regexp.Regexp
}

// scannerRules is a configuration of the secret scanner gitleaks, or empty.
var scannerRules string

// UseRules has tokens masked by the rules of gitleaks too. It must be called before anything is masked. The command
// passes them in, because the package that holds them would add 18 modules to every program that imports the library.
func UseRules(config string) { scannerRules = config }

// formats are the rules of gitleaks. Its own detector is not used, since it compiles every rule
// at once, and passes over what looks like an example or has little entropy, which a mask must not.
var formats = sync.OnceValue(func() (all []format) {
	var config struct {
		Rules []struct {
			ID, Regex, Path string
			Keywords        []string
		}
	}
	if _, err := toml.Decode(scannerRules, &config); err != nil {
		panic("the built-in rules of gitleaks cannot be read: " + err.Error())
	}
	for _, rule := range config.Rules {
		// The generic rule takes any "key" for a secret, such as a KMS key's id. A rule with a path is for one kind of file.
		if rule.ID != "generic-api-key" && rule.Path == "" && rule.Regex != "" {
			all = append(all, format{rule.Keywords, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(rule.Regex) })})
		}
	}
	return all
})

// minToken is the length of the shortest token of any format.
const minToken = 16

// hasLongWord is a quick test for whether a text may hold a token. Every value of every change comes by here.
func hasLongWord(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(space+`"'`, r) }) {
		if len(word) >= minToken {
			return true
		}
	}
	return false
}

var (
	// prefixedToken is how most services make a token: a short prefix that names the service, and a random rest.
	prefixedToken = regexp.MustCompile(`\b[a-z][a-z0-9]{1,11}[_-]([\w-]{20,})`)
	// cloudToken is an AWS key's id, a Google API key, a JSON Web Token, a token of HCP Terraform or Vault, or a Slack webhook.
	cloudToken = regexp.MustCompile(`\bA[KS]IA[A-Z2-7]{16}\b|\bAIza[\w-]{35}|\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*|` +
		`\b\w+\.atlasv1\.[\w=-]+|\bhv[sb]\.[\w-]{24,}|(?:https://)?hooks\.slack\.com/[\w/]{30,}`)
	// camelWords is two words in a row, which a name has and a random text seldom does.
	camelWords   = regexp.MustCompile(`(?:[A-Z][a-z]{3,}){2}`)
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
)

// commonTokens finds the most common shapes of token, with or without the rules of gitleaks.
func commonTokens(text string) (found []span) {
	if !hasLongWord(text) {
		return nil
	}
	found = matches(cloudToken, text, 0)
	for _, m := range prefixedToken.FindAllStringSubmatchIndex(text, -1) {
		rest := alphanumeric.FindString(text[m[2]:m[3]])
		if hasDigit(rest) && isRandom(rest) && !camelWords.MatchString(rest) {
			found = append(found, span{m[0], m[1]})
		}
	}
	return found
}

// knownFormats finds the tokens that can be told by their shape alone.
func knownFormats(text string) (found []span) {
	if !hasLongWord(text) {
		return nil
	}
	lower := strings.ToLower(text)
	for _, f := range formats() {
		if !holdsAny(lower, f.keywords...) {
			continue
		}
		for _, match := range f.pattern().FindAllStringSubmatchIndex(text, -1) {
			// Where a rule's first group is long enough to be the token, the rest of the match is only around it.
			if len(match) > 2 && match[3]-match[2] >= minToken {
				match = match[2:]
			}
			found = append(found, span{match[0], match[1]})
		}
	}
	return found
}
