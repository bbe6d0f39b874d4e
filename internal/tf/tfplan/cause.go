package tfplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// configuration says where values come from: by the module's source, or else by the plan's own summary of it.
// Addresses have no instance keys.
type configuration interface {
	// trace follows the arguments at, above or below an attribute.
	trace(at argumentPath) traced
	dependencies(block string) []module.Origin
}

// argumentPath is an attribute of a resource block, or with no path all of them.
type argumentPath struct{ block, path string }

// causes follows a replacement back to where it starts.
type causes struct {
	config configuration
	// pending holds what the plan changes or reads late, by address without keys.
	pending map[string][]*tfjson.ResourceChange
	// traced and affecting keep what has been worked out for a block, since it may have thousands of instances.
	traced    map[argumentPath]traced
	affecting map[argumentPath]instances
	// attributes has those of each update and replacement.
	attributes map[*tfjson.ResourceChange][]finding.Attribute
}

// traced is an answer of [configuration.trace].
type traced struct {
	origins []module.Origin
	source  *finding.Source
}

func newCauses(plan *tfjson.Plan) causes {
	c := causes{
		config: planConfig{plan}, pending: map[string][]*tfjson.ResourceChange{},
		traced: map[argumentPath]traced{}, affecting: map[argumentPath]instances{}, attributes: map[*tfjson.ResourceChange][]finding.Attribute{},
	}
	for _, rc := range plan.ResourceChanges {
		if !rc.Change.Actions.NoOp() {
			block := address.Block(rc.Address)
			c.pending[block] = append(c.pending[block], rc)
		}
		if act := action(rc); act == finding.Update || act == finding.Replace {
			c.attributes[rc] = attributes(rc)
		}
	}
	return c
}

func (c causes) origins(block, path string) ([]module.Origin, *finding.Source) {
	at := argumentPath{block, path}
	if _, known := c.traced[at]; !known {
		c.traced[at] = c.config.trace(at)
	}
	return slices.Clone(c.traced[at].origins), c.traced[at].source
}

const maxLinks = 24

func (c causes) of(rc *tfjson.ResourceChange) (chain []finding.Link) {
	seen := map[*tfjson.ResourceChange]bool{}
	for wanted := ""; rc != nil && !seen[rc] && len(chain) < maxLinks; {
		seen[rc] = true
		link, origins := c.explain(rc, wanted)
		origin, next := c.choose(rc, origins)
		chain = append(chain, link)
		for _, hop := range origin.Via {
			if hop.Address == "depends_on" {
				chain[len(chain)-1].Source = cmp.Or(position(hop.Range), link.Source)
			} else {
				chain = append(chain, finding.Link{Address: hop.Address, Text: "passes the value on", Source: position(hop.Range)})
			}
		}
		if origin.Variable != "" {
			chain = append(chain, finding.Link{Address: "var." + origin.Variable, Text: "gives the value"})
		} else if next == nil && origin.Resource != "" {
			_, source := c.origins(origin.Resource, "")
			chain = append(chain, finding.Link{Address: origin.Resource, Text: strings.TrimSuffix("gives the value, as "+origin.Attribute, ", as "), Source: source})
		}
		rc, wanted = next, origin.Attribute
	}
	return chain
}

