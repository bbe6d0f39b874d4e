package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/environ"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/root"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/internal/tfplan"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// existingState is the user's state, read once.
type existingState struct {
	once      sync.Once
	err       error
	data      []byte
	encrypted bool
	marks     tfplan.Marks
	// providerOf has the provider of each of its objects, by address.
	providerOf map[string]release.Provider
	// providers holds a release of each provider that only the state needs, such as for a resource since removed.
	providers map[release.Provider]release.Version
}

func (s *Sandbox) loadState(releases release.Set) error {
	e := &s.state
	e.once.Do(func() {
		if e.data = s.cfg.State.Data; s.cfg.State.Pull {
			if e.data, e.err = s.pullState(s.lifetime, releases.Core); e.err != nil {
				return
			}
		}
		var state tfstate.State
		if state, e.err = tfstate.Parse(e.data, "the state"); e.err != nil {
			return
		}
		e.encrypted, e.providerOf = state.Encrypted, map[string]release.Provider{}
		for _, i := range state.Instances {
			e.providerOf[i.Address] = i.Provider
		}
		e.marks.AddState(state)
		s.secrets.Add(e.marks.Secrets...)
		e.providers, e.err = s.providersOnlyIn(state, releases)
	})
	return e.err
}

// stateData returns the existing state, or nil if there is none.
func (s *Sandbox) stateData(releases release.Set) ([]byte, error) {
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
		for _, r := range listing.Releases {
			if r.Unavailable == "" && !r.Version.Prerelease() {
				extra[p] = r.Version
			}
		}
	}
	return extra, nil
}

// pullState runs state pull in a copy that has nothing but the backend's settings. It takes no lock and writes nothing.
func (s *Sandbox) pullState(ctx context.Context, core release.Version) ([]byte, error) {
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer t.discard()
	if err := s.files.Clone(t.copyDir()); err != nil {
		return nil, err
	}
	config, err := module.Load(t.workDir(), s.cfg.Scenario.Core)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(config.Rewrite(t.copyDir(), module.AllButBackend|module.Constraints), t.connect(ctx, false), t.useCore(ctx, core)); err != nil {
		return nil, err
	}
	failed := func(result tfcli.Result) error {
		command := s.cfg.Scenario.Core.Command()
		return fmt.Errorf("the state cannot be read from the module's backend. Run `%s init` there first, or pass it yourself: "+
			"`%[1]s state pull | tfbisect ... --state -`\n%s", command, describe(result))
	}
	// What the user's own init recorded also has the settings that it was given with -backend-config.
	const record = "terraform.tfstate"
	recorded, err := os.ReadFile(filepath.Join(s.files.Original(cmp.Or(environ.Get(s.cfg.Sources.Env, "TF_DATA_DIR"), ".terraform")), record))
	if backend := config.Root().Backend; backend != nil && backend.Type == "cloud" {
		err = errors.Join(err, t.selectWorkspace())
	}
	if err == nil && s.cfg.Packed == nil {
		if err := t.write(filepath.Join(".terraform", record), recorded); err != nil {
			return nil, err
		}
	} else {
		// This fails once it comes to the state's providers, which are not needed. The backend is set up by then.
		result, err := t.session.Init(ctx, t.temp, false)
		if _, missing := os.Stat(filepath.Join(t.workDir(), ".terraform", record)); err != nil || missing != nil {
			return nil, cmp.Or(err, failed(result))
		}
	}
	// Some backends create a workspace as soon as it is read.
	if s.cfg.Workspace != "default" {
		names, result, err := t.session.Workspaces(ctx)
		switch {
		case err != nil || result.Failed:
			return nil, cmp.Or(err, failed(result))
		case !slices.Contains(names, s.cfg.Workspace):
			return nil, fmt.Errorf("the backend has no workspace %q: pass --workspace with one of %q", s.cfg.Workspace, names)
		}
	}
	if err := t.selectWorkspace(); err != nil {
		return nil, err
	}
	data, result, err := t.session.PullState(ctx)
	switch {
	case err != nil || result.Failed:
		return nil, cmp.Or(err, failed(result))
	case len(data) == 0:
		return nil, fmt.Errorf("the backend holds no state for workspace %q: pass --workspace NAME, or --plan-only to plan from empty state", s.cfg.Workspace)
	}
	if state, err := tfstate.Parse(data, "the state"); err == nil && state.Empty() {
		// A backend that has no workspaces fails to list them.
		if names, _, _ := t.session.Workspaces(ctx); len(names) > 1 {
			return nil, root.EmptyWorkspace(s.cfg.Workspace, slices.DeleteFunc(names, func(name string) bool { return name == s.cfg.Workspace }))
		}
	}
	return data, nil
}

// describe says why a command failed.
func describe(result tfcli.Result) string {
	if f, ok := (finding.Observation{Findings: result.Findings}).Blocker(); ok {
		return "  " + f.Text()
	}
	if result.TimedOut {
		return "  it timed out"
	}
	return "  it failed without saying why"
}
