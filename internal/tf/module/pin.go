package module

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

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
	case c.sourceAt.file.isJSON():
		return c.sourceAt.addVersion(v), true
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
	return c.sourceAt.addVersion(v), nil
}

// These comments stand around what a call with no version argument gets for the time of a fetch.
const fetchStart, fetchEnd = "/*tfbisect-fetch*/", "/*end*/"

var fetchOnly = regexp.MustCompile(regexp.QuoteMeta(fetchStart) + `[^*]*` + regexp.QuoteMeta(fetchEnd))

// pinForTrial is [call.pinInPlace] with every line kept in its place, or else lines that [Tree.AfterFetch] takes out.
func (c *call) pinForTrial(v release.Version, core release.Core) (*file, []Splice) {
	pin, inPlace := c.pinInPlace(v, core)
	f := c.sourceAt.file
	if inPlace {
		if pin.Path != f.path {
			f = c.versionAt.file
		}
		pin.Text = f.keepingLines(pin.Text, f.src[pin.Start:pin.End])
		return f, []Splice{pin}
	}
	add := func(at int, text string) Splice {
		return Splice{Path: f.path, Start: at, End: at, Text: fetchStart + text + fetchEnd}
	}
	body := c.sourceIn.(*hclsyntax.Body)
	source := body.Attributes["source"].SrcRange
	// The line break after the source is for a block on one line, which has room for one argument only.
	return f, []Splice{add(source.Start.Byte, fmt.Sprintf("\nversion = %q\n", v)), add(source.End.Byte, "\n")}
}

// Pin is the edit that holds each call at the version that choose gives it, if any. The call itself is edited, since
// the core passes over the unknown arguments of a call that an override file touches. The tree must lie in the copy
// whose folder is copyDir. Pin also reports whether the edit changes anything.
func (t *Tree) Pin(copyDir string, choose func(Call) release.Version) (e tree.Edit, changes bool) {
	byFile := map[*file][]Splice{}
	for _, s := range t.sites() {
		if v := choose(s.Call); v != "" {
			f, splices := s.call.pinForTrial(v, t.core)
			byFile[f] = append(byFile[f], splices...)
		}
	}
	for f, splices := range byFile {
		// A file that stays the same is written too: it may be a link to one that does not.
		text := []byte(Spliced(string(f.src), splices))
		e.Put(f.nameIn(copyDir), tree.File{Content: text})
		changes = changes || !bytes.Equal(text, f.src)
	}
	return e, changes
}

// AfterFetch is the edit that takes out the lines which [Tree.Pin] added. A call with no version argument accepts
// whichever version is installed, so it can be as the user wrote it again.
func (t *Tree) AfterFetch(copyDir string) (e tree.Edit) {
	for _, m := range t.Modules {
		for _, f := range m.files {
			if fetchOnly.Match(f.src) {
				e.Put(f.nameIn(copyDir), tree.File{Content: fetchOnly.ReplaceAll(f.src, nil)})
			}
		}
	}
	return e
}

// nameIn is the file's path inside the copy whose folder is copyDir.
func (f *file) nameIn(copyDir string) string {
	if real, err := filepath.EvalSymlinks(copyDir); err == nil {
		copyDir = real
	}
	return Relative(copyDir, f.path)
}
