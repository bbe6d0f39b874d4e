// Package differential_test generates repositories and changes from seeds, and holds the verdict and the patch of
// check --since against what plain init and plan do.
//
// A seed fails if the check passes a failure that a dependency brought, if plain Terraform does not confirm a culprit on
// both sides, if init and plan do not work after the patch, or if the repository was written. Three seeds run by default.
// In others "cannot tell" is allowed, and -v counts it. A seed takes 3 to 20 CPU-seconds:
//
//	TFBISECT_TEST_FETCH=1 go test ./internal/testing/differential -v -timeout 1h -seeds 1-200
//
// A change to the generator gives each seed another meaning. So choose the default seeds anew after one, and give each
// fault that a seed finds a test of its own.
package differential_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// defaultSeeds are an edit that breaks the plan beside a sound upgrade, a module's bad tag in a linked file, and a provider's bad
// release in a committed lock file.
const defaultSeeds = "2,36,51"

var seeds = flag.String("seeds", defaultSeeds, "the seeds to run, such as 7,20-40")

// answer is the kind of thing that tfbisect said.
type answer string

const (
	clean     answer = "clean"
	patched   answer = "culprit with a patch"
	unpatched answer = "culprit with no patch"
	// No patch of versions can be expected if the user's edit fails with the base's releases.
	besideEdit answer = "culprit beside an edit that fails"
	cannotTell answer = "cannot tell"
)

func TestCheckAgreesWithPlainTerraform(t *testing.T) {
	var mu sync.Mutex
	answers := map[answer][]uint64{}
	t.Cleanup(func() {
		for _, a := range []answer{clean, patched, besideEdit, unpatched, cannotTell} {
			t.Logf("%s: %d %v", a, len(answers[a]), slices.Sorted(slices.Values(answers[a])))
		}
		// A tfbisect that never commits itself would otherwise pass.
		if *seeds == defaultSeeds && len(answers[besideEdit])+len(answers[unpatched])+len(answers[cannotTell]) > 0 {
			t.Error("each default seed is known to have a full answer")
		}
	})
	for _, seed := range parseSeeds(t, *seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := generate(seed)
			defer func() {
				if t.Failed() {
					t.Logf("repeat with -seeds=%d\n%s", seed, s.describe())
				}
			}()
			got := newWorld(t, s).compare()
			mu.Lock()
			defer mu.Unlock()
			answers[got] = append(answers[got], seed)
		})
	}
}

func parseSeeds(t *testing.T, list string) (all []uint64) {
	for item := range strings.SplitSeq(list, ",") {
		ends := strings.SplitN(item, "-", 2)
		first, firstErr := strconv.ParseUint(ends[0], 10, 32)
		last, lastErr := strconv.ParseUint(ends[len(ends)-1], 10, 32)
		if firstErr != nil || lastErr != nil || last < first {
			t.Fatalf("-seeds: %q is neither a number nor a range", item)
		}
		for seed := first; seed <= last; seed++ {
			all = append(all, seed)
		}
	}
	return all
}

// compare runs the check, and fails the test wherever plain Terraform disagrees.
func (w *world) compare() answer {
	head := w.planCopy()
	if w.Lock != leftBehind {
		w.plans[w.Head] = head
	}

	out := w.TempDir()
	patchFile, textFile := filepath.Join(out, "fix.patch"), filepath.Join(out, "report.txt")
	untouched := w.listing()
	r := w.run(w.repo.Dir, testreleases.Binary(w), "check", "--since", "main", "--report", patchFile, "--report", textFile,
		"--format", "json", "--core-dir", w.sources.CoreDir, "--cache-dir", filepath.Join(out, "cache"))
	if diff := cmp.Diff(untouched, w.listing()); diff != "" {
		w.Errorf("the repository was changed:\n%s", diff)
	}
	var report struct{ Results []bisect.Result }
	err := json.Unmarshal([]byte(r.stdout), &report)
	if err != nil || len(report.Results) != 1 || !slices.Contains([]int{0, 2, 3}, r.code) {
		w.Fatalf("tfbisect exits %d with no answer:\n%s%s", r.code, r.stdout, r.stderr)
	}
	// Where a report is missing, there is nothing to apply or to show.
	patch, _ := os.ReadFile(patchFile)
	text, _ := os.ReadFile(textFile)

	got := cannotTell
	switch {
	case r.code == 0:
		got = clean
		w.checkClean(head)
	case r.code == 2 && len(patch) > 0:
		got = patched
	case r.code == 2 && len(w.planOwn().errors) > 0:
		got = besideEdit
	case r.code == 2:
		got = unpatched
	}
	culprits := report.Results[0].Culprits
	if r.code == 2 && !slices.ContainsFunc(culprits, func(c bisect.Blame) bool { return w.axisOf(c.Subject) != ownFiles }) {
		w.Error("it exits 2, and blames no dependency")
	}
	for _, c := range culprits {
		w.checkCulprit(c, head)
	}
	if len(patch) > 0 {
		w.checkPatch(patchFile)
	}
	if w.Failed() || got == cannotTell || got == unpatched {
		w.Logf("%+v\nplain Terraform at the head: %s\ntfbisect exits %d:\n%s%s%s", w.story, head, r.code, r.stderr, text, patch)
	}
	return got
}

