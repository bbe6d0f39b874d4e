package module

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// whyActionIsForeign names the resources whose apply invokes an action, since those are what its owner knows it by.
func (n *Node) whyActionIsForeign(action *Resource) string {
	var triggering []string
	for _, r := range n.Resources {
		if r.triggers(action) {
			triggering = append(triggering, n.Qualify(r.Address()))
		}
	}
	if len(triggering) == 0 {
		return "is an action, which no destroy undoes"
	}
	return "is an action of " + strings.Join(triggering, " and ") + " that no destroy undoes"
}

func (r *Resource) triggers(action *Resource) bool {
	for _, body := range r.bodies {
		for _, expr := range expressions(body, "actions", "lifecycle.action_trigger") {
			for _, reference := range expr.Variables() {
				names := address.Names(reference)
				if len(names) >= 3 && slices.Equal(names[:3], []string{action.Mode, action.Type, action.Name}) {
					return true
				}
			}
		}
	}
	return false
}
