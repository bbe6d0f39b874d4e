package sandbox

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// The reasons for which an object is unaccounted for.
const (
	whyFailed   = "its creation began and failed, and it is in no state"
	whyCutShort = "its creation was cut short by a crash or an interrupt, and it is in no state"
	whyKilled   = "its creation began, and the core was killed before it was in any state"
)

// whyNameInUse is the reason for abandoning an object that may be somebody else's.
const whyNameInUse = "its name being in use"

func (t *workdir) stateFile() ledger.StateFile {
	return ledger.StateFile{Path: t.statePath(), WorkDir: t.workDir(), TrialDir: t.dir}
}

// accounting runs an apply so that whatever it creates is at all times in a state, in the notes or in the entry.
func (t *workdir) accounting(ctx context.Context, apply func() (tfcli.Result, error)) (tfcli.Result, error) {
	file := t.stateFile()
	before, err := file.Restore()
	if err := errors.Join(err, file.KeepCopy()); err != nil {
		return tfcli.Result{}, err
	}
	notes, err := ledger.OpenNotes(t.dir)
	if err != nil {
		return tfcli.Result{}, err
	}
	earlierID := map[string]string{}
	for _, i := range before.Instances {
		earlierID[i.Address] = i.ID()
	}
	t.session.OnProgress = func(p tfcli.Progress) {
		if !p.Deleting {
			_ = notes.Add(ledger.Note{Progress: p, Replaces: earlierID[p.Address]})
		}
	}
	stopCopying := file.KeepCopying()
	result, err := apply()
	stopCopying()
	t.session.OnProgress = nil
	// On a full disk, this is what makes room for the state.
	notes.Close()

	rescued := len(result.Unsaved) > 0 && atomicfile.Write(file.Path, result.Unsaved, 0o600) == nil
	result.Interrupted = result.Interrupted || ctx.Err() != nil
	saved := rescued || !result.Killed && !slices.ContainsFunc(result.Findings, lostState)
	// If this fails the notes stay, and the clean-up goes by them.
	_ = t.account(result, saved)
	return result, err
}

// lostState reports whether the core may have failed to save what it created.
func lostState(f finding.Finding) bool {
	text := strings.ToLower(f.Text())
	return f.InCore || strings.Contains(text, "failed to save state") || strings.Contains(text, "failed to persist state") || strings.Contains(text, "no space left")
}

// account moves into the entry what the notes of an apply know and the state does not, and then clears the notes.
// With saved, the core says that it has saved every object that it created.
func (t *workdir) account(result tfcli.Result, saved bool) error {
	file := t.stateFile()
	state, path, err := file.Read()
	if err != nil {
		return err
	}
	created, begun := t.tally(state)
	if !saved || path != file.Path {
		t.entry.Unsaved = merged(t.entry.Unsaved, created...)
	}
	for _, object := range begun {
		t.noteUnaccounted(object, result)
		t.hiddenByEncryption = state.Encrypted
	}
	t.disownNamesInUse(state, result)
	t.noteAbandoned(state)
	if err := errors.Join(file.KeepCopy(), t.entry.Save(t.dir)); err != nil {
		return err
	}
	ledger.ClearNotes(t.dir)
	return nil
}

// accountAfterKill takes in the notes of an apply that was never accounted for, as when tfbisect itself was killed.
func (t *workdir) accountAfterKill() error {
	if len(ledger.LastNotes(t.dir)) == 0 {
		return nil
	}
	return t.account(tfcli.Result{Killed: true}, false)
}

// tally is [ledger.Tally] without the objects that exist only in state.
func (t *workdir) tally(state tfstate.State) (created, begun []ledger.Object) {
	created, begun = ledger.Tally(ledger.LastNotes(t.dir), state)
	stateOnly := func(o ledger.Object) bool { return t.isStateOnly(o.Address) }
	return slices.DeleteFunc(created, stateOnly), slices.DeleteFunc(begun, stateOnly)
}

// block finds an object's resource block in the files that the trial now has, and its provider. It is nil if there is none.
func (t *workdir) block(object string) (*module.Resource, release.Provider) {
	if t.config == nil {
		config, err := module.LoadInstalled(t.workDir(), t.s.cfg.Scenario.Core)
		if err != nil {
			return nil, ""
		}
		t.config = config
	}
	if n, r := t.config.Find(object); r != nil {
		return r, t.config.ProviderOf(n, r)
	}
	return nil, ""
}

