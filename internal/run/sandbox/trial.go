package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// workdir is one trial's private folder, and the commands run in it.
type workdir struct {
	s         *Sandbox
	dir, temp string
	mark      procs.Mark
	// entry is its history. It is on disk, and onRecord set, from the first apply.
	entry    ledger.Entry
	onRecord bool
	// borrowed is set when the state is a copy of the user's or a baseline's, and so not the trial's to change.
	borrowed bool
	// foundGone is set when a destroy found nothing of what the state held.
	foundGone bool

	// hiddenByEncryption is set when an encrypted state may hold objects that count as unaccounted for.
	hiddenByEncryption bool
	// forget is set when the user has dealt with the objects that cannot be imported or found.
	forget bool

	// wantsValues is the request's Values.
	wantsValues bool
	// plain is set for a plain trial.
	plain   *trial.Plain
	variant *snapshot.Variant
	// config is the variant's tree, or for a trial that was read from the ledger that of its own files.
	config *module.Tree
	// loaded names the releases and files that the folder is ready to run with.
	loaded       string
	session      *tfcli.Session
	placeholders map[string]string
	varFile      string

	// debug is nil unless its steps write a debug log.
	debug *debugLog
	log   tfcli.Capped
	marks tfplan.Marks
	// planned are the outputs as the last step would leave them, if it was a plan, and unknown those that it cannot tell.
	planned map[string]tfstate.Output
	unknown []string
	// missed says which of the existing state's objects a plan did not find, if that is more than drift.
	missed string
}

func (s *Sandbox) trialAt(dir string) (*workdir, error) {
	name := filepath.Base(dir)
	t := &workdir{s: s, dir: dir, temp: filepath.Join(s.temp, name), mark: procs.Mark{Run: s.run.ID, Owner: name}}
	t.entry.TrialID = name
	return t, errors.Join(os.MkdirAll(t.copyDir(), 0o700), os.MkdirAll(t.temp, 0o700))
}

func (s *Sandbox) newTrial() (*workdir, error) { return s.trialAt(s.run.TrialDir(ledger.NewID())) }

func (t *workdir) copyDir() string   { return filepath.Join(t.dir, "fs") }
func (t *workdir) workDir() string   { return filepath.Join(t.copyDir(), t.s.files.Root()) }
func (t *workdir) pluginDir() string { return filepath.Join(t.dir, "plugins") }
func (t *workdir) planFile() string  { return filepath.Join(t.temp, "plan") }
func (t *workdir) cliConfig() string { return filepath.Join(t.temp, "cli.tfrc") }

// stateName is where the core keeps a workspace's state when there is no backend.
func stateName(workspace string) string {
	if workspace == "default" {
		return "terraform.tfstate"
	}
	return filepath.Join("terraform.tfstate.d", workspace, "terraform.tfstate")
}

func (t *workdir) statePath() string { return filepath.Join(t.workDir(), stateName(t.s.cfg.Workspace)) }

// write puts a file into the trial's module.
func (t *workdir) write(name string, content []byte) error {
	return tree.WriteFile(t.copyDir(), filepath.Join(t.s.files.Root(), name), content)
}

// tempFile writes a file that is deleted even when the trial has to stay on record, and returns its path.
func (t *workdir) tempFile(name string, content []byte) (string, error) {
	path := filepath.Join(t.temp, name)
	return path, os.WriteFile(path, content, 0o600)
}

func (t *workdir) selectWorkspace() error {
	if t.s.cfg.Workspace == "default" {
		return nil
	}
	return t.write(filepath.Join(".terraform", "environment"), []byte(t.s.cfg.Workspace))
}

// connect learns the addresses of the services.
func (t *workdir) connect(ctx context.Context, revive bool) (err error) {
	if t.placeholders, err = t.s.serve(ctx, revive); err != nil {
		return err
	}
	t.placeholders[scenario.TrialID] = t.entry.TrialID
	return nil
}

// obstacle is what keeps one trial from running, but not the next.
type obstacle struct {
	// reason is in tfbisect's own words. Detail follows it, and may quote a message. Either may be empty.
	reason, detail string
	// transient is set when another attempt may well succeed.
	transient bool
	// planned is set when the step got as far as a whole plan.
	planned bool
}

func (o obstacle) Error() string {
	if o.reason == "" || o.detail == "" {
		return o.reason + o.detail
	}
	return o.reason + ": " + o.detail
}

func installFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return obstacle{detail: err.Error(), transient: !errors.Is(err, registry.ErrUnavailable)}
}

func (t *workdir) useCore(ctx context.Context, v release.Version) error {
	if t.session == nil || t.session.Core.Version != v {
		path, err := t.s.registry.InstallCore(ctx, v)
		if err != nil {
			return installFailure(ctx, err)
		}
		// The file holds tokens, so it lies where it is deleted even when the trial has to stay on record.
		if err := os.WriteFile(t.cliConfig(), []byte(t.s.registry.ModuleConfig()), 0o600); err != nil {
			return err
		}
		t.session = &tfcli.Session{
			Core: tfcli.Core{Name: t.s.cfg.Scenario.Core, Version: v, Path: path}, Dir: t.workDir(),
			Mark: t.mark, Timeout: t.s.cfg.Timeout, Abort: t.s.cfg.Abort, Log: &t.log,
		}
	}
	t.session.Env, t.session.DebugLog = t.env(), t.logPath()
	// The plugin SDK otherwise writes thousands of lines in each command, which the core parses only to drop them.
	if t.debug == nil {
		t.session.Env["TF_LOG_SDK"] = "off"
	}
	return nil
}

// Prefetch installs releases ahead of the trial that will need them. That trial reports any failure.
func (s *Sandbox) Prefetch(ctx context.Context, releases release.Set) {
	_, _ = s.registry.InstallCore(ctx, releases.Core)
	_, _ = s.plugins(ctx, releases)
}

