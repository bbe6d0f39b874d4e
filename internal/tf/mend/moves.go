package mend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// move has the addresses of an object that a plan deletes, and of its twin, which the plan creates.
type move struct{ from, to string }

// twins are two changes that may be about one object.
type twins struct {
	deleted, created finding.Finding
	score            float64
}

// addMoves adds the choices for the twins among some differences.
func (m *Mender) addMoves(differences []Difference) {
	paired := pairUp(differences)
	whole := wholeResources(paired)
	for len(paired) > 0 {
		first := paired[0]
		resource := address.AllInstances(first.deleted.Address)
		// Only a trial can tell which of some objects that look alike is which. Those of a whole resource move together.
		belongs := func(t twins) bool {
			if whole[resource] {
				return address.AllInstances(t.deleted.Address) == resource
			}
			return t.score == first.score && resemblance(first.deleted, t.created) == first.score && !whole[address.AllInstances(t.deleted.Address)]
		}
		group := slices.DeleteFunc(slices.Clone(paired), func(t twins) bool { return !belongs(t) })
		paired = slices.DeleteFunc(paired, belongs)
		m.add(m.moving(group, whole[resource]))
	}
}

// pairUp gives each deleted object the created one that is most like it, if any is.
func pairUp(differences []Difference) (paired []twins) {
	var all []twins
	for _, d := range differences {
		for _, c := range differences {
			if d.Action != finding.Delete || c.Action != finding.Create || !isShown(d.Address+c.Address) {
				continue
			}
			if score := resemblance(d.Finding, c.Finding); score > 0 {
				all = append(all, twins{d.Finding, c.Finding, score})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b twins) int { return cmp.Compare(b.score, a.score) })
	taken := map[string]bool{}
	for _, t := range all {
		if !taken[t.deleted.Address] && !taken[t.created.Address] {
			taken[t.deleted.Address], taken[t.created.Address], paired = true, true, append(paired, t)
		}
	}
	return paired
}

// resemblance goes by the type, then by the values, and then by the addresses. It is zero for objects that are no twins.
func resemblance(deleted, created finding.Finding) float64 {
	had, same, other := map[string]string{}, 0.0, 0.0
	for _, a := range deleted.Attributes {
		had[a.Path] = a.Before
	}
	for _, a := range created.Attributes {
		switch {
		case isEmpty(had[a.Path]) || isEmpty(a.After) || a.After == finding.Unknown || a.After == finding.Masked:
		case had[a.Path] == a.After:
			same++
		default:
			other++
		}
	}
	from, _ := address.Parse(deleted.Address)
	to, _ := address.Parse(created.Address)
	score := 1 + (same+1)/(same+other+1) + likeness(from.Name, to.Name)/1e4
	if address.Keys(deleted.Address) == address.Keys(created.Address) {
		score += 1 / 1e3
	}
	switch {
	case from.Type == to.Type:
		return score + 2
	case other == 0 && (same > 0 || from.Name == to.Name):
		return score
	}
	return 0
}

// wholeResources has the resources whose instances all go to one other resource, and keep their keys.
func wholeResources(paired []twins) map[string]bool {
	whole, target := map[string]bool{}, map[string]string{}
	for _, t := range paired {
		from, to := address.AllInstances(t.deleted.Address), address.AllInstances(t.created.Address)
		keepsKey := from != t.deleted.Address && from != to && t.deleted.Address[len(from):] == t.created.Address[len(to):]
		whole[from] = keepsKey && (target[from] == "" || whole[from] && target[from] == to)
		target[from] = to
	}
	return whole
}

// maxOrders is how many ways to pair up objects that look alike are tried.
const maxOrders = 6

// moving is the choice for some twins. Its edits go into the root module, where addresses may have any keys.
func (m *Mender) moving(group []twins, whole bool) choice {
	first := group[0]
	c := choice{key: "move" + first.deleted.Address + first.created.Address, required: first.deleted.Type() == first.created.Type()}
	to, _ := address.Parse(first.created.Address)
	s := m.siteAt(to.InModule())
	if len(to.Calls) > 0 {
		s = m.siteAt("module." + to.Calls[0])
	}
	if s == nil || s.fixed != "" {
		return c
	}
	base := m.newEdit(s, cmp.Or(m.Place(first.created).Call, string(first.created.Provider)), s.block.DefRange())
	base.Needed = true
	for _, t := range group {
		block := address.Block(t.created.Address)
		// The new flows break off at a reference to an output that is renamed.
		readers := slices.Concat(m.newFlows.onward(m.newFlows[block]...), m.oldFlows.onward(m.oldFlows[address.Block(t.deleted.Address)]...))
		base.reach = slices.Concat(base.reach, []spot{{block: block, only: lost}}, readers)
	}
	for _, order := range orders(len(group), maxOrders) {
		e := base
		for i, t := range group {
			e.moves = append(e.moves, move{t.deleted.Address, group[order[i]].created.Address})
		}
		written := e.moves
		if whole {
			written = []move{{address.AllInstances(first.deleted.Address), address.AllInstances(first.created.Address)}}
		}
		var names []string
		for _, one := range written {
			names = append(names, one.from+" is now "+one.to)
			e.appendix += fmt.Sprintf("\nmoved {\n  from = %s\n  to   = %s\n}\n", one.from, one.to)
		}
		e.Reason = strings.Join(names, ", and ") + ", so it is moved"
		c.options = append(c.options, e)
		if whole || !c.required {
			break
		}
	}
	// Few providers can move an object to another type.
	if imports, ok := importing(group); ok && !c.required {
		e := c.options[0]
		e.Reason, e.appendix = strings.TrimSuffix(e.Reason, "moved")+"forgotten under the one name and imported under the other", imports
		c.options = append(c.options, e)
	}
	return c
}

// importing spells the blocks that take objects out of the state, and bring them back as their twins.
func importing(group []twins) (blocks string, ok bool) {
	for _, t := range group {
		i := slices.IndexFunc(t.deleted.Attributes, func(a finding.Attribute) bool { return a.Path == "id" })
		if i < 0 {
			return "", false
		}
		id, known := oldValue(t.deleted.Attributes[i])
		if !known {
			return "", false
		}
		removed := fmt.Sprintf("\nremoved {\n  from = %s\n\n  lifecycle {\n    destroy = false\n  }\n}\n", address.Block(t.deleted.Address))
		if !strings.Contains(blocks, removed) {
			blocks += removed
		}
		blocks += fmt.Sprintf("\nimport {\n  to = %s\n  id = %s\n}\n", t.created.Address, id)
	}
	return blocks, true
}

// orders lists up to limit orders of the numbers below n, starting with their own.
func orders(n, limit int) (all [][]int) {
	var extend func(start []int)
	extend = func(start []int) {
		if len(start) == n {
			all = append(all, start)
		}
		for next := 0; next < n && len(all) < limit; next++ {
			if !slices.Contains(start, next) {
				extend(append(slices.Clip(start), next))
			}
		}
	}
	extend(nil)
	return all
}
