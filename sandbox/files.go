package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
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
// for_each, and whether it is StateOnly, with no provisioner and no object outside the state. Foreign says why applying it
// may meet an object that no trial has made.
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
		Host: snapshot.Host{Get: s.get, State: s.stateData, Pull: s.pullSafely, Redact: s.Redact, Safe: s.safe}, Option: s.cfg.option,
	}
	s.files.RecallUnit()
	s.holder = snapshot.Hold(s.files)
}

func (s *Sandbox) takeSnapshot() error {
	if s.cfg.Packed != nil {
		return s.files.Unpack(s.cfg.Packed)
	}
	return s.files.Take(s.registry.CacheDir(), absolute(s.cfg.Sources.Mirror), absolute(s.cfg.Sources.CoreDir))
}

const modulesDir = ".terraform/modules"

// get lends a snapshot a scratch folder, and a core to fetch modules there.
func (s *Sandbox) get(ctx context.Context, core release.Version, prepare func(copyDir string, get snapshot.Getter) error) error {
	t, err := s.newTrial()
	if err != nil {
		return err
	}
	defer t.discard()
	if err := t.useCore(ctx, core); err != nil {
		return err
	}
	if !t.session.Core.SharesModules() {
		return prepare(t.copyDir(), nil)
	}
	return prepare(t.copyDir(), func() (string, error) {
		if err := os.WriteFile(t.cliConfig(), []byte(s.registry.ModuleConfig()+s.registry.AliasConfig(ctx)), 0o600); err != nil {
			return "", err
		}
		result, err := t.session.Get(ctx)
		if result.Failed {
			return describe(result), err
		}
		return "", err
	})
}

// admit readies a request for the files that its steps run in, which may be another commit's or hold another version
// of a module. It adds the providers that only those files need, and refuses what goes beyond the snapshot's bounds.
func (s *Sandbox) admit(ctx context.Context, r Request) (Request, error) {
	for i, step := range r.Steps {
		w := s.writer(r, i)
		v, err := s.files.Variant(s.lifetime, w.Layers, w.Releases)
		if err == nil {
			err = s.files.Admit(v, w.Releases, step)
		}
		if err == nil && v.Moved {
			r.Releases, err = s.withMissingProviders(ctx, r.Releases, v)
		}
		if untestable, ok := errors.AsType[snapshot.Untestable](err); ok {
			inner, _ := errors.AsType[obstacle](err)
			return r, obstacle{reason: untestable.Error(), passing: inner.passing || tfcli.Environmental(untestable.Error())}
		}
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

// withMissingProviders gives each provider that a variant needs and the releases lack its locked release, or else the
// newest that the variant allows.
func (s *Sandbox) withMissingProviders(ctx context.Context, releases release.Set, v *snapshot.Variant) (release.Set, error) {
	needs, err := v.Tree.Providers()
	if err != nil {
		return releases, obstacle{reason: err.Error()}
	}
	for p, need := range needs {
		version := releases.Providers[p]
		for _, lock := range append([]module.Lock{s.cfg.Locked}, s.files.Bounds().Locks...) {
			version = cmp.Or(version, lock.Of(p))
		}
		if version == "" {
			if version, err = s.newestRelease(ctx, p, need.Constraint); err != nil {
				return releases, obstacle{reason: err.Error(), passing: tfcli.Environmental(err.Error())}
			}
		}
		releases = releases.With(version, p)
	}
	return releases, nil
}

func (s *Sandbox) newestRelease(ctx context.Context, p release.Provider, allowed release.Constraint) (release.Version, error) {
	listing, err := s.registry.ProviderReleases(ctx, p)
	for _, r := range slices.Backward(listing.Releases) {
		if r.Unavailable == "" && !r.Version.Prerelease() && allowed.Allows(r.Version) {
			return r.Version, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("no release of %s that can run here fits %q", p, allowed))
}
