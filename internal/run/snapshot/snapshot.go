// Package snapshot copies a module once, so that all trials see the same files, and makes from that copy the variants
// that trials run in. It also says what the module holds. It runs no command itself.
package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Snapshot is a module's files as they were when a run began. It is safe for concurrent use.
type Snapshot struct {
	// Dir is the module's own folder, and RunDir the folder that all copies lie in.
	Dir, RunDir string
	Scenario    scenario.Scenario
	Workspace   string
	// Env is the user's environment, and TrialEnv what trials get of it.
	Env      []string
	TrialEnv map[string]string
	// Secrets is told of each secret that the files hold.
	Secrets *redact.Redactor
	Host
	// Unit is nil unless the module is a Terragrunt unit.
	Unit *unit.Unit

	// notes name the files that trials do not see.
	notes []string
	// covered are the files and folders that were copied.
	covered []string
	// own has the hazards and the accounts that [Snapshot.Inspect] has found in the working tree.
	own    Bounds
	bounds atomic.Pointer[Bounds]

	// mu guards the variants, which are by their keys.
	mu       sync.Mutex
	variants map[string]*Variant
}

// Host is what a snapshot needs of the sandbox that holds it.
type Host struct {
	// Get lends prepare an empty folder for a copy, and a core to fetch the remote modules of that copy.
	Get func(ctx context.Context, core release.Version, prepare func(copyDir string, get Getter) error) error
	// Redact masks the secrets in a text, and Safe those in an error.
	Redact func(string) string
	Safe   func(error) error
}

// Getter runs the core's get, and says why it failed if it did. It is nil for a core whose modules cannot be shared.
type Getter func() (failure string, err error)

// moduleDir is where the snapshot has the root module.
func (s *Snapshot) moduleDir() string { return filepath.Join(s.FilesDir(), s.Root()) }

// FilesDir holds the files as they were copied, each under its absolute path.
func (s *Snapshot) FilesDir() string { return filepath.Join(s.RunDir, "snapshot") }

// BuildsDir holds the local builds of providers.
func (s *Snapshot) BuildsDir() string { return filepath.Join(s.RunDir, "builds") }

// Original is the absolute path of a file that the scenario names.
func (s *Snapshot) Original(name string) string { return module.Under(s.Dir, name) }

// Path is where the snapshot has a file that the scenario names.
func (s *Snapshot) Path(name string) string {
	return filepath.Join(s.FilesDir(), tree.Inside(s.Original(name)))
}

// Take copies what trials need. The folders in except are left out, wherever they lie.
func (s *Snapshot) Take(except ...string) error {
	ignore, err := tree.Ignored(s.Dir)
	if err != nil {
		return err
	}
	selection := &tree.Selection{Ignore: ignore}
	for _, dir := range except {
		if real, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
			selection.Except = append(selection.Except, real)
		}
	}
	dataDir := s.Original(cmp.Or(environ.Get(s.Env, "TF_DATA_DIR"), ".terraform"))
	selection.Except = append(selection.Except, dataDir)
	selection.Except = slices.DeleteFunc(selection.Except, func(path string) bool { return path == s.Dir })
	needed, mentioned, err := s.paths(ignore)
	if err != nil {
		return err
	}
	for _, path := range needed {
		if err := selection.Add(path); err != nil {
			return fmt.Errorf("%w: name what the module does not need in a .terraformignore", err)
		}
	}
	for _, path := range mentioned {
		// The module's own state is never brought along, whatever mentions it.
		// A trial would take these for its own state, and destroy what they hold.
		ownState := strings.HasPrefix(path, filepath.Join(s.Dir, "terraform.tfstate")) || path == filepath.Join(s.Dir, "errored.tfstate")
		switch {
		case ownState:
		case selection.TryAdd(path):
			needed = append(needed, path)
		default:
			s.notes = append(s.notes, "the module mentions "+path+", which is too large to copy: trials do not see it")
		}
	}
	if err := selection.Write(s.FilesDir()); err != nil {
		return err
	}
	for _, path := range selection.Unreadable {
		s.notes = append(s.notes, path+" cannot be read: trials do not see it")
	}
	s.covered = needed
	return errors.Join(s.takeInstalled(dataDir), s.takeLock(), s.takeRoot())
}

// Covered lists the files and folders that [Snapshot.Take] copied.
func (s *Snapshot) Covered() []string { return s.covered }

// ownDir lies among the files, so that it travels with them, and holds what does not come from the working tree.
const ownDir = ".tfbisect-snapshot"

