package debuglog

import (
	"regexp"
	"slices"
	"strings"
)

// Module is what it takes to read the calls of a provider that logs only their URLs.
type Module struct {
	types []string
	// values has the words of the module's arguments, none of which is taken for a part of an API.
	values map[string]bool
}

// NewModule is for a module with these resource types, of which a data source's starts with "data.", and these values of arguments.
func NewModule(types, values []string) Module {
	m := Module{types: slices.Compact(slices.Sorted(slices.Values(types))), values: map[string]bool{}}
	for _, value := range values {
		// The id of an object at Google or Azure is itself a path of the API.
		if strings.Contains(value, "projects/") || strings.HasPrefix(value, "/subscriptions/") {
			continue
		}
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '/' || r == ':' }) {
			m.values[word] = true
		}
	}
	return m
}

// route is the segments of a path, with [anyID] for each that is not surely the API's own.
type route []string

var (
	apiVersion = regexp.MustCompile(`^(?:v\d{1,2}(?:(?:alpha|beta)\d?)?|(?i:microsoft)\.[A-Za-z]+)$`)
	apiWord    = regexp.MustCompile(`^[a-z]+(?:[A-Z_-][a-z]+){0,4}$`)
	// progress is where Google and Azure say how far a slow operation has got.
	progress = regexp.MustCompile(`(?i)^(?:azure)?(?:async)?operation(?:s|results|status|statuses)$`)
)

// routeOf goes by the habit that an id follows the name of a collection, which is a plural or one letter.
func (m Module) routeOf(path string) (r route) {
	isWord := func(text string) bool { return apiWord.MatchString(text) && !m.values[text] }
	inCollection := false
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		name, verb, _ := strings.Cut(segment, ":")
		shown := anyID
		if apiVersion.MatchString(name) || !inCollection && isWord(name) {
			shown = name
		}
		inCollection = !inCollection && apiWord.MatchString(name) && (strings.HasSuffix(name, "s") || len(name) == 1)
		if isWord(verb) {
			shown += ":" + verb
		}
		r = append(r, shown)
	}
	return r
}

// isProgress reports whether a route only asks after another call, which is done or not by chance.
func (r route) isProgress() bool { return slices.ContainsFunc(r, progress.MatchString) }

// typeAt is the resource type that a provider's route is about: its only one, or the one that is named after the
// route's last word or the one before. It is empty if that is not clear.
func (m Module) typeAt(provider string, r route) string {
	prefix, _, _ := strings.Cut(provider, "-")
	own := slices.DeleteFunc(slices.Clone(m.types), func(t string) bool { return !strings.HasPrefix(strings.TrimPrefix(t, "data."), prefix+"_") })
	words := slices.DeleteFunc(slices.Clone(r), func(s string) bool { return !apiWord.MatchString(s) })
	if len(own) == 1 && len(words) > 0 {
		return own[0]
	}
	for i := len(words) - 1; i >= max(0, len(words)-2); i-- {
		// Everything lies in one of these.
		if i < len(words)-1 && slices.Contains([]string{"projects", "resourcegroups", "subscriptions"}, strings.ToLower(words[i])) {
			break
		}
		named := slices.DeleteFunc(slices.Clone(own), func(t string) bool { return !isNamedAfter(t, words[i]) })
		if len(named) == 1 {
			return named[0]
		}
		if len(named) > 1 {
			break
		}
	}
	return ""
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "")

// isNamedAfter reports whether a type ends in the singular of a collection's name.
func isNamedAfter(resourceType, collection string) bool {
	name, collection := withoutSeparators.Replace(resourceType), strings.ToLower(withoutSeparators.Replace(collection))
	plurals := []string{name + "s", name + "es", strings.TrimSuffix(name, "y") + "ies"}
	return len(collection) > 3 && slices.ContainsFunc(plurals, func(plural string) bool { return strings.HasSuffix(plural, collection) })
}
