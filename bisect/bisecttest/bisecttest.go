// Package bisecttest makes a regression guard out of a few lines of go test.
package bisecttest

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
)

// Guard fails the test unless the module works with the spec's bad end: by default the locked release and the
// newest that the module allows. If it does not work, the failure names the first bad
// release and shows the evidence. Being unable to tell, or leaving or losing resources, fails the test too.
//
// With a Build and no bad end it is [bisect.Check]: the build must work from empty state, and as an upgrade of the newest release.
//
// With no subject in the spec it tries all the module's providers and remote modules, and names each culprit.
//
// Calling Guard approves what the trials create, unless the spec has an Approve of its own. Progress goes to the
// test's log. The search stops early enough to clean up before the test's deadline. Tests that call Guard may be
// parallel, as far as the names of their resources allow.
//
// The result is nil if the search could not start.
func Guard(t testing.TB, spec bisect.Spec) *bisect.Result {
	t.Helper()
	ctx := t.Context()
	if timed, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, ok := timed.Deadline(); ok {
			stop, leave := margins(time.Until(deadline))
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline.Add(-stop))
			defer cancel()
			if spec.Abort == nil {
				last, cancel := context.WithDeadline(context.Background(), deadline.Add(-leave))
				defer cancel()
				spec.Abort = last.Done()
			}
		}
	}
	spec.AutoApprove, spec.Fixture, spec.OnEvent = true, true, logging(t, spec.OnEvent)
	result, err := search(ctx, spec)
	switch {
	case err != nil && ctx.Err() != nil:
		t.Errorf("tfbisect stopped early, to clean up before the test's deadline: raise go test's -timeout")
	case err != nil:
		t.Errorf("tfbisect: %v", err)
	case result.Check != nil && passes(spec, result.Check):
		t.Log(result.Reason)
	case result.Outcome != bisect.NotReproduced:
		t.Errorf("%s", render.Terminal{}.Text([]*bisect.Result{result}))
	default:
		// A search steps around an end that it was not given and cannot test. A guard must not pass on that.
		for _, trial := range result.Trials {
			if slices.Contains(result.Releases, bisect.Release{Version: trial.Version, Verdict: bisect.Untestable}) && !olderThanAGoodOne(result, trial) {
				t.Errorf("%s %s cannot be tested: %s", result.Name(), trial.Version, trial.Reason)
			}
		}
	}
	if result != nil && len(result.Leftovers) > 0 {
		t.Errorf("resources are left over; destroy them with `tfbisect cleanup`:\n%s", render.Terminal{}.Leftovers(result.Leftovers))
	}
	if result != nil {
		for _, u := range result.Unaccounted {
			if u.Lost {
				t.Errorf("%s of trial %s may exist: %s. Delete it by hand, and run `tfbisect cleanup --forget`", u.Address, u.Trial, u.Why)
			} else {
				t.Logf("%s of trial %s may exist: %s", u.Address, u.Trial, u.Why)
			}
		}
	}
	return result
}

func search(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
	if spec.Build == "" {
		return bisect.Bisect(ctx, spec)
	}
	// What matters is whether the build works, and it has no commits to search.
	spec.ToCommit = false
	if spec.Scenario.Bad != "" {
		return bisect.Bisect(ctx, spec)
	}
	results, err := bisect.Check(ctx, spec, bisect.CheckOptions{})
	if len(results) == 0 {
		return nil, err
	}
	// Of the module's environments, the first that does not pass speaks for all.
	first := max(0, slices.IndexFunc(results, func(r *bisect.Result) bool { return !passes(spec, r.Check) }))
	chosen := results[first]
	for _, other := range slices.Delete(results, first, first+1) {
		chosen.Leftovers, chosen.Unaccounted = append(chosen.Leftovers, other.Leftovers...), append(chosen.Unaccounted, other.Unaccounted...)
	}
	return chosen, err
}

// passes accepts a build whose upgrade was not tried if the test asks for no apply, or there is no release yet.
func passes(spec bisect.Spec, c *bisect.Checked) bool {
	return c.Status == bisect.Clean || c.Build != nil && c.Build.Works && (spec.PlanOnly || c.Build.Release == "")
}

func olderThanAGoodOne(result *bisect.Result, trial bisect.Trial) bool {
	return slices.ContainsFunc(result.Releases, func(r bisect.Release) bool { return r.Verdict == bisect.Good && r.Version.Compare(trial.Version) > 0 })
}

// margins says how long before the deadline to stop searching, and how long before it to give up on the clean-up,
// so that what is left is still reported. A destroy takes about as long as the apply that it undoes.
func margins(left time.Duration) (stop, leave time.Duration) {
	return max(left/3, min(left/2, time.Minute)), min(left/20, 5*time.Second)
}

func logging(t testing.TB, next func(bisect.Event)) func(bisect.Event) {
	return func(e bisect.Event) {
		switch {
		case e.Kind == bisect.TrialEnded && !e.Dropped:
			t.Logf("%s %s %s (%s) %s", render.Mark(e.Verdict), e.Name, e.Verdict, e.Duration.Round(100*time.Millisecond), e.Text)
		case e.Kind == bisect.Downloading && e.Done:
			t.Logf("fetched %s %s", e.Name, e.Version)
		case e.Kind == bisect.Note:
			t.Log(e.Text)
		}
		if next != nil {
			next(e)
		}
	}
}

// Build compiles a provider's main package, such as "." or "../..", and returns the executable for a spec's Build.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	// The extension does no harm where it is not needed.
	executable := filepath.Join(t.TempDir(), "provider.exe")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", executable, pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return executable
}
