package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/sys/backoff"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

const (
	// maxOtherReleases is how many releases that no step used are tried for a destroy.
	maxOtherReleases = 8
	// destroyRetries is how often a destroy is repeated after transient trouble.
	destroyRetries = 2
)

// destroyAll destroys what the state holds, and then what any step forgot. An object that was forgotten may be
// what keeps the others from going, so after a failure it goes round once more.
func (t *workdir) destroyAll(ctx context.Context) (err error) {
	if err := t.accountAfterKill(); err != nil {
		return err
	}
	if _, err := t.stateFile().Restore(); err != nil {
		return err
	}
	t.importUnsaved(ctx)
	err = t.destroyState(ctx, t.entry.Writers, t.entry.Imported)
	// An unsaved object cannot be imported while the one that it replaces has its address.
	if err == nil && t.importUnsaved(ctx) {
		err = t.destroyState(ctx, t.entry.Writers, t.entry.Imported)
	}
	lost := t.unsavedError()
	if len(t.entry.Checkpoints) == 0 {
		return errors.Join(err, lost)
	}
	if err != nil {
		// The present state waits its turn like the others.
		if err := t.checkpoint(); err != nil {
			return err
		}
		t.entry.Checkpoints = slices.Concat(t.entry.Checkpoints[len(t.entry.Checkpoints)-1:], t.entry.Checkpoints[:len(t.entry.Checkpoints)-1])
	}
	for len(t.entry.Checkpoints) > 0 {
		last := len(t.entry.Checkpoints) - 1
		c := t.entry.Checkpoints[last]
		state, err := os.ReadFile(filepath.Join(t.dir, c.File))
		if err != nil {
			return err
		}
		// Whichever state a kill leaves in place, nothing that either imported is destroyed.
		t.entry.Imported = slices.Concat(t.entry.Imported, c.Imported)
		if err := errors.Join(t.entry.Save(t.dir), atomicfile.Write(t.statePath(), state, 0o600)); err != nil {
			return err
		}
		if err := t.destroyState(ctx, t.entry.Writers[:c.Writers], c.Imported); err != nil {
			return err
		}
		t.entry.Checkpoints = t.entry.Checkpoints[:last]
	}
	return lost
}

// importUnsaved imports the objects that a killed core had created but not yet saved, and reports whether it got any.
func (t *workdir) importUnsaved(ctx context.Context) bool {
	before := len(t.entry.Unsaved)
	state, _ := tfstate.Read(t.statePath())
	for _, object := range slices.Clone(t.entry.Unsaved) {
		if slices.Contains(state.Managed(), object.Address) && !slices.ContainsFunc(state.Instances, func(i tfstate.Instance) bool { return i.Address == object.Address && i.ID() == object.ID }) {
			continue
		}
		result, err := t.prepareToDestroy(ctx, t.entry.Writers[len(t.entry.Writers)-1])
		if err == nil && !result.Failed {
			result, err = t.session.Import(ctx, object.Address, object.ID, t.varFile)
		}
		if err == nil && (!result.Failed || needsNoImport.MatchString(whyNot(result))) && t.stateFile().KeepCopy() == nil {
			t.entry.Unsaved = slices.DeleteFunc(t.entry.Unsaved, func(o ledger.Object) bool { return o == object })
			// If this is not saved, the next clean-up finds that the object needs no import.
			_ = t.entry.Save(t.dir)
		}
	}
	return len(t.entry.Unsaved) < before
}

// needsNoImport matches the errors for an object that has been deleted by hand, or that the state has after all.
var needsNoImport = regexp.MustCompile(`non-existent remote object|already managed by`)

// unsavedError names the objects that exist and could not be imported, unless the user has dealt with them.
func (t *workdir) unsavedError() error {
	var lost []string
	for _, o := range t.entry.Unsaved {
		lost = append(lost, fmt.Sprintf("%s (id %s)", o.Address, o.ID))
	}
	if len(lost) == 0 {
		return nil
	}
	if t.forget {
		for _, o := range t.entry.Unsaved {
			t.entry.Abandoned = append(t.entry.Abandoned, ledger.Object{Address: o.Address, ID: o.ID, Why: "an import that failed"})
		}
		t.entry.Unsaved = nil
		return nil
	}
	return fmt.Errorf("the core did not save %s, and importing that fails: try `tfbisect cleanup`, or delete it by hand and run `tfbisect cleanup --forget`", strings.Join(lost, ", "))
}

