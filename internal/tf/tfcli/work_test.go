package tfcli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestABlockIsReachedOnlyOnceAllItsChangesAreMade(t *testing.T) {
	o := newOutput(jsonLines)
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

func TestTextSaysWhatIsCreatedAndWhatIsRunning(t *testing.T) {
	o := newOutput(plainText)
	var got []Progress
	o.onProgress = func(p Progress) { got = append(got, p) }
	fmt.Fprint(o, `a_b.c.1: Creating...
a_b.c.1: Creation complete after 0s (ID: 7)
a_b.old: Destroying... [id=8]
a_b.slow: Modifying... [id=9]
data.a_b.d: Reading...
data.a_b.d: Read complete after 0s [id=1]
Interrupt received.
a_b.old: Destruction complete after 9s
`)
	want := []Progress{
		{Address: "a_b.c[1]", Stage: Started}, {Address: "a_b.c[1]", Stage: Completed, ID: "7"},
		{Address: "a_b.old", Stage: Started, ID: "8", Deleting: true}, {Address: "a_b.old", Stage: Completed, Deleting: true},
	}
	if diff := cmp.Diff(want, got) + cmp.Diff([]string{"a_b.old", "a_b.slow"}, o.seen.Timeout().InFlight); diff != "" {
		t.Error(diff)
	}
}
