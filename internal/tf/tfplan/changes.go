package tfplan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// Parse reads the output of show -json for a plan. The name is for messages.
func Parse(src []byte, name string) (*tfjson.Plan, error) {
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	src = textfile.Decode(src)
	if textfile.JSONDepth(src) > textfile.MaxNesting || json.Unmarshal(src, &plan) != nil || plan.PlannedValues == nil && plan.ResourceChanges == nil {
		return nil, fmt.Errorf("%s is not a plan in JSON: make one with `terraform plan -out=tfplan && terraform show -json tfplan > plan.json`", name)
	}
	plan.ResourceChanges = slices.DeleteFunc(plan.ResourceChanges, func(rc *tfjson.ResourceChange) bool { return rc == nil || rc.Change == nil })
	var outcome struct{ Errored bool }
	if len(plan.ResourceChanges) == 0 && json.Unmarshal(src, &outcome) == nil && outcome.Errored {
		return nil, fmt.Errorf("%s is of a plan that failed before it came to any resource, and does not hold the error: run `tfbisect bisect` in the module to find what brought that", name)
	}
	return &plan, nil
}

// sides masks on both sides what either marks, since the release that wrote the state may have marked less.
func sides(c *tfjson.Change) (before, after value) {
	sensitive := union(c.BeforeSensitive, c.AfterSensitive)
	return value{data: c.Before, sensitive: sensitive}, value{data: c.After, unknown: c.AfterUnknown, sensitive: sensitive}
}

// action is empty for a data source, and for a resource that stays as it is.
func action(rc *tfjson.ResourceChange) finding.Action {
	switch a := rc.Change.Actions; {
	case rc.Mode == tfjson.DataResourceMode:
	case len(a) == 2:
		return finding.Replace
	case len(a) == 1 && slices.Contains([]finding.Action{finding.Create, finding.Update, finding.Delete, finding.Forget}, finding.Action(a[0])):
		return finding.Action(a[0])
	}
	return ""
}

// Changes lists what a plan would change. With the module's source, which may be nil, causes have files and lines.
// Unmirror turns the paths of a trial's copy into the user's.
func Changes(plan *tfjson.Plan, source *module.Tree, unmirror func(string) string) []finding.Finding {
	drift := map[string][]finding.Attribute{}
	for _, rc := range plan.ResourceDrift {
		if rc != nil && rc.Change != nil {
			drift[rc.Address] = attributes(rc)
		}
	}
	causes := newCauses(plan)
	derived := derivation{tree: source, pending: causes.pending, arguments: map[string][]module.Argument{}, usingPath: map[argumentPath]bool{}}
	if source != nil {
		causes.config = derived
	}
	var changes []finding.Finding
	for _, rc := range plan.ResourceChanges {
		act := action(rc)
		if act == "" {
			continue
		}
		f := finding.Finding{Kind: finding.Change, Address: rc.Address, Action: act, Reason: string(rc.ActionReason), Attributes: causes.attributes[rc]}
		if strings.Count(rc.ProviderName, "/") == 2 {
			f.Provider = release.Provider(rc.ProviderName)
		}
		for i := range f.Attributes {
			a := &f.Attributes[i]
			a.CopyPath = a.Before != a.After && unmirror(a.Before) == unmirror(a.After)
			a.Drifted = slices.ContainsFunc(drift[rc.Address], func(d finding.Attribute) bool { return related(d.Path, a.Path) })
		}
		if source != nil {
			derived.markFollowers(rc, f.Attributes)
			f.UsesPath = derived.fromPathAlone(rc, f.Attributes)
		}
		if act == finding.Replace {
			f.Cause = causes.of(rc)
		}
		changes = append(changes, f)
	}
	return changes
}

func related(a, b string) bool { return address.Within(a, b) || address.Within(b, a) }

func attributes(rc *tfjson.ResourceChange) (all []finding.Attribute) {
	before, after := sides(rc.Change)
	diff("", before, after, func(path string, before, after value) {
		all = append(all, finding.Attribute{Path: path, Before: before.String(), After: after.String(), InCommand: after.inCommand})
	})
	for _, raw := range rc.Change.ReplacePaths {
		steps, _ := raw.([]any)
		if len(steps) == 0 {
			continue
		}
		path, b, a := "", before, after
		for _, s := range steps {
			if _, isKey := s.(string); !isKey {
				s, _ = strconv.Atoi(fmt.Sprint(s))
			}
			if b.isSensitive() || a.isSensitive() {
				break
			}
			path, b, a = join(path, s), b.at(s), a.at(s)
		}
		changed := false
		for i := range all {
			if related(all[i].Path, path) {
				all[i].Forces, changed = true, true
			}
		}
		// A provider may force a replacement through a value that looks the same on both sides.
		if !changed {
			if b.isSensitive() || a.isSensitive() {
				b.sensitive, a.sensitive = true, true
			}
			all = append(all, finding.Attribute{Path: path, Before: b.String(), After: a.String(), Forces: true})
		}
	}
	return all
}

// Imports says which further objects a plan imports or moves imported ones to, and which of those or of the ones
// already imported it would change.
func Imports(plan *tfjson.Plan, already []string) (imported, endangered []string) {
	for _, rc := range plan.ResourceChanges {
		known := slices.Contains(already, rc.Address)
		if rc.Change.Importing == nil && !known && !slices.Contains(already, rc.PreviousAddress) {
			continue
		}
		if !known {
			imported = append(imported, rc.Address)
		}
		// To create one that has vanished would make it ours, and yet the clean-up would forget it.
		if act := action(rc); act != "" && act != finding.Forget {
			endangered = append(endangered, string(act)+" "+rc.Address)
		}
	}
	return imported, endangered
}

// Outputs lists the outputs whose values a plan knows, and the names of the others.
func Outputs(plan *tfjson.Plan) (known map[string]tfstate.Output, unknown []string) {
	known = map[string]tfstate.Output{}
	for name, c := range plan.OutputChanges {
		switch {
		case c == nil:
		case marksAny(c.AfterUnknown):
			unknown = append(unknown, name)
		default:
			known[name] = tfstate.Output{Sensitive: marksAny(c.AfterSensitive), Value: json.RawMessage(encode(c.After))}
		}
	}
	return known, unknown
}
