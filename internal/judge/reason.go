package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Reason says why a trial has its verdict.
func (f *Failure) Reason(t *trial.Trial) string {
	return f.reason(t, finding.Finding.Line, t.Observation.Obstacle)
}

// Headline is the reason without any message or value, and so can be shown before all secrets are known.
func (f *Failure) Headline(t *trial.Trial) string {
	return f.reason(t, finding.Finding.Headline, unquoted(t.Observation))
}

// unquoted is an observation's obstacle without what it quotes.
func unquoted(obs finding.Observation) string {
	if obs.Obstacle == "" {
		return ""
	}
	return cmp.Or(obs.Gist, "it could not be run")
}

var stoppedBy = map[finding.Class]string{
	finding.CannotLoad:  "the plugin does not load",
	finding.NoSchema:    "the plugin gives no schema",
	finding.StateTooNew: "the state is too new for it",
	finding.Unsupported: "it does not support the configuration",
	finding.Configuring: "the provider cannot be configured",
	finding.Environment: "trouble in the environment",
	"":                  "stopped by another failure",
}

func (f *Failure) reason(t *trial.Trial, describe func(finding.Finding) string, obstacle string) string {
	if found := f.In(t); found != nil {
		return describe(*found)
	}
	blocker, blocked := t.Observation.Blocker()
	if trouble, ok := t.Observation.WithClass(finding.Environment); ok {
		blocker = trouble
	}
	switch good := f.Verdict(t) == Good; {
	case f.lacksResource(t):
		return "it does not have " + f.Sample.Address + ", and would delete it"
	case t.Observation.ToleratedTrouble && f.Verdict(t) == Spoilt:
		return "trouble in the environment, in a step that may fail"
	case good && f.likeGoodEnd(t):
		return "as at the good end, an " + describe(blocker)
	case good && f.crashMended(t.Observation):
		return "no crash, but an " + describe(blocker)
	case good && f.failsElsewhere(t):
		return "only another " + describe(blocker)
	case good:
		return ""
	case obstacle != "" || !blocked:
		return obstacle
	case blocker.Setup:
		return fmt.Sprintf("set-up step %d failed: %s", blocker.Step+1, describe(blocker))
	}
	return stoppedBy[blocker.Class] + ": " + describe(blocker)
}

// Gist says what a trial saw, when there is no failure to judge it by. It quotes no message or value.
func Gist(obs finding.Observation) string {
	if f, ok := obs.Blocker(); ok {
		return f.Headline()
	}
	if i := slices.IndexFunc(obs.Findings, func(f finding.Finding) bool { return f.Basis != "" }); i >= 0 {
		return obs.Findings[i].Headline()
	}
	return unquoted(obs)
}

// OwnFault reports whether a trial that stopped did so for a reason that is plainly its release's own.
func OwnFault(obs finding.Observation) bool {
	f, ok := obs.Blocker()
	return !ok || f.Class == finding.CannotLoad || f.Class == finding.StateTooNew || Unfit(f)
}
