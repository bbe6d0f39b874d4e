package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/environ"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/tree"
	"github.com/tfbisect/tfbisect/release"
)

func (s *Sandbox) snapshotDir() string { return filepath.Join(s.run.Dir, "snapshot") }

// original is the absolute path of a file that the scenario names.
func (s *Sandbox) original(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.cfg.Dir, name)
}

// inSnapshot is where the snapshot has that file.
func (s *Sandbox) inSnapshot(name string) string {
	return filepath.Join(s.snapshotDir(), tree.Inside(s.original(name)))
}

func (s *Sandbox) snapshot() error {
	if s.cfg.Packed != nil {
		return tree.Unpack(s.cfg.Packed, s.snapshotDir())
	}
	cache, _ := filepath.EvalSymlinks(s.registry.CacheDir())
	selection := &tree.Selection{Except: []string{cache}}
	for _, source := range []string{s.cfg.Sources.Mirror, s.cfg.Sources.CoreDir} {
		if real, err := filepath.EvalSymlinks(absolute(source)); err == nil && source != "" {
			selection.Except = append(selection.Except, real)
		}
	}
	if data := environ.Get(s.cfg.Sources.Env, "TF_DATA_DIR"); data != "" {
		selection.Except = append(selection.Except, s.original(data))
	}
	selection.Except = slices.DeleteFunc(selection.Except, func(path string) bool { return path == s.cfg.Dir })
	needed, mentioned, err := s.paths()
	if err != nil {
		return err
	}
	for _, path := range needed {
		if err := selection.Add(path); err != nil {
			return fmt.Errorf("%w: move what the module does not need out of its folder", err)
		}
	}
	for _, path := range mentioned {
		// The module's own state is never brought along, whatever mentions it.
		// A trial would take these for its own state, and destroy what they hold.
		ownState := strings.HasPrefix(path, filepath.Join(s.cfg.Dir, "terraform.tfstate")) || path == filepath.Join(s.cfg.Dir, "errored.tfstate")
		if !ownState && !selection.TryAdd(path) {
			s.notes = append(s.notes, "the module mentions "+path+", which is too large to copy: trials do not see it")
		}
	}
	if err := selection.Write(s.snapshotDir()); err != nil {
		return err
	}
	for _, path := range selection.Unreadable {
		s.notes = append(s.notes, path+" cannot be read: trials do not see it")
	}
	return nil
}

// paths lists what trials need, and what they may need since some string names it.
func (s *Sandbox) paths() (needed, mentioned []string, err error) {
	sc := s.cfg.Scenario
	roots := []string{s.cfg.Dir}
	for _, layer := range sc.Layers() {
		if layer.Dir != "" {
			roots = append(roots, s.original(layer.Dir))
		}
	}
	needed = slices.Clone(roots)
	for _, name := range sc.VarFiles {
		needed = append(needed, s.original(name))
	}
	for _, path := range needed {
		if _, err := os.Stat(path); err != nil {
			return nil, nil, fmt.Errorf("%s does not exist: check the scenario and --var-file", path)
		}
	}
	values, err := s.givenStrings()
	if err != nil {
		return nil, nil, err
	}
	for i, dir := range roots {
		t, err := module.Load(dir, sc.Core)
		if err != nil {
			return nil, nil, err
		}
		found := t.Mentions(s.cfg.Dir, values)
		needed, mentioned = append(needed, t.Sources()...), append(mentioned, found...)
		if i == 0 {
			continue
		}
		// A layer's files will lie in the module's folder, and call modules from there.
		for _, path := range found {
			if called, err := module.Load(path, sc.Core); err == nil {
				mentioned = slices.Concat(mentioned, called.Sources(), called.Mentions(called.Root().Dir, nil))
			}
		}
	}
	return needed, mentioned, nil
}

// givenStrings lists the values of variables and of the environment, any of which may be a path.
func (s *Sandbox) givenStrings() (values []string, err error) {
	sc, in := s.cfg.Scenario, module.Inputs{}
	files := module.AutoVarFiles(s.cfg.Dir)
	for _, name := range sc.VarFiles {
		files = append(files, s.original(name))
	}
	for _, path := range files {
		if err := in.AddFile(path); err != nil {
			return nil, fmt.Errorf("a file of variables cannot be read; mend this first:\n%w", err)
		}
	}
	for name := range in {
		values = append(values, in.Strings(name)...)
	}
	for _, v := range sc.Variables {
		values = append(values, string(v.Text))
	}
	for _, step := range sc.Steps {
		for _, v := range step.Variables {
			values = append(values, string(v.Text))
		}
	}
	for _, t := range sc.Failure.Command {
		values = append(values, string(t))
	}
	for _, t := range sc.Env {
		values = append(values, string(t))
	}
	for name, value := range s.env {
		if strings.HasPrefix(name, "TF_VAR_") || strings.HasPrefix(value, "../") && name != "_" {
			values = append(values, value)
		}
	}
	return values, nil
}

// Pack writes the snapshot for [Config.Packed]. It holds the module and its files of variables, and never a state.
func (s *Sandbox) Pack(w io.Writer) error {
	if err := filepath.WalkDir(s.snapshotDir(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".tfstate") {
			return fmt.Errorf("the module reads %s, and state never leaves this machine: run it here, or keep that state in a backend", s.unmirror(path))
		}
		return err
	}); err != nil {
		return err
	}
	return tree.Pack(s.snapshotDir(), w)
}

// Fingerprint changes when any file that trials see does, or the local build, or the account or region that the
// environment chooses, or the existing state, which it reads with the given releases.
func (s *Sandbox) Fingerprint(releases release.Set) (string, error) {
	if s.cfg.State.exists() {
		if err := s.loadState(releases); err != nil {
			return "", s.safe(err)
		}
	}
	sum := sha256.New()
	sum.Write(s.state.data)
	fmt.Fprintf(sum, "%q", slices.Sorted(slices.Values(selectors(s.cfg.Sources.Env))))
	// People often send tfbisect's own output to a log in the module's folder, and the list of modules has no fixed order.
	ignored := func(name string) bool {
		return filepath.Ext(name) == ".log" || filepath.Base(name) == "nohup.out" || name == filepath.Base(module.ManifestPath)
	}
	for _, dir := range []string{s.snapshotDir(), s.moduleStore(), filepath.Join(s.run.Dir, "builds")} {
		files, err := tree.Fingerprint(dir, ignored)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		fmt.Fprintln(sum, files)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
