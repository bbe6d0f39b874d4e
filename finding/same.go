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
func (f Finding) Split() []Finding {
	if f.Kind != Change || f.Action != Update && f.Action != Replace {
		return []Finding{f}
	}
	var parts []Finding
	for _, a := range f.Attributes {
		if f.Action == Update || a.Forces {
			part := f
			part.Attributes = []Attribute{a}
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		f.Attributes = nil
		return []Finding{f}
	}
	return parts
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
	var ours []string
	for _, part := range a.Split() {
		for _, attr := range part.Attributes {
			ours = append(ours, attr.Path)
		}
	}
	known := false
	for _, part := range b.Split() {
		for _, attr := range part.Attributes {
			known = true
			if slices.ContainsFunc(ours, func(p string) bool { return address.Within(p, attr.Path) || address.Within(attr.Path, p) }) {
				return true
			}
		}
	}
	// An old core names no paths, and a taint or a trigger has none: the reason is all there is to go by.
	return (len(ours) == 0 || !known) && (a.Reason == b.Reason || a.Reason == "" || b.Reason == "")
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
