package redact

import (
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// No pattern finds every password in a script, so a value is shown only if it has one of the shapes in this file.

var (
	// oneWord is a name, an id, an address or a path. It has none of the characters that join or quote commands.
	oneWord = regexp.MustCompile(`^[\pL\pM\pN_.,:/\\@#%&?=+*~^!$(){}\[\]-]*$`)
	symbols = regexp.MustCompile(`^[^\pL\pN]*$`)
	// phrase has only letters and small numbers. From three words on it starts with a capital, as a command does not.
	phrase = regexp.MustCompile(`^(?:\pL+ +(?:\pL+|\d{1,4})|\p{Lu}\pL*(?:[,:]? +(?:\pL+|\d{1,4}))+\.?)$`)
	// sentence is what a description may be. None of its words is a flag.
	sentence = regexp.MustCompile(`^(?:(?:[\pL\pN("'#][\pL\pM\pN_.,:/()'"!?%@+*-]*|[-&/<>=]=?)(?: +|$))+$`)
	schedule = regexp.MustCompile(`^(?:(?:cron|rate)\([\w ,*?/#-]+\)|[\d*?/,-]+(?: [\dA-Z*?/,#-]{1,20}){4,6}|[\d .,:=<>~!+TZ-]+)$`)

	// These match the end of a place, which is a value's path in lower case, with dots and without indexes.
	describes = regexp.MustCompile(`(?:description|name|comment|title|label|message|notes?|summary|reason|\bsid|\b(?:tags|tags_all|labels)\..*)$`)
	runs      = regexp.MustCompile(`(?:(?:user|custom)[_-]?data|script|command|cmd|args|argv|arguments|entry_?point|\binline|\bexec|\brun)(?:s|_?line|_?base64|_to_execute)?$`)
	runStems  = []string{"user", "custom", "script", "command", "cmd", "arg", "entry", "inline", "exec", "run"}
	digests   = regexp.MustCompile(`(?:hash|sha\d*|md5|digest|etag|fingerprint|checksum)$`)

	index        = regexp.MustCompile(`\[\d+\]|"\]`)
	escapedSpace = regexp.MustCompile(`%(?:20|09|0[Aa])|\+-|\+\w+\+\w+\+`)
	longWord     = regexp.MustCompile(`[a-z]{6}`)
	flag         = regexp.MustCompile(`^--?[A-Za-z]`)
	// shell is what makes a line a command wherever it stands: a flag, a pipe, a list of commands, a variable that is set.
	shell = regexp.MustCompile(` --?[A-Za-z]|\S ?(?:\||&&) ?[a-z]+\b|\$\(|^#!|^(?:export |set )?[A-Z_]+=\S+ |^export `)
)

const (
	maxWord     = 512
	maxSentence = 300
)

// Place says where a value stands, which decides how much of it may be shown.
type Place struct {
	// Path leads to the value, as in metadata["startup-script"].
	Path string
	// InCommand is set for an item of a list that has a flag, and so is a command's arguments.
	InCommand bool
}

// IsFlag reports whether an item of a list makes that list a command's arguments.
func IsFlag(item string) bool { return flag.MatchString(item) }

func (p Place) name() string {
	return strings.ToLower(strings.ReplaceAll(index.ReplaceAllString(p.Path, ""), `["`, "."))
}

func (p Place) isRun() bool { return p.InCommand || mayRun(p.Path) && runs.MatchString(p.name()) }

// mayRun is a quick test for whether a path may match [runs].
func mayRun(path string) bool { return holdsAny(strings.ToLower(path), runStems...) }

// isPlain reports whether a text is safe to show.
func (p Place) isPlain(text string) bool {
	text = strings.TrimSpace(text)
	switch {
	case text == "" || text == finding.Masked || hiddenText.MatchString(text):
		return true
	case p.isRun() || len(text) > maxWord:
		return false
	case !digests.MatchString(p.name()) && isEncoded(text):
		return false
	case len(text) < MinSecret || symbols.MatchString(text):
		return true
	case oneWord.MatchString(text):
		return isOneWord(text)
	}
	return phrase.MatchString(text) || schedule.MatchString(text) ||
		len(text) <= maxSentence && describes.MatchString(p.name()) && sentence.MatchString(text)
}

// isOneWord rules out a command whose spaces are escaped.
func isOneWord(text string) bool {
	hasSpaces := escapedSpace.MatchString(text) && !inBase64(text)
	return !hasSpaces && !holdsAny(text, "&&", "$(", "${IFS}")
}

func isEncoded(text string) bool {
	for _, piece := range textsOf(text, base64Std.runs(text, minRandom)) {
		if isRandom(piece) && !longWord.MatchString(piece) {
			return true
		}
	}
	return len(blobs(text)) > 0
}

// isScript reports whether a text that is not plain is surely a script or a file's content. Only those are hidden in
// messages as well, where a sentence of the module's, such as a validation's, must stay readable.
func (p Place) isScript(text string) bool {
	text = strings.TrimSpace(text)
	if !strings.ContainsAny(text, space) || strings.HasSuffix(p.name(), "error_message") || p.isPlain(text) {
		return false
	}
	return strings.Contains(text, "\n") || p.isRun() || shell.MatchString(text)
}