// paths lists what trials need, and what they may need since some string names it.
func (s *Snapshot) paths(ignored func(abs string, isDir bool) bool) (needed, mentioned []string, err error) {
	sc, u := s.Scenario, s.layout()
	roots := []string{s.Dir}
	for _, layer := range sc.Layers() {
		if layer.Dir != "" {
			roots = append(roots, s.Original(layer.Dir))
		}
	}
	source, sourceModules := s.sourcePaths()
	needed, mentioned = slices.Concat(roots, source), u.Reached()
	roots = append(roots, sourceModules...)
	for _, name := range slices.Concat(sc.VarFiles, module.BackendFiles(sc.BackendConfig)) {
		needed = append(needed, s.Original(name))
	}
	for _, path := range needed {
		if _, err := os.Stat(path); err != nil {
			return nil, nil, fmt.Errorf("%s does not exist: check the scenario, --var-file, --backend-config and TF_CLI_ARGS", path)
		}
	}
	values, err := s.givenStrings()
	if err != nil {
		return nil, nil, err
	}
	for i, dir := range roots {
		t, err := s.load(module.Load, dir, "")
		if err != nil {
			return nil, nil, err
		}
		found := t.Mentions(s.Dir, values, u.Paths.Folders()...)
		needed, mentioned = append(needed, t.Sources()...), append(mentioned, found...)
		// The user's own plan reads an ignored file all the same.
		if ignored != nil {
			mentioned = append(mentioned, slices.DeleteFunc(t.Named(values), func(path string) bool { return !ignored(path, true) || tree.NeverCopied(module.Relative(s.Dir, path)) })...)
		}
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
func (s *Snapshot) givenStrings() (values []string, err error) {
	sc, in := s.Scenario, module.Inputs{}
	files := module.AutoVarFiles(s.Dir)
	for _, name := range sc.VarFiles {
		files = append(files, s.Original(name))
	}
	for _, path := range files {
		if err := in.AddFile(path); err != nil {
			return nil, fmt.Errorf("a file of variables cannot be read; mend this first:\n%w", err)
		}
	}
	for name := range in {
		values = append(values, in.Strings(name)...)
	}
	for _, step := range append([]scenario.Step{{Variables: sc.Variables}}, sc.Steps...) {
		for _, v := range step.Variables {
			values = append(values, string(v.Text))
		}
	}
	for _, t := range slices.AppendSeq(slices.Clone(sc.Failure.Command), maps.Values(sc.Env)) {
		values = append(values, string(t))
	}
	for name, value := range s.TrialEnv {
		if strings.HasPrefix(name, "TF_VAR_") || strings.HasPrefix(value, "../") && name != "_" {
			values = append(values, value)
		}
	}
	return values, nil
}

// TakeFrom is [Snapshot.Take] for a module that is not in its folder: an edit makes all its files from none.
func (s *Snapshot) TakeFrom(files Edit) error {
	defer s.RecallRoot()
	return files(s.FilesDir())
}

// Pack writes the files for another machine. It holds the module and its files of variables, and never a state.
func (s *Snapshot) Pack(w io.Writer) error {
	if err := filepath.WalkDir(s.FilesDir(), func(path string, _ fs.DirEntry, err error) error {
		if path == filepath.Join(s.FilesDir(), ownDir) {
			return filepath.SkipDir
		}
		if strings.HasSuffix(path, ".tfstate") {
			return fmt.Errorf("the module reads %s, and state never leaves this machine: run it here, or keep that state in a backend", s.Redact(path))
		}
		return err
	}); err != nil {
		return err
	}
	return tree.Pack(s.FilesDir(), w)
}

// Fingerprint changes when any file that trials see does, or the local build, or the account or region that the
// environment chooses, or the existing state.
func (s *Snapshot) Fingerprint(state []byte) (string, error) {
	sum := sha256.New()
	sum.Write(state)
	fmt.Fprintf(sum, "%q", slices.Sorted(slices.Values(environ.Selectors(s.Env))))
	// People often send tfbisect's own output to a log in the module's folder, and the list of modules has no fixed order.
	ignored := func(name string) bool {
		return strings.HasPrefix(name, ownDir) || filepath.Ext(name) == ".log" || filepath.Base(name) == "nohup.out" || name == filepath.Base(module.ManifestPath)
	}
	for _, dir := range []string{s.FilesDir(), s.moduleStore(), s.BuildsDir()} {
		files, err := tree.Fingerprint(dir, ignored)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		fmt.Fprintln(sum, files)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
