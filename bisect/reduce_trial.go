package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/reduce"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

var (
	errBudget    = errors.New("the budget of trials ran out")
	errLeftovers = errors.New("a trial could not be cleaned up, so no more were started")
	errTrouble   = errors.New("trials keep meeting trouble in the environment, such as expired credentials or a quota")
)

// maxUnsure is how many candidates may be spoilt by trouble before the reduction gives up.
const maxUnsure = 3

// shows reports whether the bad release still fails in the same way, and the good one still does not.
func (r *reduction) shows(ctx context.Context, m reduce.Module, purpose string) (shown bool, err error) {
	if err := cmp.Or(ctx.Err(), r.halted()); err != nil {
		return false, err
	}
	box, err := r.sandboxFor(ctx, m)
	if err != nil {
		return false, err
	}
	// Most candidates that fail to show it do so here, which saves the second trial.
	bad, err := r.try(ctx, box, m, r.bad, purpose)
	if err == nil && r.verdict(bad) == search.Bad {
		var good finding.Observation
		if good, err = r.try(ctx, box, m, r.good, purpose); err == nil {
			shown = r.separates(r.same(), good, bad) && r.separates(r.stating(m.Scenario.Failure), good, bad)
		}
	}
	leftovers, closeErr := box.Close()
	r.result.Leftovers = append(r.result.Leftovers, leftovers...)
	r.result.Unaccounted = append(r.result.Unaccounted, box.Unaccounted()...)
	// A candidate may lack a file that its service needs. Only of the final module is that an error.
	if purpose != "verify" && len(m.Scenario.Services) > 0 && len(m.Files) < len(r.whole.Files) {
		err = nil
	}
	return shown, cmp.Or(ctx.Err(), err, closeErr, r.halted())
}

func (r *reduction) halted() error {
	switch {
	case len(r.result.Leftovers) > 0:
		return errLeftovers
	case r.unsure >= maxUnsure:
		return errTrouble
	}
	return nil
}

func (r *reduction) try(ctx context.Context, box *sandbox.Sandbox, m reduce.Module, v release.Version, purpose string) (finding.Observation, error) {
	r.trials++
	request := r.job.Request(r.job.At(v))
	request.Steps, request.Brief = m.Scenario.Steps, request.Brief && r.sample.Kind != finding.Change
	request.Releases = request.Releases.With("")
	maps.DeleteFunc(request.Releases.Providers, func(p release.Provider, _ release.Version) bool {
		return m.Scenario.Pins[p] == "" && !slices.Contains(r.job.Subject, p)
	})
	event := Event{Kind: TrialStarted, Module: r.module, Name: string(v), Trial: -r.trials, Purpose: purpose}
	r.emit(event)
	obs, err := box.Try(ctx, request)
	if r.job.StateFrom != "" {
		// The plan wants to delete whatever was taken out of the configuration.
		obs.Findings = slices.DeleteFunc(obs.Findings, func(f finding.Finding) bool { return f.Action == finding.Delete && !finding.Same(r.sample, f) })
	}
	if search.Troubled(obs) && r.verdict(obs) != search.Bad {
		r.unsure++
	}
	event.Kind, event.Duration, event.Dropped = TrialEnded, obs.Duration, err != nil || ctx.Err() != nil
	event.Verdict, event.Text = Verdict(r.verdict(obs)), fmt.Sprintf("with %d of %d resources", len(m.Resources()), len(r.whole.Resources()))
	r.emit(event)
	return obs, cmp.Or(ctx.Err(), err)
}

// stating judges as a search of a scenario with this failure does.
func (r *reduction) stating(f scenario.Failure) search.Config {
	return search.Config{Steps: r.job.Search.Steps, Failure: f, Bad: r.bad}
}

// same judges by the very failure that the search found. An output or a command has no other identity than its statement.
func (r *reduction) same() search.Config {
	config := r.stating(r.job.Scenario.Failure)
	if r.sample.Kind != finding.Output && r.sample.Kind != finding.Exec {
		config.Suspect = &r.sample
	}
	return config
}

func (r *reduction) verdict(obs finding.Observation) search.Verdict {
	return search.Judge(r.same(), obs).Trials[0].Verdict
}

func (r *reduction) separates(config search.Config, good, bad finding.Observation) bool {
	return slices.Equal(search.Compare(config, good, bad).Verdicts, []search.Verdict{search.Good, search.Bad})
}

// steadyWords is the start of a summary, up to what may be an id, a path or a value.
var steadyWords = regexp.MustCompile(`^[A-Za-z][A-Za-z ]{6,}[A-Za-z]\b`)

// statedFailure is the failure for the written scenario: the most exact statement that tells the search's own two
// trials apart.
func (r *reduction) statedFailure(searched engine.Searched) scenario.Failure {
	given, f := r.job.Scenario.Failure, r.sample
	exact := given
	exact.Address = cmp.Or(given.Address, finding.StripKeys(f.Address))
	if cmp.Or(given.Kind, scenario.Auto) == scenario.Auto {
		exact.Kind = r.result.Failure.Kind
		if f.Kind == finding.Error || f.Kind == finding.Warning {
			exact.Match = cmp.Or(given.Match, steadyWords.FindString(f.Summary))
		} else if telling := f.Telling(); len(telling) == 1 {
			exact.Attribute = cmp.Or(given.Attribute, telling[0].Path)
		}
	}
	seen := map[release.Version]finding.Observation{}
	for _, t := range searched.Trials {
		if t.Verdict != search.Untestable && t.Observation.Completed >= seen[t.Version].Completed {
			seen[t.Version] = t.Observation
		}
	}
	if _, err := (scenario.Scenario{Failure: exact}).Normalize(); err == nil && r.separates(r.stating(exact), seen[r.good], seen[r.bad]) {
		return exact
	}
	return given
}
