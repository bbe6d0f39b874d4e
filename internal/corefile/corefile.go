// Package corefile reads the files by which version managers choose a core: those of tfenv, tofuenv, tenv, asdf and mise.
package corefile

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/release"
)

const toolVersions = ".tool-versions"

var miseFiles = []string{"mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml"}

// Own is the name of the file that holds nothing but a core's version.
func Own(core release.Core) string { return "." + string(core) + "-version" }

// Names lists the files that a folder may have. The first that names the core counts.
func Names(core release.Core) []string {
	return append([]string{Own(core), toolVersions}, miseFiles...)
}

const maxFile = 1 << 20

// Find looks from dir upwards. The wish is empty if no file names the core.
func Find(dir string, core release.Core) Wish {
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range Names(core) {
			file := filepath.Join(dir, name)
			src, _ := textfile.Read(file, maxFile)
			if wish := Parse(file, src, core); wish.Text != "" {
				return wish
			}
		}
		if filepath.Dir(dir) == dir {
			return Wish{}
		}
	}
}

// Parse reads one of the [Names].
func Parse(file string, src []byte, core release.Core) Wish {
	wish := Wish{File: file}
	text := string(textfile.Decode(src))
	if path.Ext(file) == ".toml" {
		wish.Text = miseVersion(text, core)
		return wish
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) > 0 && filepath.Base(file) != toolVersions:
			wish.Text = strings.TrimSpace(line)
			return wish
		case len(words) > 1 && words[0] == string(core):
			wish.Text = words[1]
			return wish
		}
	}
	return wish
}

func miseVersion(text string, core release.Core) string {
	var file struct{ Tools map[string]miseTool }
	// What mise cannot read chooses no core for the user either.
	_, _ = toml.Decode(text, &file)
	for _, name := range slices.Sorted(maps.Keys(file.Tools)) {
		// A tool may be named with its backend, as in aqua:hashicorp/terraform.
		if name[strings.LastIndexAny(name, ":/")+1:] == string(core) {
			return string(file.Tools[name])
		}
	}
	return ""
}

// miseTool is a tool's version, which may be written alone, in a table, or first in a list.
type miseTool string

// UnmarshalTOML implements [toml.Unmarshaler].
func (t *miseTool) UnmarshalTOML(value any) error {
	switch value := value.(type) {
	case string:
		*t = miseTool(value)
	case map[string]any:
		return t.UnmarshalTOML(value["version"])
	case []any:
		if len(value) > 0 {
			return t.UnmarshalTOML(value[0])
		}
	}
	return nil
}
