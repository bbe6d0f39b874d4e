package tfcli

import (
	"fmt"
	"strings"
	"testing"
)

func TestABlockIsReachedOnlyOnceAllItsChangesAreMade(t *testing.T) {
	o := &output{}
	for _, line := range []string{
		"refresh_complete a.same", "apply_complete data.a.read",
		"planned_change a.made[0] create", "planned_change a.made[1] create", "apply_complete a.made[0]", "apply_complete a.made[1]",
		"planned_change a.half[0] create", "planned_change a.half[1] create", "apply_complete a.half[0]",
		"planned_change a.replaced replace", "apply_complete a.replaced", "apply_complete a.replaced",
		"planned_change a.only_deleted replace", "apply_complete a.only_deleted",
	} {
		words := append(strings.Fields(line), "")
		fmt.Fprintf(o, `{"type":%q,"change":{"resource":{"addr":%q},"action":%q},"hook":{"resource":{"addr":%[2]q}}}`+"\n", words[0], words[1], words[2])
	}
	for applied, want := range map[bool]string{true: "a.made a.replaced", false: "a.half a.made a.only_deleted a.replaced a.same data.a.read"} {
		if got := strings.Join(o.seen.Reached(applied), " "); got != want {
			t.Errorf("applied %t: got %s, want %s", applied, got, want)
		}
	}
}
