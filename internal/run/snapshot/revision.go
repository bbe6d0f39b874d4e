package snapshot

import (
	"encoding/json"
	"errors"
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
	r := revision{Write: map[string]blob{}}
	for _, f := range diff.Write {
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
		return e.Apply(copyDir)
	}
}

// Declared reads what a commit's own files ask of providers and remote modules. It fetches nothing.
func (s *Snapshot) Declared(commit release.Version) (needs map[release.Provider]module.Need, calls []module.Call, err error) {
	err = s.atCommit(commit, func(v *Variant) (err error) {
		calls = v.Tree.Calls()
		needs, err = v.Tree.Providers()
		return err
	})
	return needs, calls, err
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
