package finding

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// Split breaks a change into one finding for each path that identifies it, so that old drift in one attribute
// does not hide a regression in another. Any other finding comes back alone.
func (f Finding) Split() (parts []Finding) {
	if f.Kind != Change || f.Action != Update && f.Action != Replace {
		return []Finding{f}
	}
	for _, a := range f.identifying() {
		f.Attributes = []Attribute{a}
		parts = append(parts, f)
	}
	if len(parts) == 0 {
		f.Attributes = nil
		return []Finding{f}
	}
	return parts
}

// identifying lists the attributes that identify a change: of a replacement those that force it, and otherwise all.
func (f Finding) identifying() []Attribute {
	if f.Action != Replace {
		return f.Attributes
	}
	return slices.DeleteFunc(slices.Clone(f.Attributes), func(a Attribute) bool { return !a.Forces })
}

// Same reports whether two findings are the same thing, seen twice or in two releases. Changes are the same
// when they share a path that identifies them (see [Finding.Split]).
func Same(a, b Finding) bool {
	if a.Kind != b.Kind || a.Test != b.Test {
		return false
	}
	switch a.Kind {
	case Change:
		return a.Address == b.Address && a.Action == b.Action && samePaths(a, b)
	case Output:
		return a.Name == b.Name && a.Digest == b.Digest
	case Exec:
		return (a.Status == 0) == (b.Status == 0)
	case Crash:
		// Which of the resources in flight a crash is reported on is chance, so the address does not count.
		return sameCrash(a, b)
	case Timeout:
		return SameResource(a, b)
	}
	return SameResource(a, b) && sameMessage(a, b)
}

// SameResource reports whether two findings may be about one resource block. One without an address may be about any.
func SameResource(a, b Finding) bool {
	for _, x := range a.Addresses() {
		for _, y := range b.Addresses() {
			if sameBlock(address.Block(x), address.Block(y), a.Source, b.Source) {
				return true
			}
		}
	}
	return false
}

func sameBlock(x, y string, xAt, yAt *Source) bool {
	if x == "" || y == "" || x == y {
		return true
	}
	// An old core's text does not say which module a resource is in, though its file may.
	first, _ := address.Parse(x)
	second, _ := address.Parse(y)
	return (x == second.InModule() || y == first.InModule()) &&
		(xAt == nil || yAt == nil || path.Dir(xAt.File) == path.Dir(yAt.File))
}

func samePaths(a, b Finding) bool {
	ours, theirs := a.identifying(), b.identifying()
	// An old core names no paths, and a taint or a trigger has none: the reason is all there is to go by.
	if len(ours) == 0 || len(theirs) == 0 {
		return a.Reason == b.Reason || a.Reason == "" || b.Reason == ""
	}
	return slices.ContainsFunc(ours, func(x Attribute) bool {
		return slices.ContainsFunc(theirs, func(y Attribute) bool { return address.Within(x.Path, y.Path) || address.Within(y.Path, x.Path) })
	})
}

var (
	stackFrame  = regexp.MustCompile(`(?m)^(\S+?)\.(\w+)(?:\[\.\.\.\])?(?:\.func[\d.]+)?\([^()]*\)$`)
	commonPanic = regexp.MustCompile(`nil pointer|nil map|index out of range|slice bounds`)
	// Every stack has these frames, whatever went wrong.
	commonFrame = regexp.MustCompile(`^(runtime|reflect|net/rpc)\b|terraform-plugin-|helper/schema|google\.golang\.org/grpc`)
)

func sameCrash(a, b Finding) bool {
	if a.InCore != b.InCore || !slices.Equal(words(a.Summary), words(b.Summary)) {
		return false
	}
	// All nil dereferences read alike, so the stacks must meet. One function is enough, since releases rename others.
	x, y := functions(a.Detail), functions(b.Detail)
	return !commonPanic.MatchString(a.Summary) || len(x) == 0 || len(y) == 0 ||
		slices.ContainsFunc(x, func(name string) bool { return slices.Contains(y, name) })
}

func functions(stack string) (names []string) {
	for _, m := range stackFrame.FindAllStringSubmatch(stack, -1) {
		if !commonFrame.MatchString(m[1]) {
			names = append(names, strings.ToLower(m[2]))
		}
	}
	return names
}
