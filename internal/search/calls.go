package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// hasAPI reports whether the line's releases are those of a provider that may call an API.
func (l *line) hasAPI() bool {
	p := l.axis.Lead()
	return p != "" && !module.StateOnly(p) && !slices.Contains([]string{"local", "archive", "external"}, p.Type())
}

// logsCalls reports whether a trial is to log its API calls. Those that confirm do, until one of their kind has.
func (l *line) logsCalls(key trial.Key, purpose trial.Purpose) bool {
	logged := func(t *trial.Trial) bool { return t.Request.Calls && !judge.Troubled(t) }
	return purpose == trial.Confirm && l.hasAPI() && !slices.ContainsFunc(l.session.Table.Of(key), logged)
}

// addEvidence gives a boundary what the logs of its two sides have.
func (l *line) addEvidence(to *Boundary, v view, b boundary) {
	hasLog := func(t *trial.Trial) bool { return t.Observation.DebugLog != "" }
	good, bad := v.alikeTrials(b, hasLog)
	to.BeforeLog, to.AfterLog = logOf(good), logOf(bad)
	if b.bad < b.good {
		to.BeforeLog, to.AfterLog = to.AfterLog, to.BeforeLog
	}
	good, bad = v.alikeTrials(b, func(t *trial.Trial) bool { return len(t.Observation.Calls) > 0 })
	if good == nil || bad == nil || !l.hasAPI() || v.In(bad) == nil {
		return
	}
	c := callComparison{session: l.session, failure: *v.In(bad), before: good, after: bad}
	if b.bad < b.good {
		c.before, c.after = bad, good
	}
	to.Calls = c.differences()
}

func logOf(t *trial.Trial) finding.LogID {
	if t == nil {
		return ""
	}
	return t.Observation.DebugLog
}

// alikeTrials picks a trial with its verdict from each side of a boundary, among those that fit: two focused ones if
// there are any, since they have least beside the failure, and else whole ones. Either may be nil.
func (v view) alikeTrials(b boundary, fits func(*trial.Trial) bool) (good, bad *trial.Trial) {
	latest := func(index int, verdict judge.Verdict, focused bool) *trial.Trial {
		for _, t := range slices.Backward(v.byIndex[index]) {
			if fits(t) && v.Verdict(t) == verdict && (t.Focus != nil) == focused {
				return t
			}
		}
		return nil
	}
	good, bad = latest(b.good, judge.Good, true), latest(b.bad, judge.Bad, true)
	if good != nil && bad != nil {
		return good, bad
	}
	return cmp.Or(latest(b.good, judge.Good, false), good), cmp.Or(latest(b.bad, judge.Bad, false), bad)
}

// callComparison compares the calls of a boundary's earlier and later release. That one side lacks what the other has
// counts only if it got through all the work that the other did.
type callComparison struct {
	session       *Session
	failure       finding.Finding
	before, after *trial.Trial
}

const (
	// maxCalls is how many differences are shown, and maxParameters how many names in each.
	maxCalls, maxParameters = 5, 10
	// A request that is sent manyRepeats times, and repeatFactor times as often as by the other side, is no usual wait.
	manyRepeats, repeatFactor = 6, 3
)

// differences lists those that concern the failing resource, the most telling first.
func (c callComparison) differences() (all []finding.CallDifference) {
	types := failingTypes(c.failure)
	// Later steps come first, as they are nearer to the failure.
	calls := slices.Concat(c.after.Observation.Calls, c.before.Observation.Calls)
	slices.SortStableFunc(calls, func(x, y finding.Call) int { return y.Step - x.Step })
	for _, call := range calls {
		listed := func(d finding.CallDifference) bool {
			return d.ResourceType == call.Type && strings.EqualFold(d.Operation, call.Operation)
		}
		comparable := call.Step <= c.failure.Step && logs(c.before, call.Logger) && logs(c.after, call.Logger)
		if !comparable || !slices.Contains(types, call.Type) || slices.ContainsFunc(all, listed) {
			continue
		}
		if d := c.difference(call, len(types) == 1); d.Change != "" {
			all = append(all, d)
		}
	}
	order := []finding.CallChange{finding.Repeated, finding.OtherParameters, finding.OnlyOne, finding.MoreOften}
	slices.SortStableFunc(all, func(x, y finding.CallDifference) int {
		return slices.Index(order, x.Change) - slices.Index(order, y.Change)
	})
	return all[:min(len(all), maxCalls)]
}

