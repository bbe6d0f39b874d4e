package render

import (
	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/sandbox"
)

// Leftovers lists what could not be destroyed.
func (t Terminal) Leftovers(leftovers []sandbox.Leftover) string {
	var d document
	d.leftovers(leftovers)
	return t.print(d.Blocks)
}

func (d *document) leftovers(leftovers []sandbox.Leftover) {
	for _, left := range leftovers {
		d.para("  %s (trial %s%s)", strong.of(left.Module), left.TrialID, around(", on worker ", left.Worker, ""))
		for _, address := range left.Addresses {
			d.para("    - %s", address)
		}
		for _, address := range left.Uncertain {
			d.para("    ? %s was being created when the work was broken off: look for it, and delete it by hand if it exists", address)
		}
		if left.Reason != "" {
			d.add(passage{"    ", left.Reason})
		}
		if left.State != "" {
			d.para("    state: %s", left.State)
		}
	}
}

func leftoversAlert(r *bisect.Result) (text, details string) {
	text = "Resources are left over from " + count(len(r.Leftovers), "trial") + ". Destroy them with `tfbisect cleanup`."
	return text, plain(func(d *document) { d.leftovers(r.Leftovers) })
}

func unaccountedAlert(r *bisect.Result) (text, details string) {
	text = count(len(r.Unaccounted), "object") + " may exist that no state knows of. Look for each, and delete it by hand."
	return text, plain(func(d *document) {
		for _, u := range r.Unaccounted {
			d.para("  ? %s (trial %s): %s", u.Address, u.Trial, u.Why)
		}
	})
}

// alerts are about objects that may cost money, so a file has them first.
func alerts(r *bisect.Result) (all []block) {
	add := func(text, details string) {
		all = append(all, group{"card alert", []block{paragraph{strong.of(text)}, code{Language: "text", Text: details}}})
	}
	if len(r.Leftovers) > 0 {
		add(leftoversAlert(r))
	}
	if len(r.Unaccounted) > 0 {
		add(unaccountedAlert(r))
	}
	return all
}

func (run checkRun) alerts() (all []block) {
	for _, r := range run.results {
		own := alerts(r)
		if len(own) > 0 && run.several() {
			all = append(all, paragraph{say("In %s:", literal.of(r.Place()))})
		}
		all = append(all, own...)
	}
	return all
}

// unaccounted ends what a terminal is told. It hears of leftovers only after the clean-up, on stderr.
func (d *document) unaccounted(r *bisect.Result) {
	if d.audience == terminal && len(r.Unaccounted) > 0 {
		text, details := unaccountedAlert(r)
		d.para("\n%s\n%s", toned(bisect.Untestable, text), details)
	}
}
