package differential_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/release"
)

// plan is what plain init and plan show. Creating a resource is no failure, so that is left out.
type plan struct {
	errors, changes []string
	// initLog is set if init failed.
	initLog string
}

func (p plan) initFails() bool { return p.initLog != "" }

var errorHeading = regexp.MustCompile(`(?m)^Error: .*`)

func (p plan) failures() []string { return slices.Concat(p.errors, p.changes) }

// beyond lists the failures that another plan lacks.
func (p plan) beyond(other plan) []string {
	return slices.DeleteFunc(p.failures(), func(f string) bool { return slices.Contains(other.failures(), f) })
}

func (p plan) String() string { return fmt.Sprintf("%q%s", p.failures(), p.initLog) }

// planAt plans the files of a selection against the base's state.
func (w *world) planAt(at selection) plan {
	if known, ok := w.plans[at]; ok {
		return known
	}
	top := w.TempDir()
	w.write(top, w.files(at))
	w.write(top, w.lock(at))
	w.write(top, files{path.Join(w.Root, stateName): w.state})
	w.plans[at] = w.planIn(top, at[core])
	return w.plans[at]
}

// planCopy plans a copy of the repository as it is now.
func (w *world) planCopy() plan {
	top := w.TempDir()
	w.must(os.CopyFS(top, os.DirFS(w.repo.Dir)))
	return w.planIn(top, w.coreOf(top))
}

func (w *world) planIn(top string, corePlace int) plan {
	if r := w.terraform(top, corePlace, "init"); r.code != 0 {
		return plan{errors: errorHeading.FindAllString(r.stderr, -1), initLog: r.stderr}
	}
	r := w.terraform(top, corePlace, "plan", "-json")
	var p plan
	for line := range strings.Lines(r.stdout) {
		var message struct {
			Type       string
			Diagnostic struct {
				Severity, Summary, Address string
				Snippet                    struct{ Context, Code string }
			}
			Change struct {
				Action   string
				Resource struct{ Addr string }
			}
		}
		w.must(json.Unmarshal([]byte(line), &message))
		switch d, c := message.Diagnostic, message.Change; {
		case d.Severity == "error":
			p.errors = append(p.errors, strings.Join([]string{d.Summary, d.Address, d.Snippet.Context, strings.TrimSpace(d.Snippet.Code)}, ": "))
		case message.Type == "planned_change" && c.Action != "create":
			p.changes = append(p.changes, c.Action+" "+c.Resource.Addr)
		}
	}
	if (r.code != 0) != (len(p.errors) > 0) {
		w.Fatalf("plan exits %d with:\n%s%s", r.code, r.stdout, r.stderr)
	}
	return p
}

var (
	exactVersion    = regexp.MustCompile(`\d+\.\d+\.\d+`)
	requiredVersion = regexp.MustCompile(`required_version\s*=\s*"(.*)"`)
)

// coreOf is the core that a user would run: the nearest version file's, or else the oldest that required_version allows.
// The oldest of all is the one on PATH.
func (w *world) coreOf(top string) int {
	for dir := filepath.Join(top, w.Root); strings.HasPrefix(dir, top); dir = filepath.Dir(dir) {
		for _, name := range []string{".terraform-version", ".tool-versions", "mise.toml"} {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				continue
			}
			place := slices.Index(releases[core], release.Version(exactVersion.Find(text)))
			if place < 0 {
				w.Fatalf("%s names no release:\n%s", name, text)
			}
			return place
		}
	}
	text, err := os.ReadFile(filepath.Join(top, w.Root, "versions.tf"))
	w.must(err)
	match := requiredVersion.FindSubmatch(text)
	if match == nil {
		return 0
	}
	allowed, err := version.NewConstraint(string(match[1]))
	w.must(err)
	place := slices.IndexFunc(releases[core], func(v release.Version) bool { return allowed.Check(version.Must(version.NewVersion(string(v)))) })
	return max(place, 0)
}

// confirms reports whether plain Terraform shows a failure that starts between two places of an axis, and has not ended by
// the head. One failure may hide another, so each other axis may stand at the head or at the base.
func (w *world) confirms(a axis, before, after int, together []axis) bool {
	head := w.planAt(w.Head)
	// A conflict of constraints counts only if the branch has one of its kind. Otherwise it comes from the mixture.
	counts := func(at selection) bool {
		shown := w.planAt(at)
		return !shown.initFails() || len(shown.beyond(head)) < len(shown.errors)
	}
	for _, others := range w.mixtures() {
		bad := others.with(a, after)
		latest := others.with(a, max(after, w.Head[a]))
		if head.initFails() && counts(bad) && w.startsAt(bad.with(a, before), bad, latest) {
			return true
		}
		// The good side may need another provider than the branch has, and then both sides get that one.
		good := w.fit(bad.with(a, before), a)
		if head.initFails() && counts(good.with(a, after)) && w.startsAt(good, good.with(a, after), good.with(a, latest[a])) {
			return true
		}
		bad = w.fit(bad, a)
		if w.planAt(bad).initFails() {
			continue
		}
		// Whatever else differs between the two sides may be the cause, so only what the answer names may.
		alone := bad.with(a, before)
		nearest, oldest := alone, alone
		for _, partner := range together {
			nearest[partner], oldest[partner] = w.fit(alone, a)[partner], w.Base[partner]
		}
		if w.startsAt(nearest, bad, w.fit(latest, a)) || w.startsAt(oldest, bad, w.fit(latest, a)) {
			return true
		}
	}
	return false
}

func (w *world) startsAt(good, bad, latest selection) bool {
	before, after := w.planAt(good), w.planAt(bad)
	// An error that only the good side has may hide the failure there, unless the bad side stops sooner still.
	hidden := len(plan{errors: before.errors}.beyond(after)) > 0 && !after.initFails()
	return !hidden && slices.ContainsFunc(after.beyond(before), func(failure string) bool {
		last := w.planAt(latest)
		return slices.Contains(last.failures(), failure) || len(last.beyond(before)) > 0 && len(last.errors) > 0
	})
}

// mixtures lists the selections that have each axis at the head or at the base, and those two first.
func (w *world) mixtures() []selection {
	all := []selection{w.Head}
	for a := range axes {
		for _, at := range all {
			all = append(all, at.with(a, w.Base[a]))
		}
	}
	return slices.Insert(all, 1, w.Base)
}
