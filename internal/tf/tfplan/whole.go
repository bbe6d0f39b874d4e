package tfplan

import (
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
)

// WithValues gives those of a plan's changes that create or delete an object all its attributes, and adds a finding for
// each output. That has only a digest of what steady makes of its value, or else says that it is not known.
func WithValues(plan *tfjson.Plan, changes []finding.Finding, steady func(string) string) []finding.Finding {
	byAddress := map[string]*tfjson.ResourceChange{}
	for _, rc := range plan.ResourceChanges {
		byAddress[rc.Address] = rc
	}
	for i, f := range changes {
		before, after := sides(byAddress[f.Address].Change)
		switch f.Action {
		case finding.Create:
			after.ends("", func(path, text string) {
				changes[i].Attributes = append(changes[i].Attributes, finding.Attribute{Path: path, After: text})
			})
		case finding.Delete:
			before.ends("", func(path, text string) {
				changes[i].Attributes = append(changes[i].Attributes, finding.Attribute{Path: path, Before: text})
			})
		}
	}
	known, unknown := Outputs(plan)
	for _, name := range slices.Sorted(maps.Keys(known)) {
		changes = append(changes, finding.Finding{Kind: finding.Output, Name: name, Digest: finding.Digest(steady(string(known[name].Value)))})
	}
	for _, name := range slices.Sorted(slices.Values(unknown)) {
		changes = append(changes, finding.Finding{Kind: finding.Output, Name: name, Value: finding.Unknown})
	}
	return changes
}

// ends calls visit for each part of a value that has no parts to show.
func (v value) ends(path string, visit func(path, text string)) {
	if path != "" && (len(v.steps()) == 0 || v.isUnknown() || v.isSensitive()) {
		visit(path, v.String())
		return
	}
	for s, item := range v.parts() {
		item.ends(join(path, s), visit)
	}
}
