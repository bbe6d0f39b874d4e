package sandbox

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
)

func TestANameThatHoldsAPieceOfAGeneratedValueIsReplaced(t *testing.T) {
	t.Parallel()
	steady := withoutGenerated(tfstate.State{Instances: []tfstate.Instance{
		{Address: "random_string.s", Type: "random_string", Attributes: []byte(`{"result":"qzkwvxjpmhgf"}`)},
		{Address: "random_pet.p", Type: "random_pet", Attributes: []byte(`{"id":"storage-correct-bass","prefix":"storage"}`)},
	}}, "tqwzxkvb")
	for text, want := range map[string]string{
		`"logsQZKWVXJ" failed`:   `"…${random_string.s.result}…" failed`,
		"storage_correct_bass":   "…${random_pet.p.id}…",
		"app-tqwzxk":             "…${trial.id}…",
		"the storage is correct": "the storage is correct",
	} {
		if got := steady(text); got != want {
			t.Errorf("%q reads %q, want %q", text, got, want)
		}
	}
}
