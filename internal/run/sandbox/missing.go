package sandbox

import (
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// realObjects are those of a state that also exist outside it, so that a refresh has to find them.
type realObjects struct {
	count          map[release.Provider]int
	providerOfType map[string]release.Provider
}

func realObjectsIn(state tfstate.State) realObjects {
	objects := slices.DeleteFunc(slices.Clone(state.Instances), func(i tfstate.Instance) bool {
		return i.Data || i.Provider == "" || module.StateOnly(i.Provider)
	})
	// Whether a file is there depends on the machine, and says nothing of the credentials for the rest.
	isFile := func(i tfstate.Instance) bool { return i.Provider.Type() == "local" || i.Provider.Type() == "archive" }
	if remote := slices.DeleteFunc(slices.Clone(objects), isFile); len(remote) > 0 {
		objects = remote
	}
	o := realObjects{map[release.Provider]int{}, map[string]release.Provider{}}
	for _, i := range objects {
		o.count[i.Provider]++
		o.providerOfType[i.Type] = i.Provider
	}
	return o
}

// mayHaveMissed reports whether a plan's changes look like those of a refresh that did not find the state's objects.
func (e *existingState) mayHaveMissed(changes []finding.Finding) bool {
	created := map[release.Provider]int{}
	for _, f := range changes {
		p := e.objects.providerOfType[f.Type()]
		if p == "" || f.Action != finding.Create {
			continue
		}
		created[p]++
		// Objects that have been moved are created under other addresses.
		if e.providerOf[f.Address] != "" || created[p] == e.objects.count[p] {
			return true
		}
	}
	return false
}

// missedBy says of which provider a plan found no object at all, as with another account's credentials. It is empty if
// there is none. A provider's only object that is gone, while others are found, is drift.
func (e *existingState) missedBy(plan *tfjson.Plan, targeted bool) string {
	o := e.objects
	created, found := map[release.Provider]bool{}, map[release.Provider]bool{}
	for _, change := range plan.ResourceChanges {
		switch p := o.providerOfType[change.Type]; {
		case p == "" || change.Mode == tfjson.DataResourceMode:
		// Such a plan has not looked for the other objects, and has not missed one that the state never had.
		case targeted && change.Change.Actions.Create() && e.providerOf[change.Address] == "":
		case change.Change.Actions.Create():
			created[p] = true
		default:
			found[p] = true
		}
	}
	for _, p := range slices.Sorted(maps.Keys(created)) {
		if !found[p] && (o.count[p] > 1 || len(found) == 0) {
			return fmt.Sprintf("the %s provider finds none of its objects in the state, so a plan says nothing of them: "+
				"check that the credentials are for the right account and region", p.Type())
		}
	}
	return ""
}