func (s *Sandbox) plugins(ctx context.Context, releases release.Set) ([]tfcli.Plugin, error) {
	var plugins []tfcli.Plugin
	for _, p := range releases.Sorted() {
		plugins = append(plugins, tfcli.Plugin{Provider: p, Version: releases.Providers[p]})
	}
	var group errgroup.Group
	for i, p := range plugins {
		group.Go(func() (err error) {
			plugins[i].Dir = s.buildDir(p.Provider, p.Version)
			if _, err = os.Stat(plugins[i].Dir); err != nil {
				plugins[i].Dir, err = s.registry.InstallProvider(ctx, p.Provider, p.Version)
			}
			return installFailure(ctx, err)
		})
	}
	return plugins, group.Wait()
}

// buildDir is where the run keeps a local build.
func (s *Sandbox) buildDir(p release.Provider, v release.Version) string {
	return filepath.Join(s.files.BuildsDir(), p.Host(), p.Namespace(), p.Type(), string(v))
}

// UseBuild makes an executable stand for one release of a provider. It is copied, so that rebuilding it changes
// neither the search nor a later clean-up.
func (s *Sandbox) UseBuild(p release.Provider, v release.Version, executable string) error {
	return tree.CopyFile(executable, s.buildDir(p, v), tfcli.ExecutableName(p, v))
}

// prepare makes the folder ready to run a command as w says. A failed result is the failure of init.
func (t *workdir) prepare(ctx context.Context, w ledger.Writer, needInputs bool) (tfcli.Result, error) {
	v, err := t.s.variant(w, t.plain)
	if err != nil {
		return tfcli.Result{}, err
	}
	if err := t.switchTo(v); err != nil {
		return tfcli.Result{}, err
	}
	if err := t.writeVariables(w.Variables, needInputs); err != nil {
		return tfcli.Result{}, err
	}
	releases := w.Releases.With("")
	if t.plain == nil {
		maps.Copy(releases.Providers, t.s.state.providers)
	}
	var plugins []tfcli.Plugin
	var pluginErr error
	var downloads sync.WaitGroup
	downloads.Go(func() { plugins, pluginErr = t.s.plugins(ctx, releases) })
	err = t.useCore(ctx, releases.Core)
	downloads.Wait()
	if err != nil || pluginErr != nil {
		return tfcli.Result{}, cmp.Or(err, pluginErr)
	}
	want := releases.String() + " " + v.Key
	if t.loaded == want {
		return tfcli.Result{}, nil
	}
	fmt.Fprintf(&t.log, "# %s\n", strings.Replace(releases.String(), "core", string(t.s.cfg.Scenario.Core), 1))
	t.loaded = ""
	result, err := t.init(ctx, plugins)
	if err == nil && !result.Failed {
		t.loaded = want
	}
	return result, err
}

func (t *workdir) switchTo(v *snapshot.Variant) error {
	t.variant, t.config = v, v.Tree
	if t.entry.Variant == v.Key {
		return nil
	}
	fresh := t.entry.Variant == ""
	if err := tree.Switch(t.s.files.VariantDir(t.entry.Variant), v.Dir, t.copyDir()); err != nil {
		return err
	}
	t.entry.Variant = v.Key
	if err := t.s.files.LeadGenerated(v, t.copyDir()); err != nil {
		return err
	}
	// Terraform 0.11 replaces the installed modules with its own.
	if t.session != nil && !t.session.Core.SharesModules() && len(v.Tree.Nodes) > 1 {
		if err := tree.Copy(filepath.Join(v.Dir, t.s.files.InstalledDir()), t.copyDir(), t.s.files.InstalledDir()); err != nil {
			return err
		}
	}
	if t.s.hasPlainState() {
		if err := t.rewrite(module.Encryption); err != nil {
			return err
		}
	}
	if t.onRecord {
		return t.entry.Save(t.dir)
	}
	if !fresh || t.s.cfg.Workspace == "default" && !t.s.cfg.State.exists() {
		return nil
	}
	state := t.s.files.LeadState(t.s.state.data, t.copyDir())
	// The core takes a workspace to exist when its folder does.
	if err := errors.Join(t.selectWorkspace(), t.write(stateName(t.s.cfg.Workspace), state)); err != nil || t.s.cfg.State.exists() {
		return err
	}
	return os.Remove(t.statePath())
}

// rewrite takes something more out of the trial's own files.
func (t *workdir) rewrite(remove module.Removal) error {
	config, err := module.LoadInstalled(t.workDir(), t.s.cfg.Scenario.Core)
	if err != nil {
		return err
	}
	return config.Rewrite(t.copyDir(), remove)
}

func (t *workdir) writeVariables(own map[string]scenario.Value, needed bool) error {
	inputs := t.s.files.Inputs
	if needed {
		inputs = t.s.files.CheckedInputs
	}
	given, err := inputs(t.variant, own, t.placeholders)
	// Any other module is spared the file, which its fileset() or its archives would see.
	if err == nil && (t.variant.Tree.EvaluatesEarly() || t.s.env[encryption] != "") {
		err = t.s.files.GiveEarly(t.copyDir(), given)
	}
	t.varFile = ""
	if err != nil || len(given) == 0 {
		return err
	}
	text, err := given.JSON()
	if err != nil {
		return err
	}
	t.varFile, err = t.tempFile("variables.tfvars.json", []byte(t.s.files.Lead(string(text), t.copyDir())))
	return err
}

// discard deletes a trial that has nothing left to destroy.
func (t *workdir) discard() {
	_ = tree.Delete(t.temp)
	_ = tree.Delete(t.dir)
}
