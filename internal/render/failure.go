package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/scenario"
)

// failureTitles are for the kinds of failure whose own names would read as an order, as in "Replace in 1.2.0".
var failureTitles = map[scenario.FailureKind]string{scenario.Replace: "Replacement", scenario.Exec: "Failed command", scenario.FailedTest: "Failed test"}

// failures shows in full the changes that explain lists, and the failure unless it is one of those.
func (d *document) failures(r *bisect.Result) {
	f := r.Failure
	for _, change := range r.Changes {
		if f != nil && finding.Same(f.Evidence, change.Evidence) {
			change = *f
		}
		d.add(blank{})
		d.failure(change)
	}
	if f == nil || len(r.Changes) > 0 && f.Evidence.Kind == finding.Change {
		return
	}
	title := cmp.Or(failureTitles[f.Kind], capital(string(f.Kind)))
	if r.Command == "upgrade-path" {
		title = "What blocks the direct upgrade"
	}
	title += around(" in ", point(f.Version), "")
	// A culprit has its own heading.
	if title == "" || listsCulprits(r) {
		d.add(blank{})
	} else {
		d.add(heading(title))
	}
	d.failure(*f)
}

func (d *document) failure(f bisect.Failure) {
	d.add(evidenceOf("  ", f.Evidence))
	causes, marker := &list{Ordered: true}, "  why: "
	for _, cause := range f.Evidence.Cause {
		causes.Items = append(causes.Items, item{marker, say("%s %s%s", literal.of(cause.Address), cause.Text, where(cause.Source))})
		marker = "     ← "
	}
	if len(causes.Items) > 0 {
		d.add(blank{}, causes)
	}
	if len(f.Explanation) > 0 {
		d.add(blank{}, passage{"  ", strings.Join(f.Explanation, "\n")})
	}
}

func where(s *finding.Source) span {
	if s == nil {
		return span{}
	}
	return faint.of(" (" + s.String() + ")")
}

func evidenceOf(indent string, f finding.Finding) evidence {
	e := evidence{Indent: indent, Detail: f.Detail}
	switch f.Kind {
	case finding.Change:
		e.Summary, e.Telling = []string{f.Headline()}, evident(f)
		e.Rest = slices.DeleteFunc(slices.Clone(f.Attributes), func(a finding.Attribute) bool { return slices.Contains(e.Telling, a) })
	case finding.Output, finding.Exec:
		e.Summary = []string{f.Line()}
	default:
		e.Summary = strings.Split(f.Summary, "\n")
		if f.Address != "" {
			e.Place = say("with %s%s", literal.of(strings.Join(f.Addresses(), ", ")), where(f.Source))
		} else if f.Source != nil {
			e.Place = say("at %s", literal.of(f.Source.String()))
		}
	}
	return e
}

// otherFailures gives a line to each failure that was not searched for, unless explain has shown them as changes.
func (d *document) otherFailures(r *bisect.Result) {
	type mention struct{ text, note string }
	var all []mention
	for _, f := range r.OtherFailures {
		m := mention{text: around("", briefly(f.Versions), ": ") + f.Summary}
		if f.SetAside {
			m.note = " (set aside)"
		}
		if f.Evidence.UsesPath || slices.ContainsFunc(f.Evidence.Attributes, func(a finding.Attribute) bool { return a.CopyPath }) {
			m.note = " (the path of the trial's copy differs from yours)"
		}
		if !shownWithCulprit(r, f.Evidence) && !slices.Contains(all, m) {
			all = append(all, m)
		}
	}
	if len(all) == 0 || len(r.Changes) > 0 {
		return
	}
	d.add(heading("Also seen"))
	const mostInTerminal = 6
	for i, m := range all {
		if i == mostInTerminal && d.audience == terminal {
			d.para("  and %s more, which --format json lists", len(all)-i)
			break
		}
		d.item("  ", "%s%s", m.text, faint.of(m.note))
	}
}
