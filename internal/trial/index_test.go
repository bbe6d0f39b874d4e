package trial

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
)

func randomFinding(r *rand.Rand) finding.Finding {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	clauses := func(most int) (text string) {
		for range r.IntN(most + 1) {
			text += pick("creating server", "read disk_size", "access denied", "it is not one that this takes", "busy", "try later please", "42") + pick(": ", ". ", " ")
		}
		return text
	}
	return finding.Finding{
		Kind:    finding.Kind(pick("error", "error", "error", "error", "warning", "crash", "timeout", "change")),
		Address: pick("", "a_b.c", "a_b.c[1]", "module.m.a_b.c", "a_b.d", "module.m", "no address"),
		Summary: clauses(1), Detail: clauses(3),
	}
}

func TestIndexLeavesOutNothingThatIsTheSame(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var index Index[int]
		var all []finding.Finding
		for range 100 {
			f := randomFinding(r)
			like, about := index.Like(f), index.About(f)
			for i, filed := range all {
				if finding.Same(f, filed) && !slices.Contains(like, i) {
					t.Fatalf("%+v is not like %+v", f, filed)
				}
				if filed.Kind != finding.Change && finding.SameResource(f, filed) && !slices.Contains(about, i) {
					t.Fatalf("%+v is not about the resource of %+v", f, filed)
				}
			}
			index.Add(f, len(all))
			all = append(all, f)
		}
	}
}

func TestIndexTellsMessagesOnOneResourceApart(t *testing.T) {
	t.Parallel()
	var index Index[rune]
	about := func(setting rune) finding.Finding {
		return finding.Finding{Kind: finding.Error, Address: "a_b.c", Summary: "the setting x" + string(setting) + " is not allowed"}
	}
	for setting := 'a'; setting <= 'z'; setting++ {
		index.Add(about(setting), setting)
	}
	if like := index.Like(about('m')); len(like) > 2 {
		t.Errorf("one error is to be compared with %d others", len(like))
	}
}
