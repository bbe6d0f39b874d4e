package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/readonly"
	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// existingState is the user's state, read once.
type existingState struct {
	once      sync.Once
	err       error
	data      []byte
	encrypted bool
	legacy    bool
	marks     tfplan.Marks
	// reader is the core that read it from the backend, if one did. Objections has what each core says of that backend.
	reader     release.Version
	objections memo.Once[release.Version, []finding.Finding]
	// providerOf has the provider of each of its objects, by address.
	providerOf map[string]release.Provider
	objects    realObjects
	remote     remoteRuns
	// providers holds a release of each provider that only the state needs, such as for a resource since removed.
	providers map[release.Provider]release.Version
}

func (s *Sandbox) loadState(releases release.Set) error {
	s.state.once.Do(func() { s.state.err = s.readState(releases) })
	return s.state.err
}

func (s *Sandbox) readState(releases release.Set) (err error) {
	e := &s.state
	e.data = s.cfg.State.Data
	if s.cfg.State.Pull {
		if e.data, e.reader, err = s.pullWithAnyCore(releases.Core); err != nil {
			return err
		}
	}
	state, err := tfstate.Parse(e.data, "the state")
	if err != nil {
		return err
	}
	e.encrypted, e.legacy, e.providerOf = state.Encrypted, state.Legacy, map[string]release.Provider{}
	for _, i := range state.Instances {
		e.providerOf[i.Address] = i.Provider
	}
	e.objects = realObjectsIn(state)
	e.marks.AddState(state)
	s.secrets.Add(e.marks.TakeSecrets()...)
	s.secrets.AddScripts(e.marks.Scripts...)
	e.marks.Scripts = nil
	e.providers, err = s.providersOnlyIn(state, releases)
	return err
}

// State returns the existing state, or nil if there is none. The releases read it from its backend if no trial has yet.
func (s *Sandbox) State(releases release.Set) ([]byte, error) {
	if !s.cfg.State.exists() {
		return nil, nil
	}
	err := s.loadState(releases)
	return s.state.data, s.safe(err)
}

func (s *Sandbox) providersOnlyIn(state tfstate.State, releases release.Set) (map[release.Provider]release.Version, error) {
	extra := map[release.Provider]release.Version{}
	lock := module.Lock(s.cfg.Locked)
	for _, i := range state.Instances {
		p := i.Provider
		if p == "" || p == module.Builtin || extra[p] != "" || module.Lock(releases.Providers).Of(p) != "" {
			continue
		}
		if extra[p] = lock.Of(p); extra[p] != "" {
			continue
		}
		listing, err := s.registry.ProviderReleases(s.lifetime, p)
		if err != nil {
			return nil, fmt.Errorf("the state holds %s, whose provider the module no longer has: %w", i.Address, err)
		}
		extra[p] = trial.NewestAllowed(stable(listing), "")
	}
	return extra, nil
}

// pullState reads the state from the backend. It takes no lock and writes nothing: see [backendTypes].
func (s *Sandbox) pullState(ctx context.Context, core release.Version) ([]byte, error) {
	record := s.backendRecord()
	if record.Type != "" {
		data, err := s.pullAfter(ctx, core, record, func(r *reading) error { return r.writeRecord(record, r.forced) })
		if err == nil || !needsInit.MatchString(err.Error()) {
			return data, err
		}
	}
	return s.pullAfter(ctx, core, record, func(r *reading) error { return r.initBackend(ctx, record.Config(r.backend)) })
}

// backendRecord is what the user's own init recorded, which also has the settings that it was given with -backend-config.
func (s *Sandbox) backendRecord() root.Record {
	if len(s.cfg.Scenario.BackendConfig) > 0 || s.cfg.Files != nil || !s.files.IsFolder() {
		return root.Record{}
	}
	return root.ReadRecord(root.DataDir(s.cfg.Dir, s.cfg.Sources.Env))
}

// PullState reads the state from the backend with one release of the core, and does nothing with it.
func (s *Sandbox) PullState(ctx context.Context, core release.Version) ([]byte, error) {
	s.files.LearnSecrets()
	data, err := s.pullState(ctx, core)
	return data, s.safe(err)
}

// needsInit matches what a core says of a record that another core wrote, or that was made with other variables.
var needsInit = regexp.MustCompile(`(?i)initialization required|backend configuration( block)?( has)? changed|decode current backend`)

// newReading makes a copy that has nothing but the backend's settings. The caller must discard it.
func (s *Sandbox) newReading(ctx context.Context, core release.Version, record root.Record) (_ *reading, err error) {
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			t.discard()
		}
	}()
	if err := errors.Join(t.connect(ctx, false), t.useCore(ctx, core)); err != nil {
		return nil, err
	}
	backend, err := s.files.CloneBackend(t.copyDir(), t.placeholders)
	if err != nil {
		return nil, err
	}
	given, err := module.BackendSettings(s.cfg.Scenario.BackendConfig, s.files.Path)
	if err != nil {
		return nil, err
	}
	maps.Copy(given, record.Beyond(backend))
	return &reading{workdir: t, backend: backend, given: given}, nil
}

// pullAfter runs state pull, once setUp has readied the backend.
func (s *Sandbox) pullAfter(ctx context.Context, core release.Version, record root.Record, setUp func(*reading) error) ([]byte, error) {
	r, err := s.newReading(ctx, core, record)
	if err != nil {
		return nil, err
	}
	defer r.discard()
	defer r.close()
	if err := r.guard(ctx); err != nil {
		return nil, err
	}
	if err := setUp(r); err != nil {
		return nil, err
	}
	data, err := r.pullWorkspace(ctx)
	if err == nil && s.cfg.State.Pull {
		s.state.remote = r.remoteRuns(ctx)
	}
	return data, err
}

