package resolve

import (
	"runtime"
	"slices"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const (
	// largeTrial is what a trial with a large provider may take, with the GOGC that trials get: aws with a few aliases
	// does. SmallTrial is for a module whose providers are all known to be small.
	largeTrial = 3 << 29
	smallTrial = 1 << 28
	// maxSlots is where more trials at once stop saving rounds and only cost API calls.
	maxSlots = 8
	// againstRealState spares the user's API quota, which their real runs share.
	againstRealState = 2
)

// DefaultSlots is how many trials of any module this machine runs at once when they cannot collide.
func DefaultSlots() int { return slotsFor(runtime.GOMAXPROCS(0), availableMemory(), largeTrial) }

func slotsFor(cpus int, memory, perTrial uint64) int {
	return max(1, min(max(2, cpus), int(min(memory/perTrial, maxSlots))))
}

// availableMemory is looked at once, so that all modules of a check get the same answer.
var availableMemory = sync.OnceValue(func() uint64 {
	available := uint64(maxSlots * largeTrial)
	if v, err := mem.VirtualMemory(); err == nil {
		available = v.Available
	}
	// In a container the machine's memory is not ours.
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		available = min(available, limit)
	}
	return available
})

func (r *resolver) defaultSlots() int {
	if slices.ContainsFunc(r.providers(), func(p release.Provider) bool { return !module.StateOnly(p) }) {
		return DefaultSlots()
	}
	return slotsFor(runtime.GOMAXPROCS(0), availableMemory(), smallTrial)
}

func (r *resolver) chooseSlots() {
	r.RealNames = r.HasRealResources() && scenario.Applies(r.Scenario.Steps) && !r.Scenario.UsesTrialID()
	// The trials of an upgrade path plan against one baseline at a time.
	creates := slices.ContainsFunc(r.Rounds(), func(round *job.Job) bool { return round.Trial(r.Base).Creates() })
	r.MayCollide = r.RealNames && creates && r.Goal().Planner != job.Upgrades
	switch {
	case r.Parallel > 0:
		r.Slots = r.Parallel
	case r.MayCollide:
		r.Slots = 1
	case r.StateFrom != "":
		r.Slots = min(r.defaultSlots(), againstRealState)
	default:
		r.Slots = r.defaultSlots()
	}
}
