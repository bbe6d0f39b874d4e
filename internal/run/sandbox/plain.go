package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// offer is what a plain trial's init is given to install: of each provider the release that it would choose among all
// of them, which saves downloading the others. Where none fits it gets any, and so says itself what is wrong.
func (s *Sandbox) offer(ctx context.Context, selection release.Set, v *snapshot.Variant) (release.Set, error) {
	needs, err := v.Installs.Providers()
	if err != nil {
		return selection, obstacle{detail: err.Error()}
	}
	// What is wrong with the lock file is for init to say.
	lock, _ := module.ReadLock(v.Tree.Root().Dir)
	offered := release.Set{Core: selection.Core}
	choose := func(p release.Provider) error {
		version := lock.Of(p)
		if version == "" {
			listing, err := s.registry.ProviderReleases(ctx, p)
			if err != nil {
				return obstacle{detail: err.Error(), transient: tfcli.Environmental(err.Error())}
			}
			version = cmp.Or(trial.NewestAllowed(stable(listing), needs[p].Constraint), selection.Providers[p], trial.NewestAllowed(stable(listing), ""))
		}
		offered = offered.With(version, p)
		return nil
	}
	for p := range needs {
		if err := choose(p); err != nil {
			return selection, err
		}
	}
	for _, p := range s.state.providerOf {
		if p == "" || p == module.Builtin || module.Lock(offered.Providers).Of(p) != "" {
			continue
		}
		if err := choose(p); err != nil {
			return selection, err
		}
	}
	return offered, nil
}

// initPlainly runs the init of a plain trial.
func (t *workdir) initPlainly(ctx context.Context, plugins []tfcli.Plugin) (tfcli.Result, error) {
	for _, p := range plugins {
		if err := t.checkArchiveHashes(ctx, p); err != nil {
			return tfcli.Result{}, err
		}
	}
	result, err := t.session.InitAsItIs(ctx, plugins, t.pluginDir())
	if _, refused := (finding.Observation{Findings: result.Findings}).WithClass(finding.CannotLoad); err != nil || !refused {
		return result, err
	}
	for _, p := range plugins {
		if err := t.completeHashes(ctx, p); err != nil {
			return result, err
		}
	}
	return t.session.InitAsItIs(ctx, plugins, t.pluginDir())
}

// checkArchiveHashes refuses a release as the user's init would, if the lock file has only hashes of archives and none
// is the release's. Given unpacked files, as in a trial, init passes over such hashes.
func (t *workdir) checkArchiveHashes(ctx context.Context, p tfcli.Plugin) error {
	src, _ := os.ReadFile(filepath.Join(t.workDir(), module.LockFile))
	locked := module.LockedHashes(src, p.Provider, p.Version)
	isOfFiles := func(hash string) bool { return !strings.HasPrefix(hash, "zh:") }
	if len(locked) == 0 || slices.ContainsFunc(locked, isOfFiles) {
		return nil
	}
	hashes, err := t.s.registry.ProviderHashes(ctx, p.Provider, p.Version)
	if err != nil {
		return installFailure(ctx, err)
	}
	published := slices.DeleteFunc(hashes, isOfFiles)
	if len(published) == 0 || slices.ContainsFunc(locked, func(hash string) bool { return slices.Contains(published, hash) }) {
		return nil
	}
	return obstacle{detail: fmt.Sprintf("%s %s matches none of the checksums in the lock file, so init refuses it", p.Provider, p.Version)}
}

// completeHashes adds to the lock file all of a release's hashes, if it has any of them. The user's init accepts a
// download by its archive's hash, which cannot be checked against the unpacked files that a trial is given.
func (t *workdir) completeHashes(ctx context.Context, p tfcli.Plugin) error {
	path := filepath.Join(t.workDir(), module.LockFile)
	src, _ := os.ReadFile(path)
	locked := module.LockedHashes(src, p.Provider, p.Version)
	if len(locked) == 0 {
		return nil
	}
	hashes, err := t.s.registry.ProviderHashes(ctx, p.Provider, p.Version)
	if err != nil {
		return installFailure(ctx, err)
	}
	if !slices.ContainsFunc(locked, func(hash string) bool { return slices.Contains(hashes, hash) }) {
		return nil
	}
	block, err := module.Relock(path, src, module.LockEntry{Provider: p.Provider, Version: p.Version, Hashes: hashes})
	if err != nil {
		return err
	}
	return t.write(module.LockFile, []byte(module.Spliced(string(src), []module.Splice{block})))
}

// installed is what a plain trial's init has installed.
func (t *workdir) installed(offered release.Set) release.Set {
	offered.Modules = map[string]release.Version{}
	for _, c := range t.variant.Tree.Calls() {
		if c.Version != "" {
			offered.Modules[c.Address] = c.Version
		}
	}
	return offered
}
