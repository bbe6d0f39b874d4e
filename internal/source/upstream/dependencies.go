package upstream

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// requirement is a module's version in a go.mod.
type requirement struct {
	version  string
	indirect bool
}

// dependencies lists the modules whose version differs between two tags: first those that some source files import,
// then the direct ones. It is empty if either tag has no go.mod that can be read.
func (r *Repository) dependencies(ctx context.Context, from, to string, files []string) (moved []trial.Dependency) {
	before, after := r.requirements(ctx, from), r.requirements(ctx, to)
	var indirect []trial.Dependency
	for _, path := range slices.Sorted(maps.Keys(after)) {
		d := trial.Dependency{Module: path, From: before[path].version, To: after[path].version}
		switch {
		case d.From == "" || d.From == d.To:
		case after[path].indirect:
			indirect = append(indirect, d)
		default:
			moved = append(moved, d)
		}
	}
	moved = append(moved, indirect...)
	source := ""
	for i := 0; i < len(files) && len(moved) > 0; i++ {
		source += r.file(ctx, to, files[i])
	}
	var imported, rest []trial.Dependency
	for _, d := range moved {
		d.Imported = d.Module != "go" && (strings.Contains(source, `"`+d.Module+`"`) || strings.Contains(source, `"`+d.Module+"/"))
		d.Module, d.From, d.To = git.Shown(d.Module), git.Shown(d.From), git.Shown(d.To)
		if d.Imported {
			imported = append(imported, d)
		} else {
			rest = append(rest, d)
		}
	}
	return append(imported, rest...)
}

// requirements has Go's own version under the name go.
func (r *Repository) requirements(ctx context.Context, tag string) map[string]requirement {
	text := []byte(r.file(ctx, tag, "go.mod"))
	file, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		// This passes over the directives of a newer Go, and over replacements.
		file, err = modfile.ParseLax("go.mod", text, nil)
	}
	if err != nil {
		return nil
	}
	all := map[string]requirement{}
	if file.Go != nil {
		all["go"] = requirement{version: file.Go.Version}
	}
	for _, required := range file.Require {
		all[required.Mod.Path] = requirement{required.Mod.Version, required.Indirect}
	}
	for _, replaced := range file.Replace {
		if old, required := all[replaced.Old.Path]; required && (replaced.Old.Version == "" || replaced.Old.Version == old.version) {
			all[replaced.Old.Path] = requirement{replaced.New.String(), old.indirect}
		}
	}
	return all
}

// maxSource limits the bytes of a source file that is read.
const maxSource = 1 << 20

// file is empty if it cannot be read, which only costs a lead.
func (r *Repository) file(ctx context.Context, tag, name string) (text string) {
	_ = r.locked(ctx, func() (err error) {
		text, err = r.blob(ctx, tag, name, maxSource)
		return err
	})
	return text
}
