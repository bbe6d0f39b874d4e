package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/sandbox"
)

// WritePreviews says what is about to be done, for approval.
func WritePreviews(w io.Writer, options Options, previews []bisect.Preview) error {
	p := &page{Options: options}
	for _, preview := range previews {
		p.preview(preview)
	}
	return p.flush(w)
}

func (p *page) preview(v bisect.Preview) {
	v.Module = (&bisect.Result{Module: v.Module, Environment: v.Environment}).Place()
	if v.Problem != "" {
		p.line("%s: cannot be checked", p.paint(bold, v.Module))
		p.block("  ", v.Problem)
		return
	}
	row := func(label, text string) { p.line("  %-9s %s", label, text) }
	if v.Unchanged {
		p.line("%s: nothing has moved", p.paint(bold, v.Module))
		return
	}
	if v.Renders {
		p.line("%s: a Terragrunt unit, to be rendered before the rest can be shown", p.paint(bold, v.Module))
		if v.PullsState {
			row("reads", "the state of its dependencies, with `state pull`; it takes no lock and writes nothing")
		}
		p.warnings(v.Warnings)
		return
	}
	switch n := len(v.Candidates); {
	case v.Command == "check" && v.Subject == "" && v.Since == "":
		p.line("%s: no newer releases to try", p.paint(bold, v.Module))
	case v.Command == "check" && v.Subject != "":
		p.line("%s: %s", p.paint(bold, v.Module), v.Subject)
	case v.Subject == "":
		p.line("%s: searching whatever moved", p.paint(bold, v.Module))
	case n == 1:
		p.line("%s %s", p.paint(bold, v.Subject), v.Candidates[0])
	default:
		p.line("%s: %d releases from %s to %s", p.paint(bold, v.Subject), n, v.Candidates[0], v.Candidates[n-1])
	}
	row("trial", scenarioText(v.Steps, v.State, v.Workspace))
	if v.Live != "" && !v.Applies {
		row("live", v.Live+", so nothing is applied")
	}
	label := "moved"
	for _, m := range v.Moved {
		row(label, fmt.Sprintf("%s %s → %s", subjectName(&bisect.Result{Core: v.Core}, m.Subject), point(m.From), point(m.To)))
		label = ""
	}
	if (v.Command == "bisect" || v.Command == "reduce") && v.Subject != "" {
		good := "good " + string(v.Good)
		if v.Good == "" {
			good = "a good one to be found"
		}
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
	switch {
	case len(v.NotApplied) > 0:
		row("creates", "nothing: trials only plan, since it takes --allow-live-apply, or a yes at a terminal, to apply these:")
		p.resources(v.NotApplied)
	case !v.Applies:
		row("creates", "nothing")
	case len(v.Resources) == 0:
		row("creates", "nothing, since the module has no resource")
	default:
		these := fmt.Sprintf("these about %d times, and destroys them each time:", v.Times)
		if v.Times == 1 {
			these = "these once, and then destroys them:"
		}
		row("creates", these)
		p.resources(v.Resources)
	}
	p.warnings(v.Warnings)
	if v.MayCollide && v.Parallel == 1 && len(v.Candidates) != 1 {
		row("speed", "one trial at a time, since names could collide. To go faster, put ${trial.id} in them with --var, or pass --parallel N")
	}
}

func (p *page) warnings(all []string) {
	for _, warning := range all {
		p.line("  %s   %s", p.paint(yellow, "warning"), warning)
	}
}

func (p *page) resources(all []sandbox.Resource) {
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
		var why styled
		if r.Foreign != "" {
			why = p.paint(yellow, ", which "+r.Foreign)
		}
		p.line("            + %s%s%s", r.Address, p.paint(faint, note), why)
	}
	if cut > 0 {
		p.line("            and %d more", cut)
	}
}
