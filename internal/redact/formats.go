package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"github.com/tfbisect/tfbisect/finding"
)

// withoutPEM masks PEM blocks. One that is cut short ends where its base64 does.
func withoutPEM(text string) string {
	var out strings.Builder
	// Once a block has no end, no later one has.
	for mayEnd := true; ; {
		before, rest, found := cutAtPEMLine(text, "-----BEGIN ")
		if !found {
			return out.String() + text
		}
		out.WriteString(before + finding.Masked)
		if mayEnd {
			_, text, mayEnd = cutAtPEMLine(rest, "-----END ")
		}
		if !mayEnd {
			text = rest[len(pemBody.FindString(rest)):]
		}
	}
}

var pemBody = regexp.MustCompile(`^(?:(?:\s|\\[nr])*[A-Za-z0-9+/=]{16,})*`)

// cutAtPEMLine cuts a text around the first opening that is followed by a label and five dashes.
func cutAtPEMLine(text, opening string) (before, after string, found bool) {
	for rest := text; strings.Contains(rest, opening); {
		_, rest, _ = strings.Cut(rest, opening)
		pastLabel := strings.TrimLeft(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ")
		if after, found = strings.CutPrefix(pastLabel, "-----"); found && len(pastLabel) < len(rest) {
			return text[:len(text)-len(rest)-len(opening)], after, true
		}
	}
	return text, "", false
}

// format is the shape of one service's tokens.
type format struct {
	// keywords are in lower case, and every match holds one.
	keywords []string
	// pattern is compiled on first use: all of them together would take longer than a small search.
	pattern func() *regexp.Regexp
	// quick, if set, matches the same texts in less time.
	quick func() *regexp.Regexp
}

func newFormat(pattern string, keywords ...string) format {
	return format{keywords: keywords, pattern: onFirstUse(pattern)}
}

func onFirstUse(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// mayMatch lists the patterns of those formats whose keywords a text has. Patterns are slow, and most texts have none.
func mayMatch(formats []format, text string) (patterns []*regexp.Regexp) {
	lower := strings.ToLower(text)
	for _, f := range formats {
		if holdsAny(lower, f.keywords...) && (f.quick == nil || f.quick().MatchString(text)) {
			patterns = append(patterns, f.pattern())
		}
	}
	return patterns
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
			f := newFormat(rule.Regex, rule.Keywords...)
			if nameStart.MatchString(rule.Regex) {
				f.quick = onFirstUse(nameStart.ReplaceAllString(rule.Regex, "$1$2"))
			}
			all = append(all, f)
		}
	}
	return all
})

// nameStart matches how many rules begin: with what a name may have before the keyword, which takes fifty steps for
// each byte of a text. Its groups are the flags around that.
var nameStart = regexp.MustCompile(`^(\(\?i\))?\Q[\w.-]{0,50}?\E(?:(\(\?i:)\Q[\w.-]{0,50}?\E)?`)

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
	// cloudTokens are an AWS key's id, a Google API key, a JSON Web Token, a token of HCP Terraform or Vault, and a Slack webhook.
	cloudTokens = []format{
		newFormat(`\bA[KS]IA[A-Z2-7]{16}\b`, "akia", "asia"),
		newFormat(`\bAIza[\w-]{35}`, "aiza"),
		newFormat(`\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*`, "eyj"),
		newFormat(`\b\w+\.atlasv1\.[\w=-]+`, ".atlasv1."),
		newFormat(`\bhv[sb]\.[\w-]{24,}`, "hvs.", "hvb."),
		newFormat(`(?:https://)?hooks\.slack\.com/[\w/]{30,}`, "hooks.slack.com/"),
	}
	// camelWords is two words in a row, which a name has and a random text seldom does.
	camelWords   = regexp.MustCompile(`(?:[A-Z][a-z]{3,}){2}`)
	alphanumeric = alphanumericAnd("")
)

// minRandom is the length from which a piece of text can be told to be random.
const minRandom = 20

// commonTokens finds the most common shapes of token, with or without the rules of gitleaks.
func commonTokens(text string) (found []span) {
	if !hasLongWord(text) {
		return nil
	}
	for _, pattern := range mayMatch(cloudTokens, text) {
		found = append(found, matches(pattern, text, 0)...)
	}
	if len(alphanumeric.runs(text, minRandom)) == 0 {
		return found
	}
	for _, m := range prefixedToken.FindAllStringSubmatchIndex(text, -1) {
		rest := text[m[2]:m[3]]
		pieces := textsOf(rest, alphanumeric.runs(rest, minRandom))
		if len(pieces) > 0 && hasDigit(pieces[0]) && isRandom(pieces[0]) && !camelWords.MatchString(pieces[0]) {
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
	for _, pattern := range mayMatch(formats(), text) {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			// Where a rule's first group is long enough to be the token, the rest of the match is only around it.
			if len(match) > 2 && match[3]-match[2] >= minToken {
				match = match[2:]
			}
			found = append(found, span{match[0], match[1]})
		}
	}
	return found
}
