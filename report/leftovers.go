package report

import (
	"io"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/sandbox"
)

// WriteLeftovers lists what could not be destroyed.
func WriteLeftovers(w io.Writer, options Options, leftovers []sandbox.Leftover) error {
	p := &page{Options: options}
	p.leftovers(leftovers)
	return p.flush(w)
}

func (p *page) leftovers(leftovers []sandbox.Leftover) {
	for _, left := range leftovers {
		where := ""
		if left.Worker != "" {
			where = ", on worker " + left.Worker
		}
		p.line("  %s (trial %s%s)", p.paint(bold, left.Module), left.TrialID, where)
		for _, address := range left.Addresses {
			p.line("    - %s", address)
		}
		for _, address := range left.Uncertain {
			p.line("    ? %s was being created when the work was broken off: look for it, and delete it by hand if it exists", address)
		}
		if left.Reason != "" {
			p.block("    ", left.Reason)
		}
		if left.State != "" {
			p.line("    state: %s", left.State)
		}
	}
}

func unaccountedText(r *bisect.Result) string {
	return count(len(r.Unaccounted), "object") + " may exist that no state knows of. Look for each, and delete it by hand."
}

func unaccountedList(r *bisect.Result) string { return plain(func(p *page) { p.unaccountedRows(r) }) }

func (p *page) unaccounted(r *bisect.Result) {
	if len(r.Unaccounted) > 0 {
		p.line("")
		p.line("%s", p.paint(yellow, unaccountedText(r)))
		p.unaccountedRows(r)
	}
}

func (p *page) unaccountedRows(r *bisect.Result) {
	for _, u := range r.Unaccounted {
		p.line("  ? %s (trial %s): %s", u.Address, u.Trial, u.Why)
	}
}
