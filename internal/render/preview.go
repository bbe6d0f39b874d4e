package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/sandbox"
)

// Previews says what is about to be done, for approval.
func (t Terminal) Previews(previews []bisect.Preview) string {
	var d document
	// Modules with which the very same is done share a preview, which names each of them.
	for _, same := range alike(previews, func(v bisect.Preview) string { return plain(func(d *document) { d.preview("", v) }) }) {
		places := strings.Join(each(same, func(v bisect.Preview) string {
			return (&bisect.Result{Module: v.Module, Environment: v.Environment}).Place()
		}), ", ")
		if len(same) > 1 {
			places = "Each of " + places
		}
		d.preview(places, same[0])
	}
	return t.print(d.Blocks)
}

func (d *document) preview(modules string, v bisect.Preview) {
	place := strong.of(modules)
	if v.Problem != "" {
		d.para("%s: %s", place, map[bool]string{true: "passed over", false: "cannot be checked"}[v.Excluded])
		d.add(passage{"  ", v.Problem})
		return
	}
	row := func(label, text string) { d.para("  %s %s", pad(label, 9), text) }
	if v.Unchanged {
		d.para("%s: nothing has moved", place)
		return
	}
	if v.Renders {
		d.para("%s: a Terragrunt unit, to be rendered before the rest can be shown", place)
		if v.PullsState {
			row("reads", "the state of its dependencies, with `state pull`; it takes no lock and writes nothing")
		}
		d.warnings(v.Warnings)
		return
	}
	switch n := len(v.Candidates); {
	case v.Oldest && v.Subject == "":
		d.para("%s: no lower releases to try", place)
	case v.Command == "check" && v.Subject == "" && v.Since == "":
		d.para("%s: no newer releases to try", place)
	case v.Command == "check" && v.Subject != "":
		d.para("%s: %s", place, v.Subject)
	case v.Subject == "":
		d.para("%s: searching whatever moved", place)
	case n == 1:
		d.para("%s %s", strong.of(v.Subject), v.Candidates[0])
	default:
		d.para("%s: %s releases from %s to %s", strong.of(v.Subject), n, v.Candidates[0], v.Candidates[n-1])
	}
	row("trial", scenarioText(v.Steps, v.State, v.Workspace))
	for _, steps := range v.FurtherSteps {
		row("and", scenarioText(steps, v.State, v.Workspace))
	}
	if v.Live != "" && !v.Applies {
		row("live", v.Live+", so nothing is applied")
	}
	label := "moved"
	for _, m := range v.Moved {
		row(label, subjectName(v.Core, m.Subject)+" "+way(m))
		label = ""
	}
	if (v.Command == "bisect" || v.Command == "reduce") && v.Subject != "" {
		good := cmp.Or(around("good ", string(v.Good), ""), "a good one to be found")
		row("ends", "bad "+join(v.Bad, ", or else ")+"; "+good)
	}
	if same := held(v.Core, v.CoreVersion, v.Held, v.HeldModules); len(same) > 0 {
		row(map[bool]string{true: "now", false: "held"}[v.Subject == ""], strings.Join(same, ", "))
	}
	if v.CoreFrom != "" {
		row("core", fmt.Sprintf("%s is from %s", v.CoreVersion, v.CoreFrom))
	}
	if v.PullsState {
		row("reads", "the state, once, with `state pull`; it takes no lock and writes nothing")
	}
	created := slices.DeleteFunc(slices.Clone(v.Resources), isAction)
	switch {
	case len(v.NotApplied) > 0:
		row("creates", "nothing: trials only plan, since it takes --allow-live-apply, or a yes at a terminal, to apply these:")
		d.resources(v.NotApplied)
	case !v.Applies:
		row("creates", "nothing")
	case len(created) == 0:
		row("creates", "nothing, since the module has no resource")
	default:
		these := fmt.Sprintf("these about %d times, and destroys them each time:", v.Times)
		if v.TimesPerCulprit > 0 {
			these = fmt.Sprintf("these up to about %d times (%d more for each further culprit in one provider or module), and destroys them each time:", v.Times, v.TimesPerCulprit)
		}
		if v.Times == 1 {
			these = "these once, and then destroys them:"
		}
		row("creates", these)
		d.resources(created)
	}
	if actions := slices.DeleteFunc(slices.Clone(v.Resources), func(r sandbox.Resource) bool { return !isAction(r) }); len(actions) > 0 {
		row("invokes", "these wherever they are triggered, and nothing takes that back:")
		d.resources(actions)
	}
	d.warnings(v.Warnings)
	if v.MayCollide && v.Parallel == 1 && len(v.Candidates) != 1 {
		row("speed", "one trial at a time, since names could collide. To go faster, put ${trial.id} in them with --var, or pass --parallel N")
	}
}

func isAction(r sandbox.Resource) bool {
	parsed, _ := address.Parse(r.Address)
	return parsed.Mode == "action"
}

func (d *document) warnings(all []string) {
	for _, warning := range all {
		d.para("  %s   %s", toned(bisect.Untestable, "warning"), warning)
	}
}

func (d *document) resources(all []sandbox.Resource) {
	// A yes covers the resources that may meet existing objects, so none of them is cut off.
	const most = 30
	cut := 0
	for i, r := range all {
		if i >= most && r.Foreign == "" {
			cut++
			continue
		}
		note := ""
		if r.Repeated {
			note += " (each instance)"
		}
		if r.StateOnly {
			note += " (only in state)"
		}
		var why span
		if r.Foreign != "" {
			why = toned(bisect.Untestable, ", which "+r.Foreign)
		}
		sign := "+"
		if isAction(r) {
			sign = "!"
		}
		d.para("            %s %s%s%s", sign, r.Address, faint.of(note), why)
	}
	if cut > 0 {
		d.para("            and %s more", cut)
	}
}
