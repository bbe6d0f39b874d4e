package resolve

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/tfbisect/tfbisect/internal/plan"
	"github.com/tfbisect/tfbisect/scenario"
)

const (
	// trialMemory is what a trial with a large provider may take, with the GOGC that trials get.
	trialMemory = 1 << 30
	// maxSlots is where more trials at once stop saving rounds and only cost API calls.
	maxSlots = 8
	// againstRealState spares the user's API quota, which their real runs share.
	againstRealState = 2
)

// DefaultSlots is how many trials this machine runs at once when they cannot collide.
// Memory is looked at once, so that all modules of a check get the same answer.
var DefaultSlots = sync.OnceValue(func() int { return slotsFor(runtime.GOMAXPROCS(0), availableMemory()) })

func slotsFor(cpus int, memory uint64) int {
	return max(1, min(max(2, cpus), maxSlots, int(min(memory/trialMemory, maxSlots))))
}

func availableMemory() uint64 {
	available := uint64(maxSlots * trialMemory)
	if v, err := mem.VirtualMemory(); err == nil {
		available = v.Available
	}
	// In a container the machine's memory is not ours.
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			available = min(available, limit)
		}
	}
	return available
}

func (r *resolver) chooseSlots() {
	r.RealNames = r.HasRealResources() && scenario.Applies(r.Scenario.Steps) && !r.Scenario.UsesTrialID()
	// The trials of an upgrade path plan against one baseline at a time.
	r.MayCollide = r.RealNames && r.Request(r.Base).Creates() && r.Command != plan.UpgradePath
	switch {
	case r.Parallel > 0:
		r.Slots = r.Parallel
	case r.MayCollide:
		r.Slots = 1
	case r.StateFrom != "":
		r.Slots = min(DefaultSlots(), againstRealState)
	default:
		r.Slots = DefaultSlots()
	}
}
