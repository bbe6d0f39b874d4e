package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Once a whole trial has shown where the failures are, a line tries only those resources. A focused trial never decides
// an answer, and only says where to look:
//
//   - It counts for a failure only once a focused trial of the bad end has shown that failure too.
//   - It stops counting for good when any release's whole trial disagrees with its focused one.
//   - Each release that the answer rests on is tried whole.
//
// Where the failure is a change that the plan's own stream shows, a focused trial is also brief. That saves a start of every provider.

// focus is the resources that a line's focused trials are for.
type focus struct {
	addresses []string
	// end is the bad end whose whole trial, the witness, they come from.
	end     int
	witness *trial.Trial
	// gravest is the failure that decides whether focused trials count while the line has not settled on one.
	gravest *judge.Failure
}

// maxFocus is how many resources a focus may have. With more, little is left out.
const maxFocus = 50

// seekFocus sets the line's focus from the first bad end that shows a failure, if that may have one.
func (a *assessment) seekFocus() {
	if a.focusSought || !a.session.Job.MayFocus() {
		return
	}
	for _, end := range a.badEnds() {
		trials, ownTrouble := a.witnesses(end)
		if len(trials) == 0 || ownTrouble {
			continue
		}
		f := &focus{end: end, witness: trials[0]}
		for _, suspect := range a.suspects(trials, false) {
			suspect.Study(f.witness)
			if !suspect.Tentative && suspect.In(f.witness) != nil {
				f.gravest = cmp.Or(f.gravest, suspect)
				f.addresses = append(f.addresses, failing(suspect, f.witness)...)
			}
		}
		if f.gravest == nil {
			continue
		}
		a.focusSought, f.addresses = true, targets(f.addresses)
		if len(f.addresses) > 0 && a.session.Job.GainsByFocus(f.addresses) {
			a.focusOn(f)
		}
		return
	}
}

// failing lists the addresses at which a trial shows a failure. One may be empty.
func failing(f *judge.Failure, t *trial.Trial) (addresses []string) {
	if f.Sample != nil {
		return f.In(t).Addresses()
	}
	for _, found := range t.Observation.Findings {
		if f.Fits(found) {
			addresses = append(addresses, found.Addresses()...)
		}
	}
	return addresses
}

// targets writes addresses as -target takes them. Of too many, the first of each block stands for the others. It gives
// none if one is missing, or if they are still too many.
func targets(addresses []string) []string {
	distinct := func(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }
	tooMany := len(distinct(addresses)) > maxFocus
	var kept []string
	blocks := map[string]bool{}
	for _, a := range addresses {
		block := address.Block(a)
		switch {
		// A key that was masked, or that differs from trial to trial, names no instance.
		case strings.Contains(a, "${") || strings.Contains(a, finding.Masked):
			kept = append(kept, block)
		case !tooMany || !blocks[block]:
			kept = append(kept, a)
		}
		blocks[block] = true
	}
	kept = distinct(kept)
	if len(kept) > maxFocus || slices.Contains(kept, "") {
		return nil
	}
	return kept
}

// standsFor reports whether the focus has another instance of a resource in the place of this one. It may be nil.
func (f *focus) standsFor(instance string) bool {
	block := address.Block(instance)
	isSibling := func(a string) bool { return a != block && address.Block(a) == block }
	return f != nil && !slices.Contains(f.addresses, instance) && slices.ContainsFunc(f.addresses, isSibling)
}

// focusOn makes the focused trials part of the line, those that the table has from an interrupted search included.
func (l *line) focusOn(f *focus) {
	l.focus = f
	for i := range l.Candidates {
		l.index[l.focusedKey(i)] = i
	}
	for _, t := range l.session.Table.Rows[:l.rows] {
		if !t.Whole() {
			l.take(t)
		}
	}
}

func (l *line) focusedKey(index int) trial.Key {
	return trial.KeyOf(l.selections[index], trial.Focused(l.focus.addresses))
}

func (v view) focusedWish(index, steps int, purpose trial.Purpose) wish {
	w := v.wish(index, steps, purpose)
	w.request, w.focus = w.request.Targeting(v.focus.addresses), v.focus.addresses
	w.variant, w.key = trial.Focused(w.focus), v.focusedKey(index)
	w.request.Brief = w.request.Brief || v.inStream
	w.request.Calls = v.logsCalls(w.key, purpose)
	return w
}

// focusedTrial is a release's first one. It is nil if there is none.
func (l *line) focusedTrial(index int) *trial.Trial {
	for _, t := range l.byIndex[index] {
		if t.Focus != nil {
			return t
		}
	}
	return nil
}

