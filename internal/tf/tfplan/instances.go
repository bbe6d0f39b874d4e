package tfplan

import (
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// instances are the changes of some instances of one resource block.
type instances struct {
	all   []*tfjson.ResourceChange
	byKey map[string][]*tfjson.ResourceChange
}

func newInstances(changes []*tfjson.ResourceChange) instances {
	in := instances{all: changes, byKey: map[string][]*tfjson.ResourceChange{}}
	for _, rc := range changes {
		in.byKey[keyOf(rc)] = append(in.byKey[keyOf(rc)], rc)
	}
	return in
}

func keyOf(rc *tfjson.ResourceChange) string { return fmt.Sprintf("%T %[1]v", rc.Index) }

// nearest is the instance that another one most likely refers to: one in the same module instance, and then one with
// the same key. It is nil if there is none but that other one itself.
func (in instances) nearest(from *tfjson.ResourceChange) *tfjson.ResourceChange {
	other := func(rc *tfjson.ResourceChange) bool { return rc != from }
	inSameModule := func(rc *tfjson.ResourceChange) bool {
		return rc != from && (strings.HasPrefix(from.ModuleAddress, rc.ModuleAddress) || strings.HasPrefix(rc.ModuleAddress, from.ModuleAddress))
	}
	for _, fits := range []func(*tfjson.ResourceChange) bool{inSameModule, other} {
		for _, candidates := range [][]*tfjson.ResourceChange{in.byKey[keyOf(from)], in.all} {
			if i := slices.IndexFunc(candidates, fits); i >= 0 {
				return candidates[i]
			}
		}
	}
	return nil
}
