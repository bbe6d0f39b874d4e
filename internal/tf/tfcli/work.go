package tfcli

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// work follows how far a command got with each resource block. When one block fails, the core goes on with all that
// do not depend on it.
type work struct {
	// visited has the blocks that the plan came to.
	visited map[string]bool
	// pending counts, for each block with changes, the operations that have not been completed.
	pending map[string]int
	// running has the resources on which an operation has begun and not ended.
	running map[string]bool
}

func (w *work) note(m message) {
	switch m.Type {
	case "refresh_complete":
		w.visited[address.Block(m.Hook.Resource.Addr)] = true
	case "planned_change":
		block := address.Block(m.Change.Resource.Addr)
		w.visited[block] = true
		w.pending[block]++
		// A replacement is a deletion and a creation.
		if m.Change.Action == "replace" {
			w.pending[block]++
		}
	case "apply_complete":
		block := address.Block(m.Hook.Resource.Addr)
		// A data source that is read while planning has no planned change.
		if _, planned := w.pending[block]; planned {
			w.pending[block]--
		} else {
			w.visited[block] = true
		}
	}
}

// operation notes the start or the end of the work on one object.
func (o *output) operation(m message) {
	at, action, stage := m.Hook.Resource.Addr, m.Hook.Action, Stage(m.Type)
	switch {
	// An interrupt ends every operation, which would hide those that a timeout is about.
	case o.seen.Interrupted, at == "", strings.HasPrefix(m.Type, "provision_"):
	case strings.HasSuffix(m.Type, "_start"):
		o.seen.work.running[at] = true
	case strings.HasSuffix(m.Type, "_complete"), strings.HasSuffix(m.Type, "_errored"):
		delete(o.seen.work.running, at)
	}
	if o.onProgress != nil && slices.Contains([]Stage{Started, Completed, Errored}, stage) && (action == "create" || action == "delete") {
		o.onProgress(Progress{Address: at, Stage: stage, ID: m.Hook.ID, Deleting: action == "delete"})
	}
}

// Timeout is the finding for a command that timed out. It names what was running when the time was up.
func (r Result) Timeout() finding.Finding {
	return about(finding.Finding{Kind: finding.Timeout}, slices.Sorted(maps.Keys(r.work.running)))
}

// Reached lists, in order, the resource blocks that the plan came to, or with applied those whose changes were all made.
func (r Result) Reached(applied bool) []string {
	if r.Tests.begun {
		return slices.Sorted(slices.Values(r.Tests.ran))
	}
	if !applied {
		return slices.Sorted(maps.Keys(r.work.visited))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.work.pending)), func(block string) bool { return r.work.pending[block] > 0 })
}