// trust is how far focused trials count for one failure.
type trust int

const (
	distrusted trust = iota
	// unproven lasts until the bad end has had its focused trial.
	unproven
	trusted
)

// changeInFocus is how the focus's witness shows a failure. It is nil unless that is by a change.
func (l *line) changeInFocus(f *judge.Failure) *finding.Finding {
	if l.focus == nil || f.In(l.focus.witness) == nil || f.In(l.focus.witness).Kind != finding.Change {
		return nil
	}
	return f.In(l.focus.witness)
}

// showsInStream reports whether a failure is a change that can be told without its attributes. It can once good releases
// have been seen to leave its resource alone.
func (l *line) showsInStream(f *judge.Failure) bool {
	if l.changeInFocus(f) == nil {
		return false
	}
	bare := *l.changeInFocus(f)
	bare.Attributes = nil
	good := slices.DeleteFunc(slices.Clone(l.trials), func(t *trial.Trial) bool { return f.Verdict(t) != judge.Good })
	changesIt := func(t *trial.Trial) bool { return len(t.Comparable(bare)) > 0 }
	return f.Fits(bare) && len(good) > 0 && !slices.ContainsFunc(good, changesIt)
}

// tooBrief reports whether a focused trial lacks the attributes that it takes to judge it.
func (v view) tooBrief(t *trial.Trial) bool {
	return t.Focus != nil && t.Request.Brief && !v.inStream && v.changeInFocus(v.Failure) != nil
}

// trustInFocus needs a failure that has studied the line's trials.
func (v view) trustInFocus() trust {
	l, f := v.line, v.Failure
	if l.focus == nil || f.In(l.focus.witness) == nil {
		return distrusted
	}
	control := l.focusedTrial(l.focus.end)
	if control == nil {
		return unproven
	}
	if f.In(control) == nil || !control.Shows(*f.In(l.focus.witness)) {
		return distrusted
	}
	for _, focused := range l.trials {
		if focused.Focus == nil || v.tooBrief(focused) || !decides(f.Verdict(focused)) {
			continue
		}
		disagrees := func(whole *trial.Trial) bool {
			verdict := f.Verdict(whole)
			return whole.Focus == nil && verdict != f.Verdict(focused) && (decides(verdict) || verdict == judge.Untestable)
		}
		if slices.ContainsFunc(l.byIndex[l.at[focused]], disagrees) {
			return distrusted
		}
	}
	return trusted
}

func decides(v judge.Verdict) bool { return v == judge.Good || v == judge.Bad }

// Verdict judges a trial. A focused one that does not count, or that is neither good nor bad, says nothing.
func (v view) Verdict(t *trial.Trial) judge.Verdict {
	verdict := v.Failure.Verdict(t)
	if t.Focus != nil && (v.trust != trusted || v.tooBrief(t) || !decides(verdict)) {
		return judge.Unknown
	}
	if verdict == judge.Untestable && v.endsIn(t) {
		return judge.Good
	}
	return verdict
}

// wantFocused asks for a focused trial of a release, and reports false if that needs a whole one.
func (a *assessment) wantFocused(v view, index, steps int, purpose trial.Purpose) bool {
	if v.trust == distrusted || purpose == trial.Control || v.tally(index).spoilt > 0 {
		return false
	}
	if v.trust == unproven {
		a.keepOpen(a.focus.end, a.focus.end)
		a.attempt(v.focusedWish(a.focus.end, a.question.Steps, trial.Confirm), streak{}, nil)
	}
	// A release gets one focused trial. If that has not settled it, it is tried whole.
	if a.focusedTrial(index) != nil {
		return v.trust == unproven
	}
	if !a.busy(a.keys[index]) {
		a.attempt(v.focusedWish(index, steps, purpose), streak{}, nil)
	}
	return true
}

// triedWhole reports whether a release's verdict rests on a trial of the whole module, and asks for one if not.
func (a *assessment) triedWhole(v view, index int) bool {
	if witnesses, _ := a.witnesses(index); len(witnesses) > 0 || a.focusedTrial(index) == nil {
		return true
	}
	a.wantWhole(v, index, a.question.Steps, trial.Confirm)
	return false
}

// outdated reports whether a whole trial was started only to fill a slot, before a focused one could do that sooner.
func (a *assessment) outdated(f *flight) bool {
	return a.focus != nil && a.view.trust == trusted && f.Focus == nil && f.Purpose == trial.Narrow && f.After <= a.focus.witness.Row
}