func (t *workdir) prepareToDestroy(ctx context.Context, w ledger.Writer) (tfcli.Result, error) {
	if err := t.connect(ctx, true); err != nil {
		return tfcli.Result{}, err
	}
	result, err := t.prepare(ctx, w, false)
	if err != nil || result.Failed {
		return result, err
	}
	return result, t.rewrite(module.Protections)
}

// remaining lists what the state holds that is ours and more than an entry in it.
func (t *workdir) remaining(imported []string) (addresses []string, err error) {
	state, err := t.stateFile().Restore()
	if state.Encrypted {
		return []string{unknownObjects}, nil
	}
	for _, i := range state.Instances {
		acting := slices.Contains(t.entry.Acting, address.Block(i.Address))
		if !i.Data && !slices.Contains(imported, i.Address) && (acting || !module.StateOnly(i.Provider)) {
			addresses = append(addresses, i.Address)
		}
	}
	return addresses, err
}

// destroyState tries the last step that wrote the state, then each earlier one, then other releases: the bug may
// be just that a release cannot destroy.
func (t *workdir) destroyState(ctx context.Context, writers []ledger.Writer, imported []string) error {
	if left, err := t.remaining(imported); err != nil || len(left) == 0 {
		return err
	}
	var first error
	attempt := func(w ledger.Writer, noRefresh bool) (done bool) {
		for retry := 0; !t.s.aborted(); retry++ {
			err := t.destroyOnce(ctx, w, imported, noRefresh)
			if err == nil || errors.Is(err, errMaybeElsewhere) {
				first = err
				return true
			}
			first = cmp.Or(first, err)
			// No other release will do better while the credentials or the network are the trouble.
			if !tfcli.Environmental(err.Error()) || retry == destroyRetries {
				return retry == destroyRetries
			}
			select {
			case <-backoff.Timer(ctx, backoff.After(retry+1)):
			case <-t.s.cfg.Abort:
			}
		}
		first = cmp.Or(first, errors.New("the clean-up was cut short"))
		return true
	}
	tried := map[string]bool{}
	for _, w := range slices.Backward(writers) {
		key := fmt.Sprintf("%s %v %v", w.Releases, w.Layers, w.Variables)
		if !tried[key] && attempt(w, false) {
			return first
		}
		tried[key] = true
	}
	last := writers[len(writers)-1]
	if attempt(last, true) {
		return first
	}
	for _, w := range t.otherReleases(ctx, last) {
		if attempt(w, false) {
			break
		}
	}
	return first
}

// errMaybeElsewhere keeps a state on record whose objects another account would not see.
var errMaybeElsewhere = errors.New("none of these was found, but the credentials are not the run's, and may be for another account: " +
	"run `tfbisect cleanup` with the run's, or with --forget if the account is the same")

func (t *workdir) destroyOnce(ctx context.Context, w ledger.Writer, imported []string, noRefresh bool) error {
	held, _ := t.remaining(imported)
	before, _ := os.ReadFile(t.statePath())
	result, err := t.prepareToDestroy(ctx, w)
	if err == nil && !result.Failed {
		result, err = t.watchedDestroy(ctx, len(held), imported, noRefresh)
	}
	// Only a state that shows all to be gone is proof. Of an encrypted one there is just the core's word.
	left, readErr := t.remaining(imported)
	encrypted := slices.Equal(left, []string{unknownObjects})
	if err == nil && readErr == nil && (len(left) == 0 || encrypted && !result.Failed) {
		foundAny := slices.ContainsFunc(result.Changes, func(f finding.Finding) bool { return encrypted || slices.Contains(held, f.Address) })
		t.foundGone = len(imported) == 0 && result.ChangesKnown && !foundAny
		// A service that was started anew has forgotten its objects, whatever the credentials.
		if t.foundGone && t.s.otherCredentials && !t.forget && slices.ContainsFunc(held, func(a string) bool { return !t.isInService(a) }) {
			return errors.Join(errMaybeElsewhere, atomicfile.Write(t.statePath(), before, 0o600))
		}
		return nil
	}
	// A destroy that got nowhere may yet have upgraded the state beyond what the next release can read.
	if len(before) > 0 && (readErr != nil || slices.Equal(held, left) && !result.Planned) {
		_ = atomicfile.Write(t.statePath(), before, 0o600)
	}
	return cmp.Or(err, errors.New("destroy failed: "+whyNot(result)))
}

