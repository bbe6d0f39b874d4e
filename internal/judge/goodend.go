package judge

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// TakeForGood is given the studied trials of the release that is said to be good. If they all get as far as the
// failure, and meet another error on the same resource there, that error is what a good release does.
func (f *Failure) TakeForGood(trials []*trial.Trial) {
	var goodEnd *trial.Trial
	differs := func(t *trial.Trial) bool { return f.In(t) != nil || !stopsAlike(trials[0], t) }
	if len(trials) > 0 && f.hadItsChance(trials[0]) && !slices.ContainsFunc(trials, differs) {
		goodEnd = trials[0]
	}
	if goodEnd != f.goodEnd {
		f.goodEnd = goodEnd
		clear(f.verdicts)
	}
}

// hadItsChance reports whether a trial stopped just where the failure shows, in work on the same resource.
func (f *Failure) hadItsChance(t *trial.Trial) bool {
	obs := t.Observation
	if f.point == nil || f.point.Kind != finding.Error || !obs.Stopped || obs.Completed != f.point.Step || obs.Planned != f.point.Applying {
		return false
	}
	return slices.ContainsFunc(stoppers(t), func(e *finding.Finding) bool {
		ordinary := e.Kind == finding.Error && (e.Class == "" || e.Class == finding.Environment)
		return ordinary && !e.Setup && e.Address != "" && finding.SameResource(*f.point, *e)
	})
}

func (f *Failure) likeGoodEnd(t *trial.Trial) bool {
	return f.goodEnd != nil && stopsAlike(f.goodEnd, t)
}

// stopsAlike reports whether two trials stopped at the same point, with the same errors.
func stopsAlike(a, b *trial.Trial) bool {
	x, y := a.Observation, b.Observation
	samePoint := x.Completed == y.Completed && x.Planned == y.Planned && x.ToleratedTrouble == y.ToleratedTrouble
	showsAll := func(t, of *trial.Trial) bool {
		return !slices.ContainsFunc(stoppers(of), func(e *finding.Finding) bool { return !t.Shows(*e) })
	}
	return samePoint && x.Obstacle == "" && y.Obstacle == "" && showsAll(a, b) && showsAll(b, a)
}

// stoppers lists a trial's errors and crashes.
func stoppers(t *trial.Trial) []*finding.Finding {
	return slices.DeleteFunc(slices.Clone(t.BesideChanges()), func(f *finding.Finding) bool { return f.Kind != finding.Error && f.Kind != finding.Crash })
}
