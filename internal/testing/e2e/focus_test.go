package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

// withBystander is a module whose x and bystander do not refer to each other.
func withBystander(t *testing.T) *world {
	return newWorld(t, 8, files{"main.tf": requires + thing + strings.ReplaceAll(thing, `"x"`, `"bystander"`)})
}

func focused(r *bisect.Result) []bisect.Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t bisect.Trial) bool { return t.Whole })
}

func TestFocusedTrialsCreateOnlyWhatFails(t *testing.T) {
	w := withBystander(t)
	w.cloud.OnCall(func(c call) fault {
		if c.Name == "x" && from(c, testcloud.OpRead, "1.3.0") {
			return fault{Drift: "V"}
		}
		return fault{}
	})
	r := w.finds("1.2.0", "1.3.0", "bisect", "--good", "1.0.0")
	var created []release.Version
	for _, c := range w.cloud.Calls() {
		if c.Op == testcloud.OpCreate && c.Name == "bystander" {
			created = append(created, c.Version)
		}
	}
	if slices.Sort(created); !slices.Equal(slices.Compact(created), []release.Version{"1.2.0", "1.3.0", "1.7.0"}) || !slices.Equal(focused(r)[0].Targets, []string{"acme_thing.x"}) {
		t.Errorf("the bystander was created with %v, in %+v", created, r.Trials)
	}
	if left := focused(w.finds("1.2.0", "1.3.0", "bisect", "--good", "1.0.0", "--whole")); len(left) > 0 {
		t.Errorf("--whole ran %+v", left)
	}
	w.holds()
}

// From 1.2.0 on, x drifts while the bystander exists. Alone it drifts never, or only in later releases.
func TestAFailureThatNeedsAnUnrelatedResourceIsFound(t *testing.T) {
	for _, alone := range []release.Version{"2.0.0", "1.5.0"} {
		t.Run(string(alone), func(t *testing.T) {
			w := withBystander(t)
			w.cloud.OnCall(func(c call) fault {
				if c.Name == "x" && (from(c, testcloud.OpRead, alone) || from(c, testcloud.OpRead, "1.2.0") && w.cloud.Value("bystander") != "") {
					return fault{Drift: "V"}
				}
				return fault{}
			})
			r := w.finds("1.1.0", "1.2.0", "bisect", "--good", "1.0.0")
			contains(t, strings.Join(r.Notes, "\n"), "the search went on whole")
			w.holds()
		})
	}
}

func TestWhatAReleaseMarksIsReadFromTheCache(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + strings.Replace(thing, "}", "  memo = \"on-show\"\n}", 1)})
	w.cloud.OnCall(func(c call) fault {
		if from(c, testcloud.OpPlan, "1.2.0") {
			return fault{Error: "Cannot plan " + c.Memo}
		}
		return fault{}
	})
	w.run("bisect", "--plan-only").exits(0).says("Cannot plan on-show")
	kept, _ := filepath.Glob(filepath.Join(w.cache, "marks", "*"))
	for _, file := range kept {
		w.must(os.WriteFile(file, []byte(`["acme_thing.memo"]`), 0o600))
	}
	w.run("bisect", "--plan-only").exits(0).says("Cannot plan").hides("on-show")
}
