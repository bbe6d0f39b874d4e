package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
)

func regressed(module, diff string) *bisect.Result {
	r := &bisect.Result{Command: "check", Module: module, Subject: "module.app", Core: release.Terraform, Outcome: bisect.Found}
	r.Boundaries = []bisect.Boundary{{Kind: bisect.Regression, Before: "1.0.0", After: "1.1.0"}}
	r.Failure = &bisect.Failure{Evidence: finding.Finding{Kind: finding.Error, Summary: "```\n@team " + strings.Repeat("long ", 400)}}
	r.Culprits = []bisect.Blame{{Subject: r.Subject, Boundaries: r.Boundaries, Failure: *r.Failure}}
	r.Patch = &bisect.Patch{Files: []bisect.PatchedFile{{Path: "versions.tf", Diff: diff}}}
	r.Check = &bisect.Checked{Status: bisect.Regressed, Regressions: []bisect.Regressor{{Result: new(*r)}}}
	return r
}

func TestLeftoversComeFirstWhereRoomIsShort(t *testing.T) {
	var results []*bisect.Result
	for i := range 60 {
		results = append(results, regressed(fmt.Sprint("stacks/", i), "+a\n"))
		results[i].Boundaries[0].After = release.Version(fmt.Sprintf("1.%d.0", i+1))
	}
	results[59].Leftovers = []sandbox.Leftover{{Addresses: []string{"aws_instance.costly"}}}
	if text := Comment(results); len(text) > 65536 || !strings.Contains(text, "aws_instance.costly") || !strings.Contains(text, "did not fit") || !strings.Contains(text, "+a") {
		t.Errorf("the comment has %d bytes:\n%s", len(text), text)
	}
	if first, _, _ := strings.Cut(Annotations(".", results...), "\n"); !strings.Contains(first, "leftovers") {
		t.Errorf("the first annotation is %s", first)
	}
}

func TestModulesThatShareAFileGiveOnePatch(t *testing.T) {
	patch := Patch([]*bisect.Result{regressed("dev", "+a\n"), regressed("test", "+a\n"), regressed("prod", "+b\n")})
	if comment, rest, _ := strings.Cut(patch, "\n"); rest != "+a\n" || !strings.HasPrefix(comment, "# The patch leaves out prod") {
		t.Error(patch)
	}
}
