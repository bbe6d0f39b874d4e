package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// Files is the snapshot that trials start from.
func (s *Sandbox) Files() *snapshot.Snapshot { return s.files }

// holdFiles gives the sandbox the snapshot that lies, or will lie, in its run's folder.
func (s *Sandbox) holdFiles() {
	s.files = &snapshot.Snapshot{
		Dir: s.cfg.Dir, RunDir: s.run.Dir, Scenario: s.cfg.Scenario, Workspace: s.cfg.Workspace, Env: s.cfg.Sources.Env, TrialEnv: s.env, Secrets: &s.secrets,
		Host: snapshot.Host{Get: s.get, Redact: s.Redact, Safe: s.safe}, Unit: s.cfg.Unit,
	}
	s.files.RecallRoot()
}

func (s *Sandbox) takeSnapshot() error {
	if s.cfg.Files != nil {
		return s.files.TakeFrom(s.cfg.Files)
	}
	return s.files.Take(append([]string{s.registry.CacheDir(), absolute(s.cfg.Sources.Mirror), absolute(s.cfg.Sources.CoreDir)}, s.cfg.Except...)...)
}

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
		fetched, result, err := t.session.Get(ctx)
		if err != nil || !result.Failed {
			return "", err
		}
		// A newer core lists no module if one asks for another core, which is for a trial to find.
		if f, _ := (finding.Observation{Findings: result.Findings}).Blocker(); f.Class == finding.Unsupported {
			err = t.listModules(fetched)
		}
		return "  " + whyNot(result), err
	})
}

func (t *workdir) listModules(fetched []module.Fetched) error {
	manifest, err := module.ManifestWith(t.workDir(), t.s.cfg.Scenario.Core, fetched)
	if err != nil {
		return err
	}
	return t.write(module.ManifestPath, manifest)
}

// variant has the files that a step runs in. Plain is nil unless it is a plain trial's.
func (s *Sandbox) variant(w ledger.Writer, plain *trial.Plain) (*snapshot.Variant, error) {
	if plain != nil {
		return s.files.Plain(s.lifetime, *plain, w.Releases.Core)
	}
	return s.files.Variant(s.lifetime, w.Layers, w.Releases)
}

// admit readies a request for the files that its steps run in, which may be another commit's or hold another version
// of a module. It adds the providers that only those files need, and refuses what goes beyond the snapshot's bounds.
// It also lists the constraints that the releases do not meet.
func (s *Sandbox) admit(ctx context.Context, r trial.Request) (_ trial.Request, unmet []finding.Unmet, _ error) {
	for i, step := range r.Steps {
		w := s.writer(r, i)
		v, err := s.variant(w, r.Plain)
		if err == nil {
			unmet = append(unmet, slices.DeleteFunc(s.files.Unmet(v, w.Releases), func(u finding.Unmet) bool { return slices.Contains(unmet, u) })...)
			err = s.files.Admit(v, w.Releases, step)
		}
		if err == nil && r.Plain != nil {
			r.Releases, err = s.offer(ctx, r.Releases, v)
		} else if err == nil && v.Moved {
			r.Releases, err = s.withMissingProviders(ctx, r.Releases, v)
		}
		if untestable, ok := errors.AsType[snapshot.Untestable](err); ok {
			inner, _ := errors.AsType[obstacle](err)
			detail := disk.Blame(untestable.Cause, s.registry.CacheDir()).Error()
			return r, unmet, obstacle{reason: untestable.Reason, detail: detail, transient: inner.transient || tfcli.Environmental(untestable.Cause.Error())}
		}
		if err != nil {
			return r, unmet, err
		}
	}
	return r, unmet, nil
}

// withMissingProviders gives each provider that a variant needs and the releases lack its locked release, or else the
// newest that the variant allows.
func (s *Sandbox) withMissingProviders(ctx context.Context, releases release.Set, v *snapshot.Variant) (release.Set, error) {
	needs, err := v.Tree.Providers()
	if err != nil {
		return releases, obstacle{detail: err.Error()}
	}
	for p, need := range needs {
		version := releases.Providers[p]
		for _, lock := range append([]module.Lock{s.cfg.Locked}, s.files.Bounds().Locks...) {
			version = cmp.Or(version, lock.Of(p))
		}
		if version == "" {
			listing, err := s.registry.ProviderReleases(ctx, p)
			version = trial.NewestAllowed(stable(listing), need.Constraint)
			if version == "" {
				err = cmp.Or(err, fmt.Errorf("no release of %s that can run here fits %q", p, need.Constraint))
				return releases, obstacle{detail: err.Error(), transient: tfcli.Environmental(err.Error())}
			}
		}
		releases = releases.With(version, p)
	}
	return releases, nil
}

// stable lists the releases that can run here and are no prereleases, the oldest first.
func stable(listing registry.Listing) (all []release.Version) {
	for _, r := range listing.Releases {
		if r.Unavailable == "" && !r.Version.Prerelease() {
			all = append(all, r.Version)
		}
	}
	return all
}
