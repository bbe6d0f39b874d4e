package tfcli

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// work follows how far a command got with each resource block. When one block fails, the core goes on with all that
// do not depend on it.
type work struct {
	// visited has the blocks that the plan came to.
	visited map[string]bool
	// pending counts, for each block with changes, the operations that have not been completed.
	pending map[string]int
}

func (w *work) note(m message) {
	if w.visited == nil {
		w.visited, w.pending = map[string]bool{}, map[string]int{}
	}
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
