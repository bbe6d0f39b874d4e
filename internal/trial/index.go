package trial

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// Index files items by a finding each, so that one finding need not be compared with thousands. The zero value is empty.
type Index[T any] struct {
	items []T
	// These hold places in items. What is no change and may be about any resource is under no resource's name.
	changesAt, about, having, needing map[string][]int
}

// Add files an item.
func (x *Index[T]) Add(f finding.Finding, item T) {
	if x.items == nil {
		x.changesAt, x.about, x.having, x.needing = map[string][]int{}, map[string][]int{}, map[string][]int{}, map[string][]int{}
	}
	file := func(in map[string][]int, keys ...string) {
		for _, key := range keys {
			in[key] = append(in[key], len(x.items))
		}
	}
	if f.Kind == finding.Change {
		file(x.changesAt, f.Address)
	} else {
		has, needs := x.words(f)
		file(x.about, resourceOf(f))
		file(x.having, has...)
		file(x.needing, needs...)
	}
	x.items = append(x.items, item)
}

// Like lists, in order, at least the items whose findings [finding.Same] could take for this one.
func (x *Index[T]) Like(f finding.Finding) []T {
	const few = 8
	switch resource := resourceOf(f); {
	case f.Kind == finding.Change:
		return x.at(x.changesAt[f.Address])
	case resource != "" && len(x.about[resource])+len(x.about[""]) <= few:
		return x.About(f)
	}
	has, needs := x.words(f)
	var places [][]int
	for _, word := range has {
		places = append(places, x.needing[word])
	}
	for _, word := range needs {
		places = append(places, x.having[word])
	}
	return x.at(places...)
}

// About lists, in order, at least the items whose findings are no changes, and may be about this one's resource.
func (x *Index[T]) About(f finding.Finding) []T {
	if resource := resourceOf(f); resource != "" {
		return x.at(x.about[resource], x.about[""])
	}
	return x.at(x.having[""])
}

func (x *Index[T]) at(places ...[]int) (items []T) {
	all := slices.Concat(places...)
	slices.Sort(all)
	for _, i := range slices.Compact(all) {
		items = append(items, x.items[i])
	}
	return items
}

// resourceOf is the resource of an error or a warning, without the module, which an old core leaves out.
func resourceOf(f finding.Finding) string {
	if f.Kind != finding.Error && f.Kind != finding.Warning || len(f.InFlight) > 0 {
		return ""
	}
	a, _ := address.Parse(f.Address)
	return a.InModule()
}

// words lists those of a message, and the empty one, which all have. Of two messages that are the same, one has all of
// the other's detail, or the clauses that make its second half. It needs any word of those, and the rarest serves best.
func (x *Index[T]) words(f finding.Finding) (has, needs []string) {
	w := finding.WordingOf(f)
	if len(w.Words) == 0 || f.Kind != finding.Error && f.Kind != finding.Warning {
		return []string{""}, []string{""}
	}
	after, _ := slices.BinarySearch(w.Breaks, len(w.Words)/2+1)
	rarer := func(a, b string) int { return len(x.having[a]) - len(x.having[b]) }
	needs = []string{slices.MinFunc(w.Words[w.Breaks[after-1]:], rarer)}
	if len(w.Detail) > 0 {
		needs = append(needs, slices.MinFunc(w.Detail, rarer))
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat([]string{""}, w.Words, w.Detail)))), needs
}
