package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/scenario"
)

// Unaccounted is an object whose creation began, and that is in no state. It may exist, and nothing can destroy it.
type Unaccounted struct {
	Address string `json:"address"`
	// Trial is the trial.id that it may be named after.
	Trial string `json:"trial"`
	Why   string `json:"why"`
	// Lost is set when its creation was broken off, so that nothing speaks against its existing. It then stays on record
	// until the user forgets it. It is unset when the provider itself said that the creation failed, and when a release
	// crashed or hung against one of the scenario's services, which ends with the run.
	Lost bool `json:"lost,omitempty"`
}

// orphan is an unaccounted object, with the error that its creation ended with, if any.
type orphan struct {
	Unaccounted
	cause finding.Finding
}

type orphans struct {
	mu  sync.Mutex
	all []orphan
}

func (o *orphans) add(one orphan) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = append(o.all, one)
}

func (o *orphans) remove(trialID, address string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(one orphan) bool { return one.Trial == trialID && one.Address == address })
}

func (o *orphans) list() []orphan {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.all)
}

// Unaccounted lists the objects that trials have lost track of so far.
func (s *Sandbox) Unaccounted() (all []Unaccounted) {
	for _, o := range s.orphans.list() {
		o.Address = s.shownAddress(o.Address)
		all = append(all, o.Unaccounted)
	}
	return all
}

// isLost reports whether an object that a command began to create, and left in no state, must stay on record.
func (t *workdir) isLost(object string, result tfcli.Result) bool {
	stoppedFromOutside := !result.TimedOut && (result.Killed || result.Interrupted)
	return stoppedFromOutside || result.CutShort() && !t.isInService(object)
}

// isInService reports whether an object's provider talks to one of the scenario's services, as of the last step.
func (t *workdir) isInService(object string) bool {
	config, n, r := t.block(object)
	if r == nil || r.Provisioned || len(t.entry.Writers) == 0 {
		return false
	}
	variables := map[string]scenario.Value{}
	maps.Copy(variables, t.s.cfg.Scenario.Variables)
	maps.Copy(variables, t.entry.Writers[len(t.entry.Writers)-1].Variables)
	var services module.Endpoints
	for name, value := range variables {
		if value.Text.UsesService() {
			services.Variables = append(services.Variables, name)
		}
	}
	for name, value := range t.s.cfg.Scenario.Env {
		if value.UsesService() {
			services.Env = append(services.Env, name)
		}
	}
	return config.SendsTo(config.ProviderOf(n, r), services)
}

func (s *Sandbox) shownAddress(at string) string {
	return address.RewriteKeys(redact.Printable(at), s.Redact)
}

// collision is the obstacle for an apply that failed on an object which another trial may have left in its way.
func (t *workdir) collision(findings []finding.Finding) error {
	for _, f := range findings {
		if f.Kind != finding.Error || !tfcli.MayBeConflict(f.Text()) || strings.Contains(f.Text(), t.entry.TrialID) {
			continue
		}
		for _, o := range append(t.s.orphans.list(), t.s.earlierOrphans()...) {
			sameBlock := finding.SameResource(f, finding.Finding{Address: o.Address})
			// The error that left an object behind cannot be the result of having left it.
			if o.Trial != t.entry.TrialID && sameBlock && (o.cause.Kind == "" || !finding.Same(o.cause, f)) {
				reason := fmt.Sprintf("it collided with %s, which trial %s left in no state: delete that by hand. %s", o.Address, o.Trial, f.Text())
				// The name may also be held only by an object that is still being deleted.
				return obstacle{reason: reason, passing: true}
			}
		}
	}
	return nil
}

// earlierOrphans are what earlier runs of the same module have on record for the user to delete.
func (s *Sandbox) earlierOrphans() (all []orphan) {
	for _, left := range Leftovers(s.registry.CacheDir()) {
		if left.Module != s.cfg.Dir {
			continue
		}
		for _, address := range left.Uncertain {
			all = append(all, orphan{Unaccounted: Unaccounted{Address: address, Trial: left.TrialID}})
		}
	}
	return all
}