// explain says what happens to one resource, and where the value that is to blame comes from.
// Wanted is the attribute of it that the previous link refers to.
func (c causes) explain(rc *tfjson.ResourceChange, wanted string) (finding.Link, []module.Origin) {
	block := address.Block(rc.Address)
	link := finding.Link{Address: rc.Address}
	all, source := c.origins(block, "")
	link.Source = source
	act := action(rc)
	switch {
	case rc.Mode == tfjson.DataResourceMode && rc.ActionReason == "read_because_config_unknown":
		link.Text = "is not read until apply, because its arguments are not known yet"
		return link, c.unsettled(all)
	case rc.Mode == tfjson.DataResourceMode:
		link.Text = "is not read until apply, because something that it depends on has changes pending"
		for i := range all {
			all[i].Attribute = ""
		}
		return link, c.unsettled(append(c.config.dependencies(block), all...))
	case act == finding.Create:
		link.Text = "is yet to be created"
		return link, nil
	case act != finding.Update && act != finding.Replace:
		link.Text = "is taken out of the state"
		return link, nil
	case rc.ActionReason == "replace_because_tainted":
		link.Text = "is replaced because it is tainted"
		return link, nil
	case rc.ActionReason == "replace_by_triggers":
		link.Text = "is replaced because of replace_triggered_by"
		origins, _ := c.origins(block, "lifecycle.replace_triggered_by")
		return link, origins
	}
	changed := c.attributes[rc]
	telling := finding.Finding{Attributes: changed}.Telling()
	// In an update, an argument that was asked for says more than the others that change with it.
	if i := slices.IndexFunc(changed, func(a finding.Attribute) bool { return wanted != "" && related(a.Path, wanted) }); act == finding.Update && i >= 0 {
		if origins, _ := c.origins(block, wanted); len(origins) > 0 {
			telling = changed[i:]
		}
	}
	if len(telling) == 0 || act == finding.Replace && !telling[0].Forces {
		link.Text = fmt.Sprintf("is to be %sd, and the plan does not say because of which attribute", act)
		return link, nil
	}
	a := telling[0]
	verb, what := "is updated:", "changes"
	if act == finding.Replace {
		verb = "is replaced because"
	}
	if a.After == finding.Unknown {
		what = "is not known until apply"
	}
	link.Text = verb + " " + a.Path + " " + what
	origins, source := c.origins(block, address.StripKeys(a.Path))
	link.Source = cmp.Or(source, link.Source)
	if a.After == finding.Unknown {
		origins = c.unsettled(origins)
	} else if a.Before == a.After && a.After != finding.Masked {
		link.Text, origins = fmt.Sprintf("is replaced because the provider asks for it through %s, which stays the same", a.Path), nil
	}
	return link, origins
}

// unsettled keeps the origins that the plan changes or reads late: only those can give what is not known yet.
func (c causes) unsettled(origins []module.Origin) []module.Origin {
	return slices.DeleteFunc(origins, func(o module.Origin) bool { return c.pending[o.Resource] == nil })
}

// choose picks the origin whose value the plan changes, or else a variable, or a data source that was read.
func (c causes) choose(from *tfjson.ResourceChange, origins []module.Origin) (module.Origin, *tfjson.ResourceChange) {
	for _, o := range origins {
		if nearest := c.changing(o).nearest(from); nearest != nil {
			return o, nearest
		}
	}
	if i := slices.IndexFunc(origins, func(o module.Origin) bool { return o.Variable != "" }); i >= 0 {
		return origins[i], nil
	}
	if i := slices.IndexFunc(origins, func(o module.Origin) bool { return address.IsData(o.Resource) && c.pending[o.Resource] == nil }); i >= 0 {
		return origins[i], nil
	}
	return module.Origin{}, nil
}

// changing lists the instances whose change affects an origin.
func (c causes) changing(o module.Origin) instances {
	at := argumentPath{o.Resource, o.Attribute}
	if _, known := c.affecting[at]; !known {
		unaffected := func(rc *tfjson.ResourceChange) bool { return !affects(rc, o.Attribute) }
		c.affecting[at] = newInstances(slices.DeleteFunc(slices.Clone(c.pending[o.Resource]), unaffected))
	}
	return c.affecting[at]
}

func affects(rc *tfjson.ResourceChange, attribute string) bool {
	if attribute == "" {
		return true
	}
	before, after := sides(rc.Change)
	changed := false
	diff(attribute, before.at(attribute), after.at(attribute), func(string, value, value) { changed = true })
	return changed
}

func position(r hcl.Range) *finding.Source {
	if r.Filename == "" {
		return nil
	}
	return &finding.Source{File: r.Filename, Line: r.Start.Line}
}

// Describes reports whether a module is the one that a plan was made from, as far as its resources can tell.
func Describes(source *module.Tree, plan *tfjson.Plan) bool {
	return !slices.ContainsFunc(plan.ResourceChanges, func(rc *tfjson.ResourceChange) bool {
		_, r := source.Find(rc.Address)
		return r == nil && !rc.Change.Actions.Delete() && !rc.Change.Actions.Forget()
	})
}