// difference has no change if the sides are not known to differ in a call. Sure says that its type is the one that fails.
func (c callComparison) difference(call finding.Call, sure bool) finding.CallDifference {
	before, after := callLike(c.before, call), callLike(c.after, call)
	d := finding.CallDifference{Step: call.Step, ResourceType: call.Type, Operation: call.Operation}
	more, fewer, madeMore, madeFewer := c.after, c.before, after, before
	if before.Requests > after.Requests {
		more, fewer, madeMore, madeFewer = fewer, more, before, after
	}
	d.Dropped, d.Added = c.ownParameters(c.before, c.after, call), c.ownParameters(c.after, c.before, call)
	switch {
	case endsRepeating(c.before, before, after) || endsRepeating(c.after, after, before):
		d.Change, d.Before, d.After = finding.Repeated, before.Repeats, after.Repeats
	case len(d.Dropped)+len(d.Added) > 0:
		d.Change = finding.OtherParameters
	case madeMore.Requests == madeFewer.Requests || !c.covers(fewer, more, call.Type):
	case finished(fewer, call.Step) || sure && c.failedInPlaceOf(madeMore, more, fewer):
		d.Change, d.Before, d.After = finding.MoreOften, before.Requests, after.Requests
		if madeFewer.Requests == 0 {
			d.Change = finding.OnlyOne
		}
	}
	return d
}

// ownParameters lists the parameters of a call that one trial gives, and another that makes the call does not.
func (c callComparison) ownParameters(one, other *trial.Trial, call finding.Call) []string {
	ours, theirs := callLike(one, call), callLike(other, call)
	// A side that stopped may have had further requests to make.
	madeAll := finished(other, call.Step) || theirs.Requests >= ours.Requests
	if theirs.Requests == 0 || theirs.Unread || !madeAll || !c.covers(other, one, call.Type) {
		return nil
	}
	own := slices.DeleteFunc(slices.Clone(ours.Parameters), func(name string) bool {
		// An empty object is a parameter by itself, and a full one only by what it holds.
		return slices.ContainsFunc(theirs.Parameters, func(known string) bool { return known == name || strings.HasPrefix(known, name+".") })
	})
	if len(own) == 0 {
		return nil
	}
	return own[:min(len(own), maxParameters)]
}

// failedInPlaceOf reports whether a trial failed to apply a resource before any call for it, where another began with this one.
func (c callComparison) failedInPlaceOf(call finding.Call, other, failed *trial.Trial) bool {
	ofWork := func(made finding.Call) bool { return made.Step == call.Step && made.Type == call.Type }
	first := other.Observation.Calls[slices.IndexFunc(other.Observation.Calls, ofWork)]
	return c.failure.Applying && call.Step == c.failure.Step && first.Operation == call.Operation && !slices.ContainsFunc(failed.Observation.Calls, ofWork)
}

// covers reports whether a trial was for every resource of a type that another was for.
func (c callComparison) covers(t, other *trial.Trial, resourceType string) bool {
	if t.Focus == nil || other.Focus != nil {
		return true
	}
	inventory := c.session.Job.Inventory
	for _, r := range slices.Concat(inventory.Resources, inventory.DataSources) {
		if typeAt(r.Address) == resourceType && !slices.Contains(t.Focus, r.Address) {
			return false
		}
	}
	return true
}

func endsRepeating(t *trial.Trial, call, other finding.Call) bool {
	return !finished(t, call.Step) && call.Last && call.Repeats >= max(manyRepeats, repeatFactor*other.Repeats)
}

func finished(t *trial.Trial, step int) bool { return t.Observation.Completed > step }

// logs reports whether a trial has any call from a logger. A release that logs none, or in another way, may make any.
func logs(t *trial.Trial, logger string) bool {
	return slices.ContainsFunc(t.Observation.Calls, func(c finding.Call) bool { return c.Logger == logger })
}

// callLike is a trial's call of the same step, type and operation. It has no requests if there is none.
func callLike(t *trial.Trial, like finding.Call) finding.Call {
	for _, c := range t.Observation.Calls {
		if c.Step == like.Step && c.Type == like.Type && strings.EqualFold(c.Operation, like.Operation) {
			return c
		}
	}
	return finding.Call{}
}

// failingTypes lists the types that a failure may be about. Of several in flight, a crash's stack may name one.
func failingTypes(f finding.Finding) (types []string) {
	stack, named := strings.ToLower(strings.ReplaceAll(f.Detail, "_", "")), ""
	for _, at := range f.Addresses() {
		t := typeAt(at)
		if t == "" || slices.Contains(types, t) {
			continue
		}
		types = append(types, t)
		_, name, _ := strings.Cut(t, "_")
		if f.Kind == finding.Crash && len(t) > len(named) && strings.Contains(stack, strings.ReplaceAll(name, "_", "")) {
			named = t
		}
	}
	if named != "" {
		return []string{named}
	}
	return types
}

// typeAt is the type in an address, as a call has it.
func typeAt(at string) string {
	t := finding.Finding{Address: at}.Type()
	if address.IsData(at) {
		return "data." + t
	}
	return t
}
