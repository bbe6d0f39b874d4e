package bisect

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/explain"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
)

// addForward adds what going forward has found, or else the command that tries it, if that looks worth while.
func (p presenter) addForward(r *Result, searches []search.Search) {
	found := p.forward
	if found == nil {
		r.TryForward = p.tryForward(searches)
		return
	}
	r.Edits, r.PendingEdits, r.Updates = p.edits(found.Edits), p.edits(found.Pending), found.Updates
	for _, u := range found.Unmended {
		one := Unmended{Subject: u.Axis.Subject(r.Core), Release: u.Release, Reason: u.Why, Summary: u.Finding.Line(), Evidence: u.Finding}
		if u.Source != nil {
			one.Source = new(p.local.Box.Files().OwnPlace(*u.Source))
		}
		for _, note := range u.Notes {
			one.Notes = append(one.Notes, ReleaseNote(note))
		}
		r.Unmended = append(r.Unmended, one)
	}
	r.Notes = slices.Concat(r.Notes, found.Notes)
}

// whatToDo has no pin if edits let the module keep the release that a search blames.
func (p presenter) whatToDo(r *Result, s search.Search) []Advice {
	if p.forward != nil && slices.ContainsFunc(p.forward.Kept, s.Axis.Equal) {
		return []Advice{{Text: "Keep the new release, with the changes that are listed below. For a pin instead, leave out --forward."}}
	}
	return p.advice(r, explain.Advise(p.job, s))
}

func (p presenter) edits(found []mend.Edit) (all []Edit) {
	for _, e := range found {
		all = append(all, Edit{
			Source: p.local.Box.Files().OwnPlace(e.Source), Reason: e.Reason, Subject: e.Subject, Release: e.Release,
			DropsSetting: e.Drops, IgnoresChanges: e.Ignores, Deprecation: e.Deprecation,
		})
	}
	slices.SortStableFunc(all, func(a, b Edit) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return all
}

// tryForward is nil unless some culprit's failure is of a kind that edits often mend.
func (p presenter) tryForward(searches []search.Search) []string {
	request := p.job.Request
	request.Forward = true
	isPossible := p.job.Goal().Forwards && p.spec.checkForward(request) == nil && p.spec.Predicate == nil && len(p.job.Scenario.Layers()) == 0
	if !isPossible || !slices.ContainsFunc(searches, explain.LooksMendable) {
		return nil
	}
	command := append(p.command(p.job.Command, p.asked()), "--forward")
	return append(command, option.Args(string(p.job.Command), p.mask.Text, &CheckOptions{IgnoreConstraints: p.job.IgnoreConstraints})...)
}
