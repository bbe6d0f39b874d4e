package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/atomicfile"
	"github.com/tfbisect/tfbisect/internal/ledger"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

const (
	// maxCleaning limits the clean-ups that run beside later trials.
	maxCleaning = 4
	// maxLeftovers is how many trials with names of their own may be left over before no more are started.
	maxLeftovers = 3
	// maxOtherReleases is how many releases that no step used are tried for a destroy.
	maxOtherReleases = 8
	// destroyRetries is how often a destroy is repeated after passing trouble.
	destroyRetries = 2
)

// finish cleans up after a trial: beside the next one where their names cannot collide.
func (s *Sandbox) finish(t *trial) {
	if !t.onRecord || s.cfg.CleanFirst || !s.cfg.Scenario.UsesTrialID() {
		s.settle(t)
		return
	}
	s.cleaning.Go(func() error {
		s.settle(t)
		return nil
	})
}

// settle destroys what a trial created and deletes its files, or else leaves it on record.
func (s *Sandbox) settle(t *trial) {
	if t.onRecord {
		ctx := context.WithoutCancel(s.lifetime)
		var err error
		if s.aborted() {
			err = errors.New("the clean-up was skipped")
		} else {
			err = t.destroyAll(ctx)
		}
		// Only what acts on the world starts processes that may stay.
		if len(t.entry.Acting) > 0 {
			t.mark.Kill()
		}
		left := s.describeLeftover(t.dir, t.entry)
		if err == nil || s.aborted() && len(left.Addresses)+len(left.Uncertain) == 0 {
			if err = ledger.Settle(t.dir); err == nil {
				left.Addresses, left.State = nil, ""
			}
		}
		if err != nil {
			left.Reason = s.Redact(err.Error())
		}
		if err != nil || len(left.Uncertain) > 0 {
			s.mu.Lock()
			s.leftovers = append(s.leftovers, left)
			s.mu.Unlock()
		}
		if err != nil {
			return
		}
	}
	if !s.cfg.Keep {
		t.discard()
	}
}

// halt says why nothing more should be created, if that is so.
func (s *Sandbox) halt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch n := len(s.leftovers); {
	case n >= maxLeftovers:
		return fmt.Sprintf("%d trials could not be cleaned up, so no more are started", n)
	case n > 0 && !s.cfg.Scenario.UsesTrialID():
		return "a trial could not be cleaned up, and the next would meet what it left"
	}
	return ""
}

