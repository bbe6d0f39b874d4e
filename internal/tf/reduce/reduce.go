package reduce

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// Oracle reports whether a module still shows the failure. An error ends the reduction.
type Oracle func(Module) (bool, error)

// Options say what is known of the failure.
type Options struct {
	// Address is the resource that fails, if there is one.
	Address string
	// State is set when trials plan against existing state.
	State bool
	// NotInState lists the types of the providers of which that state holds nothing.
	NotInState []string
}

// ErrNotShown says that the oracle refuses the module that the reduction starts from.
var ErrNotShown = errors.New("the module does not show the failure once it is gathered in one folder")

type reducer struct {
	Options
	oracle  Oracle
	best    Module
	answers map[[sha256.Size]byte]bool
	err     error
}

// Reduce removes blocks, files and arguments until no single one can go. With an error it returns the smallest
// module that the oracle has accepted, or else m.
func Reduce(m Module, o Options, oracle Oracle) (Module, error) {
	r := &reducer{Options: o, oracle: oracle, best: m, answers: map[[sha256.Size]byte]bool{}}
	g, err := m.graph()
	if err != nil {
		return m, err
	}
	// Most failures need only their own resource. If this one needs more, make sure that there is one to keep.
	if !r.improves(g.keep(nil, o)) && !r.accepts(m) && r.err == nil {
		return m, ErrNotShown
	}
	for before := [sha256.Size]byte{}; r.err == nil && before != r.best.digest(); {
		before = r.best.digest()
		r.pass(r.blocks)
		r.pass(r.arguments)
	}
	r.pass(r.files)
	return r.best, r.err
}

func (r *reducer) pass(over func(*graph)) {
	if r.err != nil {
		return
	}
	var g *graph
	if g, r.err = r.best.graph(); r.err == nil {
		over(g)
	}
}

func (r *reducer) blocks(g *graph) {
	minimize(g.where((*node).optional), func(kept []id) bool { return r.err == nil && r.improves(g.keep(kept, r.Options)) })
}

func (r *reducer) arguments(g *graph) {
	parts := g.parts()
	minimize(parts, func(kept []*part) bool {
		var gone []hcl.Range
		for _, p := range parts {
			if !slices.Contains(kept, p) {
				gone = append(gone, p.ranges...)
			}
		}
		return r.err == nil && r.improves(g.without(gone))
	})
}

// files tries to do without those that the remaining blocks name, such as one that an earlier run has written.
func (r *reducer) files(g *graph) {
	spare := g.spareFiles()
	minimize(spare, func(kept []string) bool {
		m := g.clone()
		for _, name := range spare {
			delete(m.Files, name)
		}
		for _, name := range kept {
			m.Files[name] = g.Files[name]
		}
		return r.err == nil && r.improves(m)
	})
}

func (r *reducer) improves(m Module) bool {
	if m.digest() == r.best.digest() || !r.accepts(m) {
		return false
	}
	r.best = m
	return true
}

func (r *reducer) accepts(m Module) bool {
	key := m.digest()
	if _, known := r.answers[key]; !known && r.err == nil {
		r.answers[key], r.err = r.oracle(m)
	}
	return r.err == nil && r.answers[key]
}

// minimize is delta debugging by complements: it tries to do without everything, then each half, each quarter and so
// on down to each unit.
func minimize[T any](units []T, enough func(kept []T) bool) []T {
	for size := len(units); size > 0 && len(units) > 0; size = min((size+1)/2, size-1) {
		for start := 0; start < len(units); {
			if rest := slices.Concat(units[:start], units[min(start+size, len(units)):]); enough(rest) {
				units = rest
			} else {
				start += size
			}
		}
	}
	return units
}

// readsState reports whether a provider is needed for the objects in the state, whatever blocks are left.
func (o Options) readsState(provider id) bool {
	return o.State && !slices.ContainsFunc(o.NotInState, func(kind string) bool { return providerID(kind) == provider })
}
