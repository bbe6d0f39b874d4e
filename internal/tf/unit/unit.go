// Package unit holds a Terragrunt unit as it was rendered, and lays it out as the root module that Terragrunt would run.
package unit

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// FileName is the file that makes a folder a unit.
const FileName = "terragrunt.hcl"

// Is reports whether a folder is a unit.
func Is(dir string) bool { return exists(dir, FileName) }

// Unit is plain data. It may hold secrets, as a module's own files may.
type Unit struct {
	// Dir is the unit's folder, as an absolute path.
	Dir string `json:"dir"`
	// Top is the top folder of its repository.
	Top   string `json:"top,omitempty"`
	Paths Paths  `json:"paths,omitempty"`
	// Local is the folder that the source has before its double slash, and Remote the source as a module call would
	// write it. A unit without a source has neither. Subdir is the module's place in what is copied or fetched.
	Local  string      `json:"local,omitempty"`
	Remote module.Call `json:"remote,omitzero"`
	Subdir string      `json:"subdir,omitempty"`
	// Pin is where the version of a remote source is written, if that could be told.
	Pin Pin `json:"pin,omitzero"`
	// Generated are the files of its generate blocks and its remote_state.
	Generated []File `json:"generated,omitempty"`
	// Secrets are the sensitive outputs of its dependencies.
	Secrets []string `json:"secrets,omitempty"`
	// Credentials are what signing in has set, as NAME=value. They stay in memory, as the user's own do.
	Credentials []string `json:"-"`
	// Files are the Terragrunt files that it may read, the nearest first.
	Files []string `json:"files,omitempty"`
	// Warnings say where trials differ from Terragrunt's own plan, and what the rendering ran.
	Warnings []string `json:"warnings,omitempty"`
}

// File is a file that Terragrunt writes into the module.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	// Yields is set when a file that is there already stays.
	Yields bool `json:"yields,omitempty"`
}

// CacheName is the folder in a unit in which Terragrunt runs the core.
const CacheName = ".terragrunt-cache"

func (u *Unit) hasSource() bool { return u.Local != "" || u.Remote.Source != "" }

// packageDir lies as deep as Terragrunt's own, so that a relative path means the same.
func (u *Unit) packageDir() string { return filepath.Join(u.Dir, CacheName, "tfbisect", "source") }

// WorkDir is where the root module is laid out. Nothing is ever there but in a copy.
func (u *Unit) WorkDir() string {
	if !u.hasSource() {
		return u.Dir
	}
	return filepath.Join(u.packageDir(), u.Subdir)
}

// StateDir is where the user's own Terragrunt runs the core, from which a relative path to a local state starts.
func (u *Unit) StateDir() string {
	found, _ := fs.Glob(os.DirFS(u.Dir), path.Join(CacheName, "*", "*"))
	if len(found) != 1 {
		return u.Dir
	}
	return filepath.Join(u.Dir, found[0], u.Subdir)
}

// Original is the user's own file behind one of the laid-out module's. It is empty for one that is fetched or generated.
func (u *Unit) Original(name string) string {
	for _, f := range u.Generated {
		if path.Clean(f.Path) == path.Clean(name) && !f.Yields {
			return ""
		}
	}
	if _, err := os.Stat(filepath.Join(u.Dir, name)); err == nil && (filepath.IsLocal(name) || !u.hasSource()) {
		return filepath.Join(u.Dir, name)
	}
	if u.Local != "" {
		return filepath.Join(u.Local, u.Subdir, name)
	}
	return ""
}

// Lay lays the root module out in a copy: the source, the unit's own files over it, and then the generated ones.
// Fetched is the folder with a remote source. Without it the module has only the unit's part.
func (u *Unit) Lay(copyDir, fetched string) error {
	if u.hasSource() {
		if err := u.laySource(copyDir, fetched); err != nil {
			return fmt.Errorf("the unit's source cannot be copied: %w", err)
		}
	}
	for _, f := range u.Generated {
		name := tree.Inside(filepath.Join(u.WorkDir(), f.Path))
		if _, err := os.Stat(filepath.Join(copyDir, name)); err == nil && f.Yields {
			continue
		}
		if err := tree.WriteFile(copyDir, name, []byte(f.Content)); err != nil {
			return err
		}
	}
	return nil
}

func (u *Unit) laySource(copyDir, fetched string) error {
	// The source may hold the unit, so the two are put together beside the copy.
	staging, err := os.MkdirTemp(filepath.Dir(copyDir), "unit-")
	if err != nil {
		return err
	}
	defer func() { _ = tree.Delete(staging) }()
	if err := tree.Remove(copyDir, tree.Inside(filepath.Join(u.Dir, CacheName))); err != nil {
		return err
	}
	if u.Local != "" {
		fetched = filepath.Join(copyDir, tree.Inside(u.Local))
	}
	if fetched != "" {
		if err := tree.Copy(fetched, staging, "."); err != nil {
			return err
		}
	}
	if err := tree.Copy(filepath.Join(copyDir, tree.Inside(u.Dir)), staging, cmp.Or(u.Subdir, ".")); err != nil {
		return err
	}
	return tree.Copy(staging, copyDir, tree.Inside(u.packageDir()))
}

// At is the call of the remote source at another version.
func (u *Unit) At(v release.Version, core release.Core) module.Call {
	call := u.Remote
	switch source := modsource.Parse(call.Source, core); {
	case v == "" || v == call.Version:
	case source.Kind == modsource.Git:
		call.Source, call.Version = source.At(v), v
	default:
		call.Constraint, call.Version = release.Constraint(v), v
	}
	return call
}