func (r *reading) record() root.Record {
	return root.ReadRecord(filepath.Join(r.workDir(), ".terraform"))
}

func (r *reading) writeRecord(record root.Record, settings map[string]cty.Value) error {
	text, err := record.With(settings)
	if err != nil {
		return err
	}
	return r.write(filepath.Join(".terraform", root.RecordName), text)
}

// runInit gives the backend the settings that an earlier init recorded, then the scenario's, and then the forced ones.
func (r *reading) runInit(ctx context.Context, recorded []byte) (tfcli.Result, error) {
	var config []string
	var errs []error
	addFile := func(name string, text []byte) {
		path, err := r.tempFile(name, text)
		config, errs = append(config, path), append(errs, err)
	}
	if len(recorded) > 0 {
		addFile("recorded.tfbackend", recorded)
	}
	for i, entry := range r.s.cfg.Scenario.BackendConfig {
		if strings.Contains(entry, "=") {
			config = append(config, entry)
			continue
		}
		// The core reads only UTF-8, and would take a path with an equals sign for a setting.
		text, err := textfile.Read(r.s.files.Path(entry), textfile.MaxConfig)
		errs = append(errs, err)
		addFile(fmt.Sprint(i, filepath.Ext(entry)), text)
	}
	if len(r.forced) > 0 {
		addFile("forced.tfbackend", root.SettingsFile(r.forced))
	}
	if err := errors.Join(errs...); err != nil {
		return tfcli.Result{}, err
	}
	return r.session.InitBackend(ctx, r.temp, config)
}

func (r *reading) initBackend(ctx context.Context, recorded []byte) error {
	// This fails once it comes to the state's providers, or to a write that a guard stops. The backend is set up by then.
	result, err := r.runInit(ctx, recorded)
	if len(r.record().Text) == 0 || err != nil {
		return cmp.Or(err, r.unreadable(result))
	}
	// That the default workspace has no state says nothing of the one to be read.
	_ = r.stopped()
	return nil
}

// stopped says why a request of the core's did not reach the backend, if one did not since the last call.
func (r *reading) stopped() error {
	if r.proxy == nil {
		return nil
	}
	return r.proxy.Stopped()
}

func (r *reading) noState() error {
	return fmt.Errorf("%w for workspace %q: pass --workspace NAME, or --plan-only to plan from empty state", root.ErrNoState, r.s.cfg.Workspace)
}

// unreadable is the error for a command that failed.
func (r *reading) unreadable(result tfcli.Result) error {
	why, stopped := whyNot(result), r.stopped()
	switch {
	case errors.Is(stopped, readonly.ErrAbsent), r.absent != nil && r.absent.MatchString(why):
		return r.noState()
	case errors.Is(stopped, readonly.ErrWrite):
		return r.refuse(stopped)
	case stopped != nil:
		why = stopped.Error()
	}
	command := r.s.cfg.Scenario.Core.Command()
	flag := "--backend-config"
	near, _ := fs.Glob(os.DirFS(r.s.cfg.Dir), "*.tfbackend")
	below, _ := fs.Glob(os.DirFS(r.s.cfg.Dir), "*/*.tfbackend")
	if files := append(near, below...); len(files) > 0 && len(r.s.cfg.Scenario.BackendConfig) == 0 {
		flag += " (the module has " + strings.Join(files[:min(len(files), 8)], ", ") + ")"
	}
	return fmt.Errorf("the state cannot be read from the module's backend. Run `%s init` there first, or give its settings with %s, "+
		"or pass the state yourself: `%[1]s state pull | tfbisect ... --state -`\n  %[3]s", command, flag, why)
}

func (r *reading) workspaces(ctx context.Context) ([]string, tfcli.Result, error) {
	record := r.record()
	if err := r.writeRecord(record, r.forListing); err != nil {
		return nil, tfcli.Result{}, err
	}
	names, result, err := r.session.Workspaces(ctx)
	return names, result, errors.Join(err, r.writeRecord(record, nil))
}

func (r *reading) pullWorkspace(ctx context.Context) ([]byte, error) {
	workspace := r.s.cfg.Workspace
	// Some backends create a workspace as soon as it is read.
	if workspace != "default" {
		names, result, err := r.workspaces(ctx)
		switch {
		case err != nil || result.Failed:
			return nil, cmp.Or(err, r.unreadable(result))
		case !slices.Contains(names, workspace):
			return nil, fmt.Errorf("the backend has no workspace %q: pass --workspace with one of %q", workspace, names)
		}
	}
	if err := r.selectWorkspace(); err != nil {
		return nil, err
	}
	data, result, err := r.session.PullState(ctx)
	switch {
	case err != nil || result.Failed:
		return nil, cmp.Or(err, r.unreadable(result))
	case len(data) == 0:
		return nil, r.noState()
	}
	if state, err := tfstate.Parse(data, "the state"); err == nil && state.Empty() {
		// A backend that has no workspaces fails to list them.
		if names, _, _ := r.workspaces(ctx); len(names) > 1 {
			return nil, root.EmptyWorkspace(workspace, slices.DeleteFunc(names, func(name string) bool { return name == workspace }))
		}
	}
	return data, nil
}
