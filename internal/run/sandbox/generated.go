package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

// minGenerated is the length from which a generated value in a message is taken for a quote, not for chance.
const minGenerated = 4

// randomResults are the attributes in which the random provider gives its values, the most telling last.
var randomResults = []string{"b64_std", "b64_url", "id", "dec", "hex", "result"}

// withoutGenerated returns a function that replaces, in a message, each value that was made up for one trial by the
// reference to it, and so each name that holds a piece of one. An error that quotes such a name then reads the same in every trial.
func withoutGenerated(state tfstate.State, trialID string) func(string) string {
	// Names are often put in lower or upper case on their way to the cloud.
	references, parts := map[string]string{strings.ToLower(trialID): "${" + scenario.TrialID + "}"}, pieces{}
	parts.add(trialID, references[strings.ToLower(trialID)], false)
	for _, i := range state.Instances {
		values := generated(i)
		for _, value := range slices.Sorted(maps.Keys(values)) {
			reference := "${" + i.Address + "." + values[value] + "}"
			references[strings.ToLower(value)] = reference
			if strings.HasPrefix(i.Type, "random_") {
				parts.add(strings.TrimPrefix(value, prefixOf(i)), reference, i.Type == "random_pet")
			}
		}
	}
	longestFirst := slices.SortedFunc(maps.Keys(references), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for i, value := range longestFirst {
		longestFirst[i] = regexp.QuoteMeta(value)
	}
	anyValue := regexp.MustCompile(`(?i)` + strings.Join(longestFirst, "|"))
	return func(text string) string {
		text = anyValue.ReplaceAllStringFunc(text, func(value string) string { return cmp.Or(references[strings.ToLower(value)], value) })
		return nameLike.ReplaceAllStringFunc(text, parts.replace)
	}
}

// prefixOf is the fixed start of a random resource's values.
func prefixOf(i tfstate.Instance) string {
	var arguments struct{ Prefix string }
	_ = json.Unmarshal(i.Attributes, &arguments)
	return arguments.Prefix
}

// pieceLength is the length from which a part of a generated value is in no name by chance.
const pieceLength = 6

// nameLike matches a name that is long enough to have a piece.
var nameLike = regexp.MustCompile(fmt.Sprintf(`[A-Za-z0-9](?:[-_]?[A-Za-z0-9]){%d,}`, pieceLength-1))

// pieces has, for each short run of a generated value's letters and digits, the reference to that value.
type pieces map[string]string

func piecesOf(text string) (all []string) {
	isSeparator := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	letters := strings.Join(strings.FieldsFunc(strings.ToLower(text), isSeparator), "")
	for end := pieceLength; end <= len(letters); end++ {
		all = append(all, letters[end-pieceLength:end])
	}
	return all
}

// add leaves out, of a value that is made of ordinary words, the pieces that lie within one: any message may have those.
func (p pieces) add(value, reference string, ofWords bool) {
	for _, piece := range piecesOf(value) {
		if !ofWords || !strings.Contains(value, piece) {
			p[piece] = reference
		}
	}
}

func (p pieces) replace(name string) string {
	for _, piece := range piecesOf(name) {
		if reference, ok := p[piece]; ok {
			return "…" + reference + "…"
		}
	}
	return name
}

// generated has the attribute of each value that an instance made up: a random resource's results, or an id of letters
// that no argument gave. Ids with digits or hyphens never count when messages are compared.
func generated(i tfstate.Instance) map[string]string {
	var attributes map[string]json.RawMessage
	if i.Data || json.Unmarshal(i.Attributes, &attributes) != nil {
		return nil
	}
	names := map[string]string{}
	note := func(name string) {
		var value string
		if json.Unmarshal(attributes[name], &value) == nil && len(value) >= minGenerated {
			names[value] = name
		}
	}
	switch id := i.ID(); {
	case strings.HasPrefix(i.Type, "random_") && i.Type != "random_password":
		for _, name := range randomResults {
			note(name)
		}
	case onlyLetters.MatchString(id) && strings.Count(string(i.Attributes), `"`+id+`"`) == 1:
		note("id")
	}
	return names
}

var onlyLetters = regexp.MustCompile(`^[A-Za-z]{8,}$`)
