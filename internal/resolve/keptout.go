package resolve

import (
	"context"
	"time"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// keptOutTimeout keeps a check from waiting on a listing that it can do without.
const keptOutTimeout = 5 * time.Second

// findKeptOut notes the newest release of each provider and of each of the user's module calls, if init -upgrade stops
// short of it. What cannot be listed is left out, since no trial depends on it.
func (r *resolver) findKeptOut(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, keptOutTimeout)
	defer cancel()
	axes := append(r.providerAxes(), r.moduleAxes(func(c module.Call) bool { return !c.Nested })...)
	listings, _ := r.listEach(ctx, axes)
	upgraded := r.Upgraded()
	r.KeptOut = map[string]release.Version{}
	for _, all := range listings {
		a := all.Axis
		newest, reached := all.Newest(r.versionsOf(a)), a.Point(upgraded)
		if newest == "" || all.OffTags(reached) || newest.Compare(reached) <= 0 {
			continue
		}
		r.KeptOut[a.Subject(r.Scenario.Core)] = newest
		for _, partner := range a.Lockstep() {
			r.KeptOut[string(partner)] = newest
		}
	}
}
