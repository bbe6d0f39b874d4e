package module

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/release"
)

// pinInPlace has the call ask for one version, in the argument that the core goes by, which may stand in an override
// file. It reports false if that takes a new line.
func (c *call) pinInPlace(v release.Version, core release.Core) (Splice, bool) {
	source := modsource.Parse(c.source, core)
	switch {
	case source.Kind == modsource.Git:
		// The rest of the source stays as it is written, where that can be done.
		text := strings.Replace(c.source, "ref="+string(source.Ref), "ref="+string(v), 1)
		if modsource.Parse(text, core).Ref != v {
			text = source.At(v)
		}
		return c.sourceAt.become(text), true
	case c.versionAt.file != nil:
		return c.versionAt.become(string(v)), true
	case c.sourceAt.file.IsJSON():
		return c.sourceAt.addVersion(release.Constraint(v)), true
	}
	return Splice{}, false
}

// PinCall has a call of a remote module ask for one version. It is an error if the call is not the owner's to edit.
func (t *Tree) PinCall(address string, v release.Version) (Splice, error) {
	i := slices.IndexFunc(t.sites(), func(s site) bool { return s.Address == address && !s.Nested })
	if i < 0 {
		return Splice{}, fmt.Errorf("%s is called inside a remote module, whose authors must change it", address)
	}
	c := t.sites()[i].call
	if pin, ok := c.pinInPlace(v, t.core); ok {
		return pin, nil
	}
	if _, rest := c.sourceAt.file.around(c.sourceAt.at.End.Byte); !endsLine.MatchString(rest) {
		return Splice{}, fmt.Errorf("the block of %s is on one line, which has no room for a version", address)
	}
	return c.sourceAt.addVersion(release.Constraint(v)), nil
}

// These comments stand around what a call with no version argument gets for the time of a fetch.
const fetchStart, fetchEnd = "/*tfbisect-fetch*/", "/*end*/"

var fetchOnly = regexp.MustCompile(regexp.QuoteMeta(fetchStart) + `[^*]*` + regexp.QuoteMeta(fetchEnd))

// pinForTrial is [call.pinInPlace], or else adds lines that [Tree.AfterFetch] takes out.
func (c *call) pinForTrial(v release.Version, core release.Core) []Splice {
	if pin, inPlace := c.pinInPlace(v, core); inPlace {
		return []Splice{pin}
	}
	add := func(at hcl.Pos, text string) Splice {
		return c.sourceAt.file.splice(hcl.Range{Start: at, End: at}, fetchStart+text+fetchEnd)
	}
	// The line break after the source is for a block on one line, which has room for one argument only.
	return []Splice{add(c.sourceArgument.Start, fmt.Sprintf("\nversion = %q\n", v)), add(c.sourceArgument.End, "\n")}
}

// Pin is the edit that holds each call at the version that choose gives it, if any. The call itself is edited, since
// the core passes over the unknown arguments of a call that an override file touches. The tree must lie in the copy
// whose folder is copyDir. Pin also reports whether the edit changes anything.
func (t *Tree) Pin(copyDir string, choose func(Call) release.Version) (e tree.Edit, changes bool) {
	byPath := map[string][]Splice{}
	for _, s := range t.sites() {
		if v := choose(s.Call); v != "" {
			splices := s.call.pinForTrial(v, t.core)
			byPath[splices[0].Path] = append(byPath[splices[0].Path], splices...)
		}
	}
	e = t.edit(copyDir, func(_ *Module, f *File) ([]byte, bool) {
		text := f.keepingLines(byPath[f.Path])
		changes = changes || !bytes.Equal(text, f.Text)
		// A file that stays the same is written too: it may be a link to one that does not.
		return text, byPath[f.Path] != nil
	})
	return e, changes
}

// AfterFetch is the edit that takes out the lines which [Tree.Pin] added. A call with no version argument accepts
// whichever version is installed, so it can be as the user wrote it again.
func (t *Tree) AfterFetch(copyDir string) tree.Edit {
	return t.edit(copyDir, func(_ *Module, f *File) ([]byte, bool) {
		return fetchOnly.ReplaceAll(f.Text, nil), fetchOnly.Match(f.Text)
	})
}