// planOwn plans the user's edit with the base's dependencies.
func (w *world) planOwn() plan { return w.planAt(w.Base.with(ownFiles, w.Head[ownFiles])) }

func (w *world) checkClean(head plan) {
	if len(head.failures()) == 0 {
		return
	}
	brought := slices.DeleteFunc(head.beyond(w.planOwn()), w.refusedByUnmovedModule)
	if len(brought) > 0 {
		w.Errorf("it exits 0, but the dependencies bring %q", brought)
		return
	}
	// These edits mend nothing, and their error may hide a dependency's failure.
	if w.Edit == typo || w.Edit == refusedValue {
		if hidden := w.planAt(w.Head.with(ownFiles, 0)); len(hidden.failures()) > 0 {
			w.Errorf("it exits 0, but without the user's edit the dependencies bring %s", hidden)
		}
	}
}

// refusedByUnmovedModule reports whether a failure is an input that a module lacks at the base too. The plan of the
// user's edit alone may hide it, since Terraform stops at the first call that has such an input.
func (w *world) refusedByUnmovedModule(failure string) bool {
	return slices.ContainsFunc(w.called(), func(a axis) bool {
		return w.Base[a] == w.Head[a] && strings.HasPrefix(failure, fmt.Sprintf("Unsupported argument: : module %q", names[a]))
	})
}

func (w *world) checkCulprit(c bisect.Blame, head plan) {
	if len(head.failures()) == 0 {
		w.Errorf("it blames %s, but the head works", c.Subject)
		return
	}
	a := w.axisOf(c.Subject)
	var together []axis
	for _, subject := range c.Together {
		together = append(together, w.axisOf(subject))
	}
	for _, b := range c.Boundaries {
		if b.Kind != bisect.Regression {
			continue
		}
		before, after := w.placeOf(a, b.Before), w.placeOf(a, b.After)
		if !w.confirms(a, before, after, together) {
			w.Errorf("it blames %s %s to %s, which plain Terraform does not confirm", c.Subject, b.Before, b.After)
		}
	}
}

// checkPatch allows no failure after the patch but the changes that the user's own edit plans.
func (w *world) checkPatch(file string) {
	if _, err := w.repo.Git("apply", file); err != nil {
		w.Errorf("the patch does not apply: %v", err)
		return
	}
	after := w.planIn(w.repo.Dir, w.coreOf(w.repo.Dir))
	if len(after.errors) > 0 || len(after.changes) > 0 && len(after.beyond(w.planOwn())) > 0 {
		w.Errorf("with the patch, plain Terraform shows %s", after)
	}
}

func (w *world) axisOf(subject string) axis {
	for a := range axes {
		if subject[strings.LastIndexAny(subject, "./")+1:] == names[a] {
			return a
		}
	}
	w.Fatalf("it names %q, which the repository does not have", subject)
	return 0
}

// placeOf takes a commit to be at 1 only if it is the one with the user's edit.
func (w *world) placeOf(a axis, v release.Version) int {
	if a == ownFiles {
		if w.Edit != noEdit && strings.HasPrefix(w.editCommit, string(v)) {
			return 1
		}
		return 0
	}
	place := slices.Index(releases[a], release.Version(strings.TrimPrefix(string(v), "v")))
	if place < 0 {
		w.Fatalf("it names %s %q, which is no release", names[a], v)
	}
	return place
}

// describe has all that is needed to make the repository by hand.
func (s *story) describe() string {
	base, changed, published := s.files(s.Base), s.files(s.Head), files{}
	for name, text := range base {
		if changed[name] == text {
			delete(changed, name)
		}
	}
	for _, a := range s.called() {
		for place, v := range releases[a] {
			published[names[a]+" "+string(v)] = s.module(a, place)
		}
	}
	return fmt.Sprintf("On main:\n%s\nOn the branch:\n%s\nRemote modules:\n%s", base, changed, published)
}
