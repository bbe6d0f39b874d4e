package render

import (
	"cmp"
	"fmt"
	"path"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// fitsBugForm reports whether a result is one failure of somebody else's release.
func fitsBugForm(r *bisect.Result) bool {
	return r.Failure != nil && len(r.Changes) == 0 && r.Command != "upgrade-path" && r.Subject != gitSubject && r.Subject != ""
}

// bugForm answers, in order, what the big providers' bug forms ask.
func (d *document) bugForm(r *bisect.Result) {
	f := r.Failure
	d.add(heading("Versions"))
	d.item("", "%s %s", r.Name(), f.Version)
	for _, name := range held(r.Core, r.CoreVersion, r.Held, r.HeldModules) {
		d.item("", "%s", name)
	}
	if r.Newest == nil {
		d.para("The newest release was not tried.")
	} else {
		d.para("The newest candidate, %s, was tried and is %s.", r.Newest.Version, r.Newest.Verdict)
	}
	if f.Evidence.Address != "" && f.Evidence.Test == "" {
		d.add(heading("Affected resources"))
		for _, at := range f.Evidence.Addresses() {
			resource := literal.of(cmp.Or(finding.Finding{Address: at}.Type(), "module"))
			if address.IsData(at) {
				resource = say("%s (data source)", resource)
			}
			d.item("", "%s, as %s", resource, literal.of(at))
		}
	}
	reduced := cmp.Or(r.Reduction, &bisect.Reduction{})
	if len(reduced.Files) > 0 {
		d.add(heading("Configuration"))
		d.files(reduced.Files)
	} else if r.Configuration != "" {
		d.add(heading("Configuration"), code{Language: "hcl", Text: r.Configuration})
	}
	d.add(heading("Expected behavior"), passage{Text: expected(r)}, heading("Actual behavior"))
	d.failure(*f)
	d.add(heading("Steps to reproduce"))
	if reduced.Commands != "" {
		d.plainSteps(reduced)
		return
	}
	d.para("With %s %s: %s.", r.Name(), f.Version, scenarioText(r.Steps, withoutFolders(r.State), r.Workspace))
	d.command(r, r.Repeat)
}

var languages = map[string]string{".tf": "hcl", ".tofu": "hcl", ".json": "json"}

func (d *document) files(files []bisect.ReducedFile) {
	for _, f := range files {
		if f.Omitted {
			d.para("%s is too large to show, or no text.", literal.of(f.Name))
			continue
		}
		d.para("%s", literal.of(f.Name))
		d.add(code{Language: languages[path.Ext(f.Name)], Text: f.Text})
	}
}

func (d *document) plainSteps(reduced *bisect.Reduction) {
	if reduced.Tried {
		d.para("In a folder with these files:")
	} else {
		d.para("In a folder with these files. These steps are untried: see the notes below.")
	}
	d.add(command(reduced.Commands))
}

func expected(r *bisect.Result) string {
	f := r.Failure.Evidence
	text := "There is no " + f.Headline()
	switch {
	case f.Kind == finding.Change && f.Action == finding.Replace:
		text = "The plan does not replace " + f.Address
	case f.Kind == finding.Change:
		text = "The plan does not change " + f.Address
	case f.Kind == finding.Output:
		text = "The output " + f.Name + " has its right value"
	case f.Kind == finding.Exec:
		text = "The command exits 0"
	case f.Test != "":
		text = "The test passes"
	}
	if b, ok := r.Regression(); ok {
		return fmt.Sprintf("%s, as with %s.", text, b.Before)
	} else if len(r.Boundaries) > 0 {
		return fmt.Sprintf("%s, as with %s.", text, r.Boundaries[0].After)
	}
	return text + "."
}
