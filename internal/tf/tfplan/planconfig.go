package tfplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// planConfig follows references in a plan's own summary of the configuration, which has no positions and no locals.
type planConfig struct{ plan *tfjson.Plan }

// scope is a module in that summary.
type scope struct {
	*tfjson.ConfigModule
	prefix string
	call   *tfjson.ModuleCall
	parent *scope
}

func (s *scope) child(name string) *scope {
	call := s.ModuleCalls[name]
	if call == nil || call.Module == nil {
		return nil
	}
	return &scope{ConfigModule: call.Module, prefix: s.prefix + "module." + name + ".", call: call, parent: s}
}

func (c planConfig) find(block string) (*scope, *tfjson.ConfigResource) {
	if c.plan.Config == nil || c.plan.Config.RootModule == nil {
		return nil, nil
	}
	a, _ := address.Parse(block)
	s := &scope{ConfigModule: c.plan.Config.RootModule}
	for _, call := range a.Calls {
		if s = s.child(call); s == nil {
			return nil, nil
		}
	}
	for _, r := range s.Resources {
		if r != nil && r.Address == a.InModule() {
			return s, r
		}
	}
	return nil, nil
}

func (c planConfig) trace(at argumentPath) (t traced) {
	s, r := c.find(at.block)
	if r == nil {
		return t
	}
	for _, name := range slices.Sorted(maps.Keys(r.Expressions)) {
		if at.path == "" || address.Within(at.path, name) {
			t.origins = append(t.origins, c.follow(s, references(r.Expressions[name]), nil)...)
		}
	}
	return t
}

func (c planConfig) dependencies(block string) (origins []module.Origin) {
	s, r := c.find(block)
	if r == nil {
		return nil
	}
	for names := r.DependsOn; ; names, s = s.call.DependsOn, s.parent {
		for _, name := range names {
			for _, rc := range c.plan.ResourceChanges {
				if at := address.Block(rc.Address); address.Within(at, s.prefix+address.Block(name)) {
					origins = append(origins, module.Origin{Resource: at})
				}
			}
		}
		if s.parent == nil {
			return origins
		}
	}
}

// references leaves out those that only repeat the start of a longer one.
func references(e *tfjson.Expression) (all []string) {
	if e == nil || e.ExpressionData == nil {
		return nil
	}
	for _, ref := range e.References {
		if !slices.ContainsFunc(e.References, func(longer string) bool { return longer != ref && address.Within(longer, ref) }) {
			all = append(all, ref)
		}
	}
	for _, block := range e.NestedBlocks {
		for _, name := range slices.Sorted(maps.Keys(block)) {
			all = append(all, references(block[name])...)
		}
	}
	return all
}

func (c planConfig) follow(s *scope, refs []string, via []module.Hop) (origins []module.Origin) {
	for _, ref := range refs {
		parts := append(strings.Split(address.StripKeys(ref), "."), "", "", "")
		through := func(address string) []module.Hop { return append(slices.Clip(via), module.Hop{Address: address}) }
		switch {
		case len(via) > maxLinks:
		case parts[0] == "var" && s.parent == nil:
			origins = append(origins, module.Origin{Variable: parts[1], Via: via})
		case parts[0] == "var":
			origins = append(origins, c.follow(s.parent, references(s.call.Expressions[parts[1]]), through(s.prefix+"var."+parts[1]))...)
		case parts[0] == "module":
			if child := s.child(parts[1]); child != nil && child.Outputs[parts[2]] != nil {
				origins = append(origins, c.follow(child, references(child.Outputs[parts[2]].Expression), through(child.prefix+"output."+parts[2]))...)
			}
		case parts[0] == "local":
			origins = append(origins, c.relevant(through(s.prefix+"local."+parts[1]+" (its source is inferred)"))...)
		case parts[0] == "data":
			origins = append(origins, module.Origin{Resource: s.prefix + strings.Join(parts[:3], "."), Attribute: parts[3], Via: via})
		default:
			origins = append(origins, module.Origin{Resource: s.prefix + strings.Join(parts[:2], "."), Attribute: parts[2], Via: via})
		}
	}
	return origins
}

// relevant bridges a local: the plan lists the attributes that contribute to its changes, if not to which.
// Data sources come first, since one that is read late stands between a change and what it replaces.
func (c planConfig) relevant(via []module.Hop) (origins []module.Origin) {
	for _, a := range c.plan.RelevantAttributes {
		o := module.Origin{Resource: address.Block(a.Resource), Via: via}
		if len(a.Attribute) > 0 {
			o.Attribute, _ = decode(a.Attribute[0]).(string)
		}
		origins = append(origins, o)
	}
	// The core lists them in no fixed order.
	rank := func(o module.Origin) string {
		return fmt.Sprintln(!address.IsData(o.Resource), o.Resource, o.Attribute)
	}
	slices.SortFunc(origins, func(a, b module.Origin) int { return strings.Compare(rank(a), rank(b)) })
	return origins
}
