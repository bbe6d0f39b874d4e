package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// mendWithModules is [forwarder.mend]. Where a remote module, which is not edited, does not work with the new releases,
// it goes on with the first of that module's later releases that does.
func (f *forwarder) mendWithModules(r Remedy) (attempt, error) {
	noRelease := map[string]string{}
	// A module is moved once for its constraints, and once for its failures.
	type reason struct {
		call        string
		constraints bool
	}
	var moved []reason
	for {
		a, err := f.mend(r)
		a.noRelease = noRelease
		if err != nil || a.proved() || a.mender == nil {
			return a, err
		}
		calls, constraints := a.callsInTheWay()
		i := slices.IndexFunc(calls, func(call string) bool {
			isAimed := slices.ContainsFunc(f.aims, func(one *aim) bool { return one.axis.Call == call })
			return !isAimed && r.Releases.Modules[call] != "" && !slices.Contains(moved, reason{call, constraints})
		})
		if i < 0 {
			return a, nil
		}
		axis := trial.ModuleAxis(calls[i])
		moved = append(moved, reason{axis.Call, constraints})
		v, why, err := f.firstThatWorks(axis, a)
		switch {
		case err != nil:
			return a, err
		case v == "" && constraints:
			a.why += "; " + why
			return a, nil
		case v == "":
			noRelease[axis.Call] = why
		default:
			r = r.with(axis, v)
		}
	}
}

// unmet lists what the remote modules require, and the attempt's releases do not meet.
func (a attempt) unmet() (all []finding.Unmet) {
	for _, r := range a.mender.New.Tree.Requirements() {
		if r.Call != "" && !r.MetBy(a.Releases) {
			all = append(all, finding.Unmet{Call: r.Call, Provider: r.Provider, Constraint: r.Constraint})
		}
	}
	return all
}

// callsInTheWay lists the remote modules whose constraints keep an attempt from being tried, or else those that it fails in.
func (a attempt) callsInTheWay() (calls []string, constraints bool) {
	for _, u := range a.unmet() {
		calls = append(calls, u.Call)
	}
	if len(calls) > 0 {
		return calls, true
	}
	for _, d := range a.left {
		if call := a.mender.Place(d.Finding).Call; call != "" && !d.Tolerable {
			calls = append(calls, call)
		}
	}
	return calls, false
}

func (a attempt) failuresIn(call string) []mend.Difference {
	return slices.DeleteFunc(slices.Clone(a.left), func(d mend.Difference) bool { return d.Tolerable || a.mender.Place(d.Finding).Call != call })
}

// firstThatWorks halves its way to the first later release of a module that has none of an attempt's trouble inside it.
// If there is none, it says so.
func (f *forwarder) firstThatWorks(axis trial.Axis, stuck attempt) (_ release.Version, why string, _ error) {
	all, failures := f.Files.Releases(axis), stuck.failuresIn(axis.Call)
	later := slices.DeleteFunc(slices.Clone(all), func(v release.Version) bool { return v.Compare(axis.Point(stuck.Releases)) <= 0 })
	validates := !slices.ContainsFunc(failures, func(d mend.Difference) bool { return !d.Validating && !judge.Unfit(d.Finding) })
	var tooNew []release.Version
	untried := ""
	works, err := fromFirst(later, func(v release.Version) (fits bool, err error) {
		a := f.begin(stuck.with(axis, v))
		if a.mender == nil {
			untried = a.why
			return false, nil
		}
		unmet := slices.DeleteFunc(a.unmet(), func(u finding.Unmet) bool { return u.Call != axis.Call })
		// What asks for still newer releases lies beyond any that works.
		if slices.ContainsFunc(unmet, func(u finding.Unmet) bool { return wantsNewer(u, a.Releases) }) {
			tooNew = append(tooNew, v)
			return true, nil
		}
		if len(unmet) > 0 || len(failures) == 0 {
			return len(unmet) == 0, nil
		}
		if a, err = f.try(a, validates); a.why != "" {
			untried = a.why
		}
		isStillThere := func(d mend.Difference) bool {
			return d.Kind == finding.Error || slices.ContainsFunc(failures, func(old mend.Difference) bool { return finding.Same(old.Finding, d.Finding) })
		}
		return a.why == "" && !slices.ContainsFunc(a.failuresIn(axis.Call), isStillThere), err
	})
	switch {
	case len(works) > 0 && !slices.Contains(tooNew, works[0]):
		return works[0], "", err
	case len(all) == 0:
		return "", fmt.Sprintf("%s is remote and so not edited, and its releases cannot be listed", axis.Call), err
	case untried != "":
		return "", fmt.Sprintf("%s is remote and so not edited, and not all its later releases could be tried: %s", axis.Call, untried), err
	}
	return "", fmt.Sprintf("%s is remote and so not edited, and no release of it, up to %s, works with this one", axis.Call, all[len(all)-1]), err
}
