package module

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// Gist is one configuration file taken apart, to tell an edit from a change of versions.
type Gist struct {
	// Rest is the text without the versions of providers, modules and the core, and Versions is those.
	Rest, Versions string
	// Folders are the absolute paths of the modules that it calls by path.
	Folders []string
}

// GistOf takes apart the content that a configuration file has, or once had. What cannot be parsed is all Rest.
func GistOf(path string, content []byte) Gist {
	src := bytes.ReplaceAll(textfile.Decode(content), []byte("\r\n"), []byte("\n"))
	f, err := newFile(path, filepath.Base(path), src)
	if err != nil {
		return Gist{Rest: string(src)}
	}
	m := newModule(filepath.Dir(path))
	m.read(f)
	const versions = Constraints | moduleVersions
	g := Gist{Rest: string(f.rewritten(versions, m.Dir))}
	var texts []string
	for _, e := range f.edits {
		if e.why&versions != 0 {
			texts = append(texts, string(e.at.SliceBytes(src)))
		}
	}
	slices.Sort(texts)
	g.Versions = strings.Join(texts, " ")
	for _, c := range m.calls {
		// A git source with no ref has no version to be held at, so gaining or losing one is an edit.
		if strings.Contains(c.source, "ref=") {
			g.Rest += "\n" + c.name + " has a ref"
		}
		if dir, local := localSource(m.Dir, c.source); local {
			g.Folders = append(g.Folders, dir)
		}
	}
	return g
}
