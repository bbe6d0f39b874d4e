package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
)

// minGenerated is the length from which a generated value in a message is taken for a quote, not for chance.
const minGenerated = 4

// randomResults are the attributes in which the random provider gives its values, the most telling last.
var randomResults = []string{"b64_std", "b64_url", "id", "dec", "hex", "result"}

// withoutGenerated returns a function that replaces, in a message, each value that was made up for one state by the
// reference to it. An error that quotes such a name then reads the same in every trial.
func withoutGenerated(state tfstate.State) func(string) string {
	references := map[string]string{}
	for _, i := range state.Instances {
		for value, name := range generated(i) {
			// Names are often put in lower or upper case on their way to the cloud.
			references[strings.ToLower(value)] = "${" + i.Address + "." + name + "}"
		}
	}
	if len(references) == 0 {
		return func(text string) string { return text }
	}
	longestFirst := slices.SortedFunc(maps.Keys(references), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for i, value := range longestFirst {
		longestFirst[i] = regexp.QuoteMeta(value)
	}
	anyValue := regexp.MustCompile(`(?i)` + strings.Join(longestFirst, "|"))
	return func(text string) string {
		return anyValue.ReplaceAllStringFunc(text, func(value string) string { return cmp.Or(references[strings.ToLower(value)], value) })
	}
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
