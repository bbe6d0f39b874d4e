package search_test

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestAPatchMustShowNothingWorseInARoot(t *testing.T) {
	for name, c := range map[string]struct {
		before, after byte
		edit          func(*job.Job)
		harm          string
		trials        int
	}{
		"nothing shows":      {'B', '.', nil, "", 1},
		"the same drift":     {'d', 'd', nil, "", 2},
		"a further change":   {'d', 'D', nil, "a_thing.x", 2},
		"another attribute":  {'t', 'T', nil, "size", 2},
		"as broken as it is": {'B', 'B', nil, "", 3},
		"another error":      {'B', 'o', nil, "something else", 4},
		"no credentials":     {'e', 'e', nil, "expired", 3},
		"it is to be mended": {'B', 'B', func(j *job.Job) { j.Patched.Mends = true }, "the bug shows", 2},
		"another release": {'.', '.', func(j *job.Job) {
			j.Patched.Moves = []job.Move{{Axis: trial.AxisOf(acme), Candidates: versions(3)}}
		}, "init installs", 1},
		"a state that is not read": {'.', '.', func(j *job.Job) { j.Present.Where = "a backend" }, "present state", 1},
	} {
		root := newCheck(1)
		j := root.Rechecking(job.Patched{After: trial.Plain{Edits: map[string]string{"a.tf": ""}}, Before: &trial.Plain{}, Releases: root.Base, Core: root.Base.Core})
		if c.edit != nil {
			c.edit(j)
		}
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			if r.Creates() {
				t.Errorf("%s: a trial applies", name)
			}
			if len(r.Plain.Edits) == 0 {
				return observe(c.before, root.Trial(r.Releases))
			}
			obs := observe(c.after, root.Trial(r.Releases))
			obs.Completed, obs.Installed = min(obs.Completed, 1), new(r.Releases.With(version(1), acme))
			return obs
		}}
		got := carryOut(t, j, runner)
		if why := got.Remedy.Why; !strings.Contains(why, c.harm) || (why == "") != (c.harm == "") || got.Ran != c.trials {
			t.Errorf("%s: %q after %d trials", name, why, got.Ran)
		}
	}
}
