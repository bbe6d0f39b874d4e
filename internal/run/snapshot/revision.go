package snapshot

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

func revisionName(commit release.Version) string {
	return filepath.Join(ownDir, "revisions", filepath.Base(string(commit))+".json")
}

func blobName(sum string) string { return filepath.Join(ownDir, "blobs", filepath.Base(sum)) }

// AddRevision lets trials run with the files of a commit. The edit turns the snapshot's files into those.
func (s *Snapshot) AddRevision(commit release.Version, e tree.Edit) error {
	for _, f := range e.Write {
		if _, err := os.Stat(filepath.Join(s.FilesDir(), blobName(f.Sum))); err == nil {
			continue
		}
		if err := tree.WriteFile(s.FilesDir(), blobName(f.Sum), f.Content); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(e)
	return tree.WriteFile(s.FilesDir(), revisionName(commit), text)
}

// hasRevision reports whether a commit was added. Any other point of the git axis has the working tree's files.
func (s *Snapshot) hasRevision(commit release.Version) bool {
	_, err := os.Stat(filepath.Join(s.FilesDir(), revisionName(commit)))
	return commit != "" && err == nil
}

// revision is the edit that makes the files as a commit had them.
func (s *Snapshot) revision(commit release.Version) Edit {
	return func(copyDir string) error {
		if !s.hasRevision(commit) {
			return nil
		}
		var e tree.Edit
		text, err := os.ReadFile(filepath.Join(s.FilesDir(), revisionName(commit)))
		if err := errors.Join(err, json.Unmarshal(text, &e)); err != nil {
			return err
		}
		for name, f := range e.Write {
			if f.Content, err = os.ReadFile(filepath.Join(s.FilesDir(), blobName(f.Sum))); err != nil {
				return err
			}
			e.Put(name, f)
		}
		return e.Apply(copyDir)
	}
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
	if err := s.copyWith(dir, s.revision(commit), s.layOwn); err != nil {
		return err
	}
	t, err := s.load(module.Load, filepath.Join(dir, s.Root()), s.sourceIn(dir))
	if err != nil {
		return err
	}
	return read(&Variant{Dir: dir, Tree: t, commit: commit})
}
