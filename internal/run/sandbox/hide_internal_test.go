package sandbox

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
)

func TestHiddenScriptsAreStillToldApart(t *testing.T) {
	t.Parallel()
	// seen is what a trial reports of a change to a script, and of an error that quotes it.
	seen := func(script string, knowsScript bool) (finding.Attribute, finding.Finding) {
		trial := &workdir{s: &Sandbox{}}
		trial.entry.TrialID = "trial-id"
		if knowsScript {
			trial.s.secrets.AddScripts(script)
		}
		steady := func() func(string) string { return strings.Clone }
		change := finding.Finding{Kind: finding.Change, Attributes: []finding.Attribute{{Path: "x", After: strconv.Quote(script)}}}
		change = trial.hide(change, steady)
		failure := trial.hide(finding.Finding{Kind: finding.Error, Summary: "cannot run " + script}, steady)
		stored, _ := json.Marshal([]finding.Finding{change, failure})
		if knowsScript && strings.Contains(string(stored), "kiwi-4471") {
			t.Errorf("the password is in %s", stored)
		}
		return change.Attributes[0], failure
	}
	value, failure := seen("login -p kiwi-4471 and mount disks", true)
	sameValue, sameFailure := seen("login -p kiwi-4471 and mount disks", false)
	otherValue, otherFailure := seen("login -p kiwi-4471 and erase disks", true)
	if !value.SameAfter(sameValue) || !finding.Same(failure, sameFailure) {
		t.Errorf("one script differs from itself: %v, %v", value, failure)
	}
	if value.SameAfter(otherValue) || finding.Same(failure, otherFailure) {
		t.Errorf("two scripts are the same: %v, %v", value, failure)
	}
}
