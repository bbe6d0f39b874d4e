package upstream

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	longWord = regexp.MustCompile(`\w{4,}`)
	// commonWord is one that the notes and the messages of unrelated failures share.
	commonWord = regexp.MustCompile(`^(?:error|fail|resource|provider|terraform|attribute|argument|value|creat|updat|delet|read|` +
		`invalid|operation|request|response|status|config|fix|when|with|that|this|from|been|have|does|must|should|cannot|after|before|set)`)
	dataSourceScope = regexp.MustCompile(`(?i)^\W*data[ _-]?source`)

	// wordsForKind are how notes speak of each kind of failure.
	wordsForKind = map[finding.Kind]*regexp.Regexp{
		finding.Crash:   regexp.MustCompile(`crash|panic`),
		finding.Timeout: regexp.MustCompile(`hang|time ?out|wait`),
		finding.Change:  regexp.MustCompile(`diff\b|diffs|drift|replac|re-?creat|force|non.empty|in-place`),
		finding.Warning: regexp.MustCompile(`warning|deprecat`),
	}
)

// concerns reports whether the entry of a fix speaks of a failure that began in a release, and not of another one of the
// same resource type. What it sets as code decides, if it has any, and otherwise its words.
func (e entry) concerns(f finding.Finding, since release.Version) bool {
	text := markdownLink.ReplaceAllString(e.Text, "")
	if dataSourceScope.MatchString(text) && !address.IsData(f.Address) {
		return false
	}
	kind := wordsForKind[f.Kind]
	sameKind := kind != nil && kind.MatchString(strings.ToLower(text))
	// Neither a stack nor a hang says which attribute it comes from.
	if strings.Contains(text, string(since)) || sameKind && (f.Kind == finding.Crash || f.Kind == finding.Timeout) {
		return true
	}
	shown := f.Text()
	for _, a := range f.Telling() {
		shown += " " + a.Path
	}
	telling := func(text string) []string {
		return slices.DeleteFunc(longWord.FindAllString(strings.ToLower(text), -1), func(word string) bool {
			return strings.Contains(f.Type(), word) || !strings.Contains(word, "_") && commonWord.MatchString(word)
		})
	}
	words := telling(strings.Join(codeSpan.FindAllString(text, -1), " "))
	if len(words) == 0 {
		if sameKind || strings.Contains(strings.ToLower(text), "regression") {
			return true
		}
		words = telling(text)
	}
	// An API's error has in camel case what the notes call by its attribute's name.
	flat := strings.NewReplacer("_", "").Replace
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(flat(strings.ToLower(shown)), flat(word)) })
}
