package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/root"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// pullState reads the state from the backend. It takes no lock and writes nothing.
func (s *Sandbox) pullState(ctx context.Context, core release.Version) ([]byte, error) {
	var record root.Record
	// What the user's own init recorded also has the settings that it was given with -backend-config.
	if len(s.cfg.Scenario.BackendConfig) == 0 && s.cfg.Packed == nil && s.files.Unit() == nil {
		record = root.ReadRecord(root.DataDir(s.cfg.Dir, s.cfg.Sources.Env))
	}
	if len(record.Text) > 0 {
		data, err := s.pullAfter(ctx, core, func(t *workdir, _ module.Backend) error {
			return t.write(filepath.Join(".terraform", root.RecordName), record.Text)
		})
		if err == nil || !needsInit.MatchString(err.Error()) {
			return data, err
		}
	}
	return s.pullAfter(ctx, core, func(t *workdir, backend module.Backend) error { return t.initBackend(ctx, record.Config(backend)) })
}

func (s *Sandbox) pullSafely(ctx context.Context, core release.Version) ([]byte, error) {
	s.files.LearnSecrets()
	data, err := s.pullState(ctx, core)
	return data, s.safe(err)
}

// needsInit matches what a core says of a record that another core wrote, or that was made with other variables.
var needsInit = regexp.MustCompile(`(?i)initialization required|backend configuration( block)?( has)? changed|decode current backend`)

// pullAfter runs state pull in a copy that has nothing but the backend's settings, once setUp has readied the backend.
func (s *Sandbox) pullAfter(ctx context.Context, core release.Version, setUp func(*workdir, module.Backend) error) ([]byte, error) {
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer t.discard()
	if err := errors.Join(t.connect(ctx, false), t.useCore(ctx, core)); err != nil {
		return nil, err
	}
	backend, err := s.files.CloneBackend(t.copyDir(), t.placeholders)
	if err != nil {
		return nil, err
	}
	// A cloud block may have its workspace from nowhere else. With the variable, the core checks that it exists.
	if backend.Type == "cloud" && s.cfg.Workspace != "default" {
		t.session.Env["TF_WORKSPACE"] = s.cfg.Workspace
	}
	if err := setUp(t, backend); err != nil {
		return nil, err
	}
	return t.pullWorkspace(ctx)
}

// initBackend gives the backend the settings that an earlier init recorded, and then the scenario's.
func (t *workdir) initBackend(ctx context.Context, recorded []byte) error {
	var config []string
	if len(recorded) > 0 {
		config = []string{filepath.Join(t.temp, "recorded.tfbackend")}
		if err := os.WriteFile(config[0], recorded, 0o600); err != nil {
			return err
		}
	}
	for i, entry := range t.s.cfg.Scenario.BackendConfig {
		if !strings.Contains(entry, "=") {
			// The core reads only UTF-8, and would take a path with an equals sign for a setting.
			text, err := textfile.Read(t.s.files.Path(entry), textfile.MaxConfig)
			entry = filepath.Join(t.temp, fmt.Sprint(i, filepath.Ext(entry)))
			if err := errors.Join(err, os.WriteFile(entry, text, 0o600)); err != nil {
				return err
			}
		}
		config = append(config, entry)
	}
	// This fails once it comes to the state's providers, which are not needed. The backend is set up by then.
	result, err := t.session.InitBackend(ctx, t.temp, config)
	if len(root.ReadRecord(filepath.Join(t.workDir(), ".terraform")).Text) == 0 || err != nil {
		return cmp.Or(err, t.unreadable(result))
	}
	return nil
}

func (t *workdir) unreadable(result tfcli.Result) error {
	command := t.s.cfg.Scenario.Core.Command()
	flag := "--backend-config"
	near, _ := fs.Glob(os.DirFS(t.s.cfg.Dir), "*.tfbackend")
	below, _ := fs.Glob(os.DirFS(t.s.cfg.Dir), "*/*.tfbackend")
	if files := append(near, below...); len(files) > 0 && len(t.s.cfg.Scenario.BackendConfig) == 0 {
		flag += " (the module has " + strings.Join(files[:min(len(files), 8)], ", ") + ")"
	}
	return fmt.Errorf("the state cannot be read from the module's backend. Run `%s init` there first, or give its settings with %s, "+
		"or pass the state yourself: `%[1]s state pull | tfbisect ... --state -`\n%[3]s", command, flag, describe(result))
}

func (t *workdir) pullWorkspace(ctx context.Context) ([]byte, error) {
	workspace := t.s.cfg.Workspace
	// Some backends create a workspace as soon as it is read.
	if workspace != "default" {
		names, result, err := t.session.Workspaces(ctx)
		switch {
		case err != nil || result.Failed:
			return nil, cmp.Or(err, t.unreadable(result))
		case !slices.Contains(names, workspace):
			return nil, fmt.Errorf("the backend has no workspace %q: pass --workspace with one of %q", workspace, names)
		}
	}
	if err := t.selectWorkspace(); err != nil {
		return nil, err
	}
	data, result, err := t.session.PullState(ctx)
	switch {
	case err != nil || result.Failed:
		return nil, cmp.Or(err, t.unreadable(result))
	case len(data) == 0:
		return nil, fmt.Errorf("%w for workspace %q: pass --workspace NAME, or --plan-only to plan from empty state", root.ErrNoState, workspace)
	}
	if state, err := tfstate.Parse(data, "the state"); err == nil && state.Empty() {
		// A backend that has no workspaces fails to list them.
		if names, _, _ := t.session.Workspaces(ctx); len(names) > 1 {
			return nil, root.EmptyWorkspace(workspace, slices.DeleteFunc(names, func(name string) bool { return name == workspace }))
		}
	}
	return data, nil
}
