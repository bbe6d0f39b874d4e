package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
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

// formats are the rules of the secret scanner gitleaks. Its own detector is not used, since it compiles every rule
// at once, and passes over what looks like an example or has little entropy, which a mask must not.
var formats = sync.OnceValue(func() (all []format) {
	var config struct {
		Rules []struct {
			ID, Regex, Path string
			Keywords        []string
		}
	}
	if _, err := toml.Decode(gitleaks.DefaultConfig, &config); err != nil {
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

// knownFormats finds the tokens that can be told by their shape alone.
func knownFormats(text string) (found []span) {
	if len(text) < minToken || !hasLongWord(text) {
		return nil
	}
	lower := strings.ToLower(text)
	for _, f := range formats() {
		if !slices.ContainsFunc(f.keywords, func(keyword string) bool { return strings.Contains(lower, keyword) }) {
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
