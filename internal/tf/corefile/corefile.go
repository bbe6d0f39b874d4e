// Package corefile reads the files by which version managers choose a core: those of tfenv, tofuenv, tenv, asdf and mise.
package corefile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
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

// Find looks from dir upwards. The wish has no text if no file names the core.
func Find(dir string, core release.Core) Wish {
	var unreadable []Unreadable
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range Names(core) {
			file := filepath.Join(dir, name)
			wish, err := read(file, core)
			if err != nil {
				unreadable = append(unreadable, Unreadable{File: file, Why: err.Error()})
			}
			if wish.Text != "" {
				wish.PassedOver = unreadable
				return wish
			}
		}
		if filepath.Dir(dir) == dir {
			return Wish{PassedOver: unreadable}
		}
	}
}

// read is [Parse] for a file that need not exist.
func read(file string, core release.Core) (Wish, error) {
	if info, _ := os.Stat(file); info == nil || !info.Mode().IsRegular() {
		return Wish{}, nil
	}
	src, err := textfile.Read(file, maxFile)
	if err != nil {
		return Wish{}, err
	}
	return Parse(file, src, core)
}

// Parse reads one of the [Names].
func Parse(file string, src []byte, core release.Core) (wish Wish, err error) {
	wish.File = file
	text := string(textfile.Decode(src))
	if path.Ext(file) == ".toml" {
		wish.Text, err = miseVersion(text, core)
		return wish, err
	}
	for _, line := range textfile.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) > 0 && filepath.Base(file) != toolVersions:
			wish.Text = strings.TrimSpace(line)
			return wish, nil
		case len(words) > 1 && words[0] == string(core):
			wish.Text = words[1]
			return wish, nil
		}
	}
	return wish, nil
}

func miseVersion(text string, core release.Core) (string, error) {
	var file struct{ Tools map[string]any }
	_, err := toml.Decode(text, &file)
	// The parser's own message may quote a value, and mise's files hold tokens too.
	if invalid, ok := errors.AsType[toml.ParseError](err); ok {
		return "", fmt.Errorf("line %d is not valid TOML", invalid.Position.Line)
	}
	for _, name := range slices.Sorted(maps.Keys(file.Tools)) {
		// A tool may be named with its backend, as in aqua:hashicorp/terraform.
		if name[strings.LastIndexAny(name, ":/")+1:] == string(core) {
			return miseVersionOf(file.Tools[name]), nil
		}
	}
	return "", err
}

// miseVersionOf is a tool's version, which may be written alone, in a table, or first in a list.
func miseVersionOf(tool any) string {
	if table, ok := tool.(map[string]any); ok {
		return miseVersionOf(table["version"])
	}
	if list, _ := tool.([]any); len(list) > 0 {
		return miseVersionOf(list[0])
	}
	version, _ := tool.(string)
	return version
}
