package bisect

import (
	"cmp"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// ExplainPlan says why a plan changes what it does, from the output of `terraform show -json`. It runs nothing.
// If dir holds the module, the causes have files and lines.
func ExplainPlan(dir, planFile string) (*Result, error) {
	src, err := textfile.Read(planFile, textfile.MaxState)
	if err != nil {
		return nil, err
	}
	saved, err := tfplan.Parse(src, planFile)
	if err != nil {
		return nil, err
	}
	r := emptyResult(&job.Job{Request: job.Request{Command: job.Explain, Scenario: scenario.Scenario{Core: release.Terraform}}}, cmp.Or(dir, "."))
	r.CoreVersion = release.Version(redact.Printable(saved.TerraformVersion))
	r.Steps, r.Outcome = []string{}, NotReproduced
	source, err := module.LoadInstalled(r.Module, release.OpenTofu)
	if err != nil || !tfplan.Describes(source, saved) {
		source = nil
		r.Notes = append(r.Notes, "the module's source is not in "+r.Module+", so causes have no files and lines, and what passes through locals is inferred")
	}
	var marks tfplan.Marks
	var mask redact.Mask
	marks.AddPlan(saved)
	mask.Secrets.Add(marks.Secrets...)
	mask.Secrets.AddScripts(marks.Scripts...)
	for _, f := range tfplan.Changes(saved, source, func(text string) string { return text }) {
		r.Changes, r.Outcome = append(r.Changes, explained(mask.Finding(f), scenario.Auto)), AlwaysBad
	}
	return r, nil
}
