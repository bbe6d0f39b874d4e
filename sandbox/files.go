package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/snapshot"
	"github.com/tfbisect/tfbisect/internal/tree"
	"github.com/tfbisect/tfbisect/release"
)

// Inventory is what the module holds, with every overlay and step of the scenario.
type Inventory struct {
	Providers map[release.Provider]Requirement `json:"providers"`
	Resources []Resource                       `json:"resources,omitempty"`
	// Sensitive names the variables that are declared so.
	Sensitive []string `json:"sensitive,omitempty"`
	// Hazards say what trials can touch that the sandbox does not protect.
	Hazards []string `json:"hazards,omitempty"`
	// PlanWrites is set when even a plan may write a file outside the copy.
	PlanWrites bool `json:"plan_writes,omitempty"`
	// PlanRuns is set when even a plan may run a program that the module names.
	PlanRuns bool `json:"plan_runs,omitempty"`
}

// Requirement is what the module asks of one provider: its Constraint, and its LocalName in required_providers.
type Requirement snapshot.Requirement

// Resource is a resource block that an apply creates objects for: its Address, whether it is Repeated by count or
// for_each, and whether it is StateOnly, with no provisioner and no object outside the state.
type Resource snapshot.Resource

// Inspect reads the module, with the given core to fetch its remote modules, and checks that its variables have values.
func (s *Sandbox) Inspect(ctx context.Context, core release.Version) (Inventory, error) {
	found, err := s.files.Inspect(ctx, core)
	inventory := Inventory{
		Providers: map[release.Provider]Requirement{}, Sensitive: found.Sensitive, Hazards: found.Hazards, PlanWrites: found.PlanWrites, PlanRuns: found.PlanRuns,
	}
	for p, requirement := range found.Providers {
		inventory.Providers[p] = Requirement(requirement)
	}
	for _, resource := range found.Resources {
		inventory.Resources = append(inventory.Resources, Resource(resource))
	}
	return inventory, err
}

// holder is embedded under an unexported name, so that only this module's packages reach the snapshot.
type holder = snapshot.Holder

// holdFiles gives the sandbox the snapshot that lies, or will lie, in its run's folder.
func (s *Sandbox) holdFiles() {
	s.files = &snapshot.Snapshot{
		Dir: s.cfg.Dir, RunDir: s.run.Dir, Scenario: s.cfg.Scenario, Workspace: s.cfg.Workspace, Env: s.cfg.Sources.Env, TrialEnv: s.env, Secrets: &s.secrets,
		Host: snapshot.Host{FetchModules: s.fetchModules, State: s.stateData, Redact: s.Redact, Safe: s.safe},
	}
	s.holder = snapshot.Hold(s.files)
}

func (s *Sandbox) takeSnapshot() error {
	if s.cfg.Packed != nil {
		return s.files.Unpack(s.cfg.Packed)
	}
	return s.files.Take(s.registry.CacheDir(), absolute(s.cfg.Sources.Mirror), absolute(s.cfg.Sources.CoreDir))
}

const modulesDir = ".terraform/modules"

// fetchModules has the core fetch what the run does not have yet. It works in a scratch copy, since the core
// may link to folders of the user's, and the variant must get copies of those.
func (s *Sandbox) fetchModules(ctx context.Context, v *snapshot.Variant, core release.Version) (*module.Tree, error) {
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer t.discard()
	store, installed := s.files.ModuleStore(), filepath.Join(s.root, modulesDir)
	if err := errors.Join(os.MkdirAll(store, 0o700), tree.Clone(v.Dir, t.copyDir()), tree.Copy(store, t.copyDir(), installed)); err != nil {
		return nil, err
	}
	scratch, err := module.Load(t.workDir(), s.cfg.Scenario.Core)
	if err != nil {
		return nil, err
	}
	if err := scratch.Rewrite(t.copyDir(), module.Constraints|module.Backends); err != nil {
		return nil, err
	}
	if err := t.useCore(ctx, core); err != nil {
		return nil, err
	}
	if !t.session.Core.SharesModules() {
		return v.Tree, nil
	}
	result, err := t.session.Get(ctx)
	if err != nil {
		return nil, err
	}
	// The core also checks the configuration. Only a module that is missing afterwards is our concern.
	if fetched, err := module.LoadInstalled(t.workDir(), s.cfg.Scenario.Core); result.Failed && (err != nil || fetched.Incomplete) {
		return nil, fmt.Errorf("the module's remote modules cannot be fetched; check that `%s get` works in its folder "+
			"without asking for a password or passphrase:\n%s",
			s.cfg.Scenario.Core.Command(), describe(result))
	}
	if err := errors.Join(tree.Copy(filepath.Join(t.copyDir(), installed), store, "."), tree.Copy(store, v.Dir, installed)); err != nil {
		return nil, err
	}
	return module.LoadInstalled(filepath.Join(v.Dir, s.root), s.cfg.Scenario.Core)
}