// destroyAll destroys what the state holds, and then what any step forgot. An object that was forgotten may be
// what keeps the others from going, so after a failure it goes round once more.
func (t *trial) destroyAll(ctx context.Context) (err error) {
	// The core writes this file when it cannot write the state.
	if errored := filepath.Join(t.workDir(), "errored.tfstate"); validState(errored) {
		if err := os.Rename(errored, t.statePath()); err != nil {
			return err
		}
	}
	lost := t.recoverUnsaved(ctx)
	err = t.destroyState(ctx, t.entry.Writers, t.entry.Imported)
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

func validState(path string) bool {
	state, err := tfstate.Read(path)
	return err == nil && len(state.Instances) > 0
}

// recoverUnsaved imports the objects that a killed core had created but not yet saved.
func (t *trial) recoverUnsaved(ctx context.Context) error {
	state, _ := tfstate.Read(t.statePath())
	var lost []string
	notes := ledger.LastNotes(t.dir)
	for _, address := range slices.Sorted(maps.Keys(notes)) {
		p := notes[address]
		if p.Stage != "apply_complete" || slices.Contains(state.Managed(), address) {
			continue
		}
		result, err := t.prepareToDestroy(ctx, t.entry.Writers[len(t.entry.Writers)-1])
		if err == nil && !result.Failed {
			if n, r := t.variant.tree.Find(finding.StripKeys(address)); r != nil && module.StateOnly(t.variant.tree.ProviderOf(n, r)) {
				t.noteRecovered(address)
				continue
			}
			result, err = t.session.Import(ctx, address, p.ID, t.varFile)
		}
		// An object that has since been deleted by hand needs nothing more.
		if err == nil && (!result.Failed || strings.Contains(describe(result), "non-existent remote object")) {
			t.noteRecovered(address)
		} else {
			lost = append(lost, fmt.Sprintf("%s (id %s)", address, p.ID))
		}
	}
	if len(lost) > 0 {
		return fmt.Errorf("the core did not save %s, and importing that fails: try `tfbisect cleanup`, or delete it by hand, and then %s", strings.Join(lost, ", "), t.dir)
	}
	return nil
}

// noteRecovered notes that the state has an object, or need not have it.
func (t *trial) noteRecovered(address string) {
	if notes, err := ledger.OpenNotes(t.dir); err == nil {
		_ = notes.Add(tfcli.Progress{Address: address, Stage: "recovered"})
		notes.Close()
	}
}

func (t *trial) prepareToDestroy(ctx context.Context, w ledger.Writer) (tfcli.Result, error) {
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
func (t *trial) remaining(imported []string) (addresses []string, err error) {
	state, err := tfstate.Read(t.statePath())
	if state.Encrypted {
		return []string{unknownObjects}, nil
	}
	for _, i := range state.Instances {
		acting := slices.Contains(t.entry.Acting, finding.StripKeys(i.Address))
		if !i.Data && !slices.Contains(imported, i.Address) && (acting || !module.StateOnly(i.Provider)) {
			addresses = append(addresses, i.Address)
		}
	}
	return addresses, err
}

// destroyState tries the last step that wrote the state, then each earlier one, then other releases: the bug may
// be just that a release cannot destroy.
func (t *trial) destroyState(ctx context.Context, writers []ledger.Writer, imported []string) error {
	if left, err := t.remaining(imported); err != nil || len(left) == 0 {
		return err
	}
	var first error
	attempt := func(w ledger.Writer, noRefresh bool) (done bool) {
		for retry := 0; !t.s.aborted(); retry++ {
			err := t.destroyOnce(ctx, w, imported, noRefresh)
			if first = cmp.Or(first, err); err == nil {
				first = nil
				return true
			}
			// No other release will do better while the credentials or the network are the trouble.
			if !tfcli.Environmental(err.Error()) || retry == destroyRetries {
				return retry == destroyRetries
			}
			select {
			case <-time.After(time.Second << (2 * retry)):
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

func (t *trial) destroyOnce(ctx context.Context, w ledger.Writer, imported []string, noRefresh bool) error {
	before, _ := os.ReadFile(t.statePath())
	held, _ := t.remaining(imported)
	result, err := t.prepareToDestroy(ctx, w)
	if err == nil && !result.Failed {
		result, err = t.destroyOwn(ctx, imported, noRefresh)
	}
	left, readErr := t.remaining(imported)
	if err == nil && (!result.Failed || len(left) == 0 && readErr == nil && !result.Killed) {
		t.foundGone = len(imported) == 0 && result.ChangesKnown && len(result.Changes) == 0
		return nil
	}
	// A destroy that got nowhere may yet have upgraded the state beyond what the next release can read.
	if len(before) > 0 && (readErr != nil || slices.Equal(held, left) && !result.Planned) {
		_ = atomicfile.Write(t.statePath(), before, 0o600)
	}
	return cmp.Or(err, errors.New("destroy failed:"+describe(result)[1:]))
}

// destroyOwn forgets what was imported, and destroys the rest.
func (t *trial) destroyOwn(ctx context.Context, imported []string, noRefresh bool) (tfcli.Result, error) {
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
	if result, err := t.guardImports(ctx, options, imported); err != nil || result.Failed {
		return result, err
	}
	return t.session.ApplyPlan(ctx, t.planFile())
}

// otherReleases lists w with the subject at other releases: the neighbours, then ever farther ones, then the newest.
func (t *trial) otherReleases(ctx context.Context, w ledger.Writer) (others []ledger.Writer) {
	subject := t.entry.Subject
	var listing registry.Listing
	if len(subject) == 0 {
		listing, _ = t.s.registry.CoreReleases(ctx)
	} else {
		listing, _ = t.s.registry.ProviderReleases(ctx, subject[0])
	}
	current := versionOf(w.Releases, subject)
	all := slices.DeleteFunc(slices.Clone(listing.Releases), func(r registry.Release) bool {
		return r.Unavailable != "" || r.Version.Prerelease() || r.Version == current
	})
	if len(all) == 0 {
		return nil
	}
	at, _ := slices.BinarySearchFunc(all, current, func(r registry.Release, v release.Version) int { return r.Version.Compare(v) })
	var order []int
	for distance := 1; distance < 2*len(all); distance *= 2 {
		order = append(order, max(0, at-distance), min(len(all)-1, at+distance-1))
	}
	order = slices.Insert(order, min(len(order), maxOtherReleases-1), len(all)-1)
	steps := w.Layers[len(t.s.layersAt(nil, current)):]
	for i, index := range order {
		if v := all[index].Version; !slices.Contains(order[:i], index) && len(others) < maxOtherReleases {
			others = append(others, ledger.Writer{
				Releases: withVersion(w.Releases, subject, v), Layers: append(t.s.layersAt(nil, v), steps...), Variables: w.Variables,
			})
		}
	}
	return others
}
