package scenario

import (
	"regexp"
	"slices"
	"strings"
)

// Template is text in which ${trial.id}, ${service.NAME.url} and ${service.NAME.address} are filled in for each
// trial. A second $ before one of them keeps it as it is. Nothing else in the text is special.
type Template string

// TrialID is the name that stands for a trial's id in a [Template].
const TrialID = "trial.id"

var placeholder = regexp.MustCompile(`\$?\$\{(trial\.id|service\.[\w-]+\.(?:url|address))\}`)

// Expand fills in the names that values holds, such as "trial.id" and "service.api.url".
func (t Template) Expand(values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(string(t), func(m string) string {
		if strings.HasPrefix(m, "$$") {
			return m[1:]
		}
		if v, ok := values[m[2:len(m)-1]]; ok {
			return v
		}
		return m
	})
}

// UsesService reports whether the text holds the address of a service.
func (t Template) UsesService() bool {
	return slices.ContainsFunc(t.names(), func(name string) bool { return name != TrialID })
}

func (t Template) names() []string {
	var names []string
	for _, m := range placeholder.FindAllStringSubmatch(string(t), -1) {
		if !strings.HasPrefix(m[0], "$$") {
			names = append(names, m[1])
		}
	}
	return names
}

// Value is the value of an input variable.
type Value struct {
	Text Template `json:"text"`
	// JSON says that Text is JSON. Otherwise it is read as the core reads -var: as it stands for a string,
	// number or bool, and as HCL for any other type.
	JSON bool `json:"json,omitempty"`
}

// Text returns a value that is read as the core reads -var.
func Text(t Template) Value { return Value{Text: t} }

// JSON returns a value of any type, written as JSON.
func JSON(t Template) Value { return Value{Text: t, JSON: true} }

// inputs lists the templates that reach every step that applies.
func (s Scenario) inputs(step Step) []Template {
	var all []Template
	for _, t := range s.Env {
		all = append(all, t)
	}
	for _, v := range overlaid(s.Variables, step.Variables) {
		all = append(all, v.Text)
	}
	return all
}

// UsesTrialID reports whether every step that applies is given the trial's id, so that trials can tell their
// resources apart.
func (s Scenario) UsesTrialID() bool {
	uses := func(step Step) bool {
		return slices.ContainsFunc(s.inputs(step), func(t Template) bool { return slices.Contains(t.names(), TrialID) })
	}
	if !Applies(s.Steps) {
		return uses(Step{})
	}
	return !slices.ContainsFunc(s.Steps, func(step Step) bool { return step.creates() && !uses(step) })
}