// isStateOnly reports whether an object is known to exist nowhere but in state.
func (t *workdir) isStateOnly(object string) bool {
	r, provider := t.block(object)
	return r != nil && module.StateOnly(provider)
}

func (t *workdir) noteUnaccounted(object ledger.Object, result tfcli.Result) {
	cause := errorAbout(object.Address, result.Findings)
	// An object that was there first is somebody else's, and nobody must be sent to delete it.
	if tfcli.NameInUse(cause.Text()) {
		return
	}
	switch {
	case result.Killed:
		object.Why = whyKilled
	case result.CutShort():
		object.Why = whyCutShort
	default:
		object.Why = whyFailed
	}
	t.loseTrack(object, t.isLost(object.Address, result), cause)
}

// disownNamesInUse keeps the clean-up from objects that were saved although their name was in use. A provider that sets
// the id before it calls the API leaves such an object in the state, and a destroy would delete somebody else's.
func (t *workdir) disownNamesInUse(state tfstate.State, result tfcli.Result) {
	notes := ledger.LastNotes(t.dir)
	for _, i := range state.Instances {
		note, begun := notes[i.Address]
		if !i.Tainted || !begun || module.StateOnly(i.Provider) || note.Replaces != "" && i.ID() == note.Replaces {
			continue
		}
		cause := errorAbout(i.Address, result.Findings)
		// A provisioner runs only once the object has been created.
		refused := tfcli.NameInUse(cause.Text()) && !provisionerFailed.MatchString(cause.Summary)
		ours := strings.Contains(cause.Text()+i.ID(), t.entry.TrialID) || t.isInService(i.Address)
		if refused && !ours {
			t.entry.Imported = append(t.entry.Imported, i.Address)
			t.entry.Abandoned = merged(t.entry.Abandoned, ledger.Object{Address: i.Address, ID: i.ID(), Why: whyNameInUse})
		}
	}
}

var provisionerFailed = regexp.MustCompile(`provisioner error|^Error running command`)

// errorAbout finds the error that a failed creation ended with, if any. Old cores name only its block.
func errorAbout(object string, findings []finding.Finding) finding.Finding {
	for _, name := range []string{object, address.Block(object)} {
		if i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Kind == finding.Error && f.Address == name }); i >= 0 {
			return findings[i]
		}
	}
	return finding.Finding{}
}

// noteAbandoned lists the objects that will outlive their place in the state, however they come to leave it.
func (t *workdir) noteAbandoned(state tfstate.State) {
	for _, i := range state.Instances {
		if i.Data || module.StateOnly(i.Provider) || slices.Contains(t.entry.Imported, i.Address) {
			continue
		}
		setting := i.KeptBy()
		if r, _ := t.block(i.Address); r != nil && r.NeverDestroyed() {
			setting = tfstate.NeverDestroyed
		}
		// A later step may have switched the setting off.
		t.entry.Abandoned = slices.DeleteFunc(t.entry.Abandoned, func(o ledger.Object) bool { return o.Address == i.Address && o.ID == i.ID() })
		if setting != "" {
			t.entry.Abandoned = append(t.entry.Abandoned, ledger.Object{Address: i.Address, ID: i.ID(), Why: setting})
		}
	}
}

// noteForgotten adds what a destroy's own plan says that it only forgets.
func (t *workdir) noteForgotten(result tfcli.Result) {
	for _, change := range result.Changes {
		known := slices.ContainsFunc(t.entry.Abandoned, func(o ledger.Object) bool { return o.Address == change.Address })
		if change.Action == finding.Forget && !known && !t.isStateOnly(change.Address) {
			t.entry.Abandoned = append(t.entry.Abandoned, ledger.Object{Address: change.Address, Why: "a block of the configuration"})
		}
	}
}

func merged(objects []ledger.Object, more ...ledger.Object) []ledger.Object {
	for _, o := range more {
		if !slices.Contains(objects, o) {
			objects = append(objects, o)
		}
	}
	return objects
}
