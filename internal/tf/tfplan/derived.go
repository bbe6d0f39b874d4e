package tfplan

import (
	"cmp"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// derivation tells, from a module's source, where values come from and which changes merely follow from something else.
type derivation struct {
	tree *module.Tree
	// pending holds what the plan changes or reads late, by address without keys.
	pending map[string][]*tfjson.ResourceChange
	// arguments and usingPath keep what has been worked out for each block, since a block may have thousands of instances.
	arguments map[string][]module.Argument
	usingPath map[argumentPath]bool
}

// setting lists the arguments at, above or below an attribute.
func (d derivation) setting(at argumentPath) []module.Argument {
	if _, known := d.arguments[at.block]; !known {
		if _, r := d.tree.Find(at.block); r != nil {
			d.arguments[at.block] = r.Arguments()
		}
	}
	return slices.DeleteFunc(slices.Clone(d.arguments[at.block]), func(a module.Argument) bool { return at.path != "" && !related(a.Path, at.path) })
}

func (d derivation) trace(at argumentPath) (t traced) {
	n, r := d.tree.Find(at.block)
	if r != nil && at.path == "" {
		t.source = position(r.Range)
	}
	for _, a := range d.setting(at) {
		if a.Path != "depends_on" {
			t.origins = append(t.origins, n.Origins(r, a.Expr)...)
			t.source = cmp.Or(t.source, position(a.Expr.Range()))
		}
	}
	return t
}

func (d derivation) dependencies(block string) []module.Origin {
	if n, r := d.tree.Find(block); r != nil {
		return n.Dependencies(r)
	}
	return nil
}

// labelling matches the attributes that only describe an object, and from which nothing else is computed.
var labelling = regexp.MustCompile(`(^|[._])(tags?|tags_all|labels|annotations|description|comment)($|\.)`)

// markFollowers marks the attributes of a change that only follow from its other changes. One that the refresh found
// changed, or that gains or loses its value, is the provider's own doing, as when a release adds a default. So is one
// that gets another known value, unless an argument changes too and the value shows that it was computed.
func (d derivation) markFollowers(rc *tfjson.ResourceChange, changed []finding.Attribute) {
	configured := func(a finding.Attribute) bool {
		return len(d.setting(argumentPath{address.Block(rc.Address), address.StripKeys(a.Path)})) > 0
	}
	hasKnown := slices.ContainsFunc(changed, func(a finding.Attribute) bool { return a.After != finding.Unknown || configured(a) })
	inputs := slices.DeleteFunc(slices.Clone(changed), func(a finding.Attribute) bool {
		return !configured(a) || labelling.MatchString(address.StripKeys(a.Path))
	})
	for i, a := range changed {
		if configured(a) {
			continue
		}
		// What a replacement makes unknown needs no mark, since it does that to every computed attribute.
		becomesUnknown := a.After == finding.Unknown && hasKnown && rc.Change.Actions.Update()
		recomputed := len(inputs) > 0 && !a.Drifted && hasValue(a.Before) && isComputed(a, inputs, changed)
		changed[i].Follows = becomesUnknown || recomputed
	}
}

func hasValue(text string) bool { return text != "" && text != "null" && text != `""` }

// fromPathAlone reports whether all that makes a change is computed from the module's path, directly or through other resources.
func (d derivation) fromPathAlone(rc *tfjson.ResourceChange, changed []finding.Attribute) bool {
	block := address.Block(rc.Address)
	if rc.ActionReason == "replace_by_triggers" {
		return d.fromPath(argumentPath{block, "lifecycle.replace_triggered_by"})
	}
	switch act := action(rc); {
	// An instance whose key is made from the path gives way to one with another key.
	case act == finding.Create, rc.ActionReason == "delete_because_each_key":
		return d.fromPath(argumentPath{block, "for_each"})
	case act != finding.Update && act != finding.Replace:
		return false
	}
	// What the provider sets may well follow from the path too. If it is a release's own doing, an older one lacks it.
	setByProvider := func(a finding.Attribute) bool {
		return !a.Forces && !a.Drifted && len(d.setting(argumentPath{block, address.StripKeys(a.Path)})) == 0
	}
	causing := finding.Finding{Attributes: slices.DeleteFunc(slices.Clone(changed), setByProvider)}.Telling()
	other := func(a finding.Attribute) bool { return !d.fromPath(argumentPath{block, address.StripKeys(a.Path)}) }
	return len(causing) > 0 && !slices.ContainsFunc(causing, other)
}

func (d derivation) fromPath(at argumentPath) bool {
	if uses, known := d.usingPath[at]; known {
		return uses
	}
	// Being known from here on also ends a cycle.
	d.usingPath[at] = false
	n, r := d.tree.Find(at.block)
	passesItOn := func(o module.Origin) bool {
		if address.IsData(o.Resource) {
			return d.fromPath(argumentPath{block: o.Resource})
		}
		pending := d.pending[o.Resource]
		return len(pending) > 0 && d.fromPathAlone(pending[0], attributes(pending[0]))
	}
	d.usingPath[at] = slices.ContainsFunc(d.setting(at), func(a module.Argument) bool {
		return n.UsesPath(r, a.Expr) || slices.ContainsFunc(n.Origins(r, a.Expr), passesItOn)
	})
	return d.usingPath[at]
}