// watchedDestroy runs a destroy of total objects, reports its progress, and keeps on record what it only forgets.
func (t *workdir) watchedDestroy(ctx context.Context, total int, imported []string, noRefresh bool) (tfcli.Result, error) {
	state, _, _ := t.stateFile().Read()
	t.noteAbandoned(state)
	// On a full disk the destroy must go on all the same: the state has not changed since these last succeeded.
	_, _ = t.stateFile().KeepCopy(), t.entry.Save(t.dir)
	progress := Destroying{TrialID: t.entry.TrialID, Total: total}
	report := func() {
		if t.s.cfg.OnDestroy != nil {
			t.s.cfg.OnDestroy(progress)
		}
	}
	report()
	t.session.OnProgress = func(p tfcli.Progress) {
		if p.Deleting && p.Stage == tfcli.Completed {
			if state.Encrypted {
				t.wasInState(p.Address)
			}
			progress.Gone++
			progress.Total = max(progress.Total, progress.Gone)
			report()
		}
	}
	result, err := t.destroyOwn(ctx, imported, noRefresh)
	t.session.OnProgress, progress.Done = nil, true
	report()
	t.noteForgotten(result)
	return result, err
}

// destroyOwn forgets what was imported, and destroys the rest.
func (t *workdir) destroyOwn(ctx context.Context, imported []string, noRefresh bool) (tfcli.Result, error) {
	options := tfcli.Options{VarFile: t.varFile, Destroy: true, NoRefresh: noRefresh}
	if len(imported) == 0 {
		return t.session.Apply(ctx, options)
	}
	state, err := tfstate.Read(t.statePath())
	if err != nil {
		return tfcli.Result{}, err
	}
	for _, address := range slices.Compact(slices.Sorted(slices.Values(imported))) {
		if state.Encrypted || slices.Contains(state.Managed(), address) {
			if result, err := t.session.Forget(ctx, address); err != nil || result.Failed && !state.Encrypted {
				return result, err
			}
		}
	}
	planned, err := t.guardImports(ctx, options, imported)
	if err != nil || planned.Failed {
		return planned, err
	}
	t.noteForgotten(planned)
	return t.session.ApplyPlan(ctx, t.planFile())
}

// otherReleases lists w with the subject at other releases: the neighbours, then ever farther ones, then the newest.
func (t *workdir) otherReleases(ctx context.Context, w ledger.Writer) (others []ledger.Writer) {
	axis := trial.Searched(t.entry.Subject, t.entry.Module)
	var listing registry.Listing
	// Another version of a module would be another configuration, which cannot be trusted to destroy this one's objects.
	switch axis.Kind {
	case trial.Core:
		listing, _ = t.s.registry.CoreReleases(ctx)
	case trial.Provider:
		listing, _ = t.s.registry.ProviderReleases(ctx, axis.Lead())
	}
	current := axis.Point(w.Releases)
	all := slices.DeleteFunc(stable(listing), func(v release.Version) bool { return v == current })
	if len(all) == 0 {
		return nil
	}
	at, _ := slices.BinarySearchFunc(all, current, release.Version.Compare)
	var order []int
	for distance := 1; distance < 2*len(all); distance *= 2 {
		order = append(order, max(0, at-distance), min(len(all)-1, at+distance-1))
	}
	order = slices.Insert(order, min(len(order), maxOtherReleases-1), len(all)-1)
	overlays := t.s.cfg.Scenario.Overlays
	steps := w.Layers[len(trial.Overlays(overlays, axis, w.Releases)):]
	for i, index := range order {
		if v := all[index]; !slices.Contains(order[:i], index) && len(others) < maxOtherReleases {
			releases := axis.Move(w.Releases, v)
			others = append(others, ledger.Writer{Releases: releases, Layers: append(trial.Overlays(overlays, axis, releases), steps...), Variables: w.Variables})
		}
	}
	return others
}
