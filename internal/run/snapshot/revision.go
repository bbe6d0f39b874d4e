package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// revision is how the files of one commit differ from the snapshot's. Paths are those inside a copy.
type revision struct {
	Write  map[string]blob `json:"write,omitempty"`
	Remove []string        `json:"remove,omitempty"`
	// Links has the target of each symbolic link.
	Links map[string]string `json:"links,omitempty"`
}

type blob struct {
	// Sum names the file that holds the content, which revisions share.
	Sum        string `json:"sum"`
	Executable bool   `json:"executable,omitempty"`
}

func revisionName(commit release.Version) string {
	return filepath.Join(ownDir, "revisions", filepath.Base(string(commit))+".json")
}

func blobName(sum string) string { return filepath.Join(ownDir, "blobs", filepath.Base(sum)) }

// AddRevision lets trials run with the files of a commit.
func (s *Snapshot) AddRevision(commit release.Version, diff history.Diff) error {
	r := revision{Write: map[string]blob{}, Links: map[string]string{}}
	for _, f := range diff.Write {
		if f.Target != "" {
			r.Links[tree.Inside(f.Path)] = tree.Inside(f.Target)
			continue
		}
		r.Write[tree.Inside(f.Path)] = blob{f.ID, f.Executable}
		if _, err := os.Stat(filepath.Join(s.FilesDir(), blobName(f.ID))); err == nil {
			continue
		}
		if err := tree.WriteFile(s.FilesDir(), blobName(f.ID), f.Content); err != nil {
			return err
		}
	}
	for _, path := range diff.Remove {
		r.Remove = append(r.Remove, tree.Inside(path))
	}
	text, _ := json.Marshal(r)
	return tree.WriteFile(s.FilesDir(), revisionName(commit), text)
}

// hasRevision reports whether a commit was added. Any other point of the git axis has the working tree's files.
func (s *Snapshot) hasRevision(commit release.Version) bool {
	_, err := os.Stat(filepath.Join(s.FilesDir(), revisionName(commit)))
	return commit != "" && err == nil
}

// revision is the edit that makes the files as a commit had them.
func (s *Snapshot) revision(commit release.Version) edit {
	return func(copyDir string) error {
		if !s.hasRevision(commit) {
			return nil
		}
		var r revision
		text, err := os.ReadFile(filepath.Join(s.FilesDir(), revisionName(commit)))
		if err := errors.Join(err, json.Unmarshal(text, &r)); err != nil {
			return err
		}
		e := tree.Edit{Remove: r.Remove}
		for name, b := range r.Write {
			content, err := os.ReadFile(filepath.Join(s.FilesDir(), blobName(b.Sum)))
			if err != nil {
				return err
			}
			e.Put(name, tree.File{Content: content, Executable: b.Executable})
		}
		if err := e.Apply(copyDir); err != nil {
			return err
		}
		return makeLinks(copyDir, r.Links)
	}
}

// makeLinks puts links into a copy. Each is relative, and lies in a folder that no link leads to, so none leaves the copy.
func makeLinks(copyDir string, links map[string]string) error {
	root, err := os.OpenRoot(copyDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, target := range links {
		dir := filepath.Dir(name)
		for above := dir; above != "."; above = filepath.Dir(above) {
			if _, err := root.Readlink(above); err == nil {
				return fmt.Errorf("the link %s lies in a folder that is a link now", filepath.Base(name))
			}
		}
		way, err := filepath.Rel(dir, target)
		if err := errors.Join(err, root.MkdirAll(dir, 0o700), root.RemoveAll(name), root.Symlink(way, name)); err != nil {
			return err
		}
	}
	return nil
}

// Declaration is what a commit's own files ask of providers, modules and the core.
type Declaration struct {
	Needs map[release.Provider]module.Need
	// Calls are those that have versions, and Sources are all calls, whatever their source.
	Calls, Sources []module.Call
	Core           release.Constraint
}

// Declared reads a commit's declaration, or without a commit the working tree's, as a release of the core would. It fetches nothing.
func (s *Snapshot) Declared(commit, core release.Version) (d Declaration, err error) {
	err = s.atCommit(commit, func(v *Variant) (err error) {
		d.Calls, d.Sources, d.Core = v.Tree.Calls(), v.Tree.AllCalls(), v.Tree.CoreConstraintOn(core)
		d.Needs, err = v.Tree.Providers()
		return err
	})
	return d, err
}

// atCommit lends a commit's own files, without its remote modules. No trial can run in them.
func (s *Snapshot) atCommit(commit release.Version, read func(*Variant) error) error {
	dir, err := os.MkdirTemp(s.RunDir, "declared-")
	if err != nil {
		return err
	}
	defer func() { _ = tree.Delete(dir) }()
	u := s.layout()
	if err := s.copyWith(dir, s.revision(commit), func(copyDir string) error { return u.Lay(copyDir, "") }); err != nil {
		return err
	}
	pinFile, _ := textfile.Read(filepath.Join(dir, tree.Inside(u.Pin.File)), textfile.MaxConfig)
	t, err := s.load(module.Load, filepath.Join(dir, s.Root()), u.Pin.In(pinFile))
	if err != nil {
		return err
	}
	return read(&Variant{Dir: dir, Tree: t, commit: commit})
}
