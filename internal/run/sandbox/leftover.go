package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/scenario"
)

// Leftover is what one trial created and could not destroy.
type Leftover struct {
	// Module is the folder of the module that was tried.
	Module string `json:"module"`
	// TrialID is the trial.id that its objects may be named after.
	TrialID string `json:"trial_id"`
	// Addresses are the objects that still exist.
	Addresses []string `json:"addresses"`
	// Uncertain are the objects that were being created at a crash, a kill or an interrupt. No state knows whether they exist.
	Uncertain []string `json:"uncertain,omitempty"`
	// State is the path of the state that is kept. It is empty when what is left can only be deleted by hand.
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Worker is the machine that holds it, if not this one.
	Worker string `json:"worker,omitempty"`
	// Owner is its run's [Config.Owner], if it was read from the ledger.
	Owner string `json:"-"`
}

// unknownObjects stands for the addresses in a state that is encrypted, or damaged.
const unknownObjects = "whatever its state holds, which tfbisect cannot read"

// describe says what is on record for the trial. It changes nothing.
func (t *workdir) describe() Leftover {
	left := Leftover{Module: t.s.cfg.Dir, TrialID: t.entry.TrialID, Addresses: []string{}}
	objects, unaccounted := slices.Concat(t.entry.Unsaved, t.entry.Abandoned), slices.Clone(t.entry.Unaccounted)
	if !t.entry.Destroyed {
		add := func(state tfstate.State, err error, imported []string) {
			if err != nil || state.Encrypted {
				left.Addresses = append(left.Addresses, unknownObjects)
			}
			left.Addresses = append(left.Addresses, slices.DeleteFunc(state.Managed(), func(a string) bool { return slices.Contains(imported, a) })...)
		}
		state, path, err := t.stateFile().Read()
		add(state, err, t.entry.Imported)
		created, begun := t.tally(state)
		left.State, objects, unaccounted = path, append(objects, created...), append(unaccounted, begun...)
		for _, c := range t.entry.Checkpoints {
			state, err := tfstate.Read(filepath.Join(t.dir, c.File))
			add(state, err, c.Imported)
		}
	}
	for _, o := range objects {
		left.Addresses = append(left.Addresses, o.Address)
	}
	for _, o := range unaccounted {
		left.Uncertain = append(left.Uncertain, o.Address)
	}
	left.Addresses, left.Uncertain = t.s.shownAddresses(left.Addresses), t.s.shownAddresses(left.Uncertain)
	if t.entry.Destroyed && len(t.entry.Abandoned) > 0 {
		left.Reason = t.s.Redact(abandonedReason(t.entry.Abandoned))
	}
	return left
}

func (s *Sandbox) shownAddress(at string) string {
	return address.RewriteKeys(redact.Printable(at), s.Redact)
}

func (s *Sandbox) shownAddresses(addresses []string) []string {
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	for i, address := range addresses {
		addresses[i] = s.shownAddress(address)
	}
	return addresses
}

func abandonedReason(objects []ledger.Object) string {
	var lines []string
	for _, o := range objects {
		name := o.Address
		if o.ID != "" {
			name += " (id " + o.ID + ")"
		}
		advice := "delete it by hand"
		if o.Why == whyNameInUse {
			advice = "it may be somebody else's, so delete it only if this trial created it"
		}
		lines = append(lines, fmt.Sprintf("%s was forgotten, not destroyed, because of %s: %s", name, o.Why, advice))
	}
	return strings.Join(lines, "\n")
}

// reader is just enough of a run's sandbox to know its paths and its secrets.
func reader(run *ledger.Run) (*Sandbox, error) {
	record, err := run.Record()
	config := Config{Dir: record.Dir, Scenario: record.Scenario, Workspace: record.Workspace, Sources: registry.Options{Env: record.Variables}, Owner: record.Owner}
	s := &Sandbox{cfg: config, run: run}
	s.env, _ = baseEnv(config)
	s.holdFiles()
	if err == nil {
		s.files.LearnSecrets()
	}
	return s, err
}

func leftoversOf(run *ledger.Run) (all []Leftover) {
	s, recordErr := reader(run)
	for _, dir := range run.Open() {
		entry, err := ledger.Load(dir)
		left := (&workdir{s: s, dir: dir, entry: entry}).describe()
		left.Owner = s.cfg.Owner
		if err := errors.Join(recordErr, err); err != nil {
			left.Reason = err.Error()
		}
		all = append(all, left)
	}
	return all
}

// Leftovers lists what runs that have ended left on record in a cache.
func Leftovers(cacheDir string) []Leftover {
	return OwnedLeftovers(cacheDir, func(string) bool { return true })
}

// OwnedLeftovers is [Leftovers] for the runs whose [Config.Owner] is accepted.
func OwnedLeftovers(cacheDir string, accept func(owner string) bool) (all []Leftover) {
	for _, run := range ledger.All(cacheDir) {
		if record, _ := run.Record(); accept(record.Owner) && len(run.Open()) > 0 && !run.Live() {
			all = append(all, leftoversOf(run)...)
		}
	}
	return all
}

// Unaccounted is an object whose creation began, and that is in no state. It may exist, and nothing can destroy it.
type Unaccounted struct {
	Address string `json:"address"`
	// Trial is the trial.id that it may be named after.
	Trial string `json:"trial"`
	Why   string `json:"why"`
	// Lost is set when its creation was broken off, so that nothing speaks against its existing. It then stays on record
	// until the user forgets it. It is unset when the provider itself said that the creation failed, and when a release
	// crashed or hung against one of the scenario's services, which ends with the run.
	Lost bool `json:"lost,omitempty"`
}

// orphan is an unaccounted object, with the error that its creation ended with, if any.
type orphan struct {
	Unaccounted
	cause finding.Finding
}

// loseTrack notes an object whose creation began, and that is in no state. One that is lost also goes into the entry.
func (t *workdir) loseTrack(o ledger.Object, lost bool, cause finding.Finding) {
	if lost {
		t.entry.Unaccounted = merged(t.entry.Unaccounted, o)
	}
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.s.orphans = append(t.s.orphans, orphan{Unaccounted{Address: o.Address, Trial: t.entry.TrialID, Why: o.Why, Lost: lost}, cause})
}

// wasInState takes back that an object is unaccounted for. What an encrypted state holds shows only when it is destroyed.
func (t *workdir) wasInState(address string) {
	t.entry.Unaccounted = slices.DeleteFunc(t.entry.Unaccounted, func(o ledger.Object) bool { return o.Address == address })
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.s.orphans = slices.DeleteFunc(t.s.orphans, func(o orphan) bool { return o.Trial == t.entry.TrialID && o.Address == address })
}

// Unaccounted lists the objects that trials have lost track of so far.
func (s *Sandbox) Unaccounted() (all []Unaccounted) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orphans {
		o.Address = s.shownAddress(o.Address)
		all = append(all, o.Unaccounted)
	}
	return all
}

// isLost reports whether an object that a command began to create, and left in no state, must stay on record.
func (t *workdir) isLost(object string, result tfcli.Result) bool {
	stoppedFromOutside := !result.TimedOut && (result.Killed || result.Interrupted)
	return stoppedFromOutside || result.CutShort() && !t.isInService(object)
}

// isInService reports whether an object's provider talks to one of the scenario's services, as of the last step.
func (t *workdir) isInService(object string) bool {
	r, provider := t.block(object)
	if r == nil || r.Provisioned || len(t.entry.Writers) == 0 {
		return false
	}
	variables := map[string]scenario.Value{}
	maps.Copy(variables, t.s.cfg.Scenario.Variables)
	maps.Copy(variables, t.entry.Writers[len(t.entry.Writers)-1].Variables)
	var services module.Endpoints
	for name, value := range variables {
		if value.Text.UsesService() {
			services.Variables = append(services.Variables, name)
		}
	}
	for name, value := range t.s.cfg.Scenario.Env {
		if value.UsesService() {
			services.Env = append(services.Env, name)
		}
	}
	return t.config.SendsTo(provider, services)
}

// collision is the obstacle for an apply that failed on an object which another trial may have left in its way.
func (t *workdir) collision(findings []finding.Finding) error {
	for _, f := range findings {
		if f.Kind != finding.Error || !tfcli.MayBeConflict(f.Text()) || strings.Contains(f.Text(), t.entry.TrialID) {
			continue
		}
		for _, o := range t.s.allOrphans() {
			sameBlock := finding.SameResource(f, finding.Finding{Address: o.Address})
			// The error that left an object behind cannot be the result of having left it.
			if o.Trial != t.entry.TrialID && sameBlock && (o.cause.Kind == "" || !finding.Same(o.cause, f)) && !t.isNamedForTrial(o.Address) {
				reason := fmt.Sprintf("it collided with %s, which trial %s left in no state", o.Address, o.Trial)
				// The name may also be held only by an object that is still being deleted.
				return obstacle{reason: reason, detail: "delete that by hand. " + f.Text(), transient: true}
			}
		}
	}
	return nil
}

// isNamedForTrial reports whether the files prove that no other trial's object has the name of this one.
func (t *workdir) isNamedForTrial(object string) bool {
	if r, _ := t.block(object); r == nil || len(t.entry.Writers) == 0 {
		return false
	}
	// The services keep their real addresses, since all trials share them.
	marks := map[string]string{}
	maps.Copy(marks, t.placeholders)
	marks[scenario.TrialID] = module.TrialMark
	inputs, err := t.s.files.Inputs(t.variant, t.entry.Writers[len(t.entry.Writers)-1].Variables, marks)
	if err != nil {
		return false
	}
	run := module.Run{Inputs: inputs, Imports: len(t.entry.Imported) > 0, Workspace: t.s.cfg.Workspace, Dir: t.s.files.Root()}
	return t.config.Foreign(run)[address.Block(object)] == ""
}

// metItsOwnOrphan reports whether an error says that a name is in use, where an earlier step of the same trial left
// that object in no state. That is the release's doing, and no trouble that may pass.
func (t *workdir) metItsOwnOrphan(f finding.Finding) bool {
	if f.Class != finding.Environment || f.Address == "" || !tfcli.NameInUse(f.Text()) {
		return false
	}
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return slices.ContainsFunc(t.s.orphans, func(o orphan) bool { return o.Trial == t.entry.TrialID && o.Address == f.Address })
}

// allOrphans are this run's, and those that earlier runs of the same module have on record for the user to delete.
func (s *Sandbox) allOrphans() []orphan {
	s.mu.Lock()
	all := slices.Clone(s.orphans)
	s.mu.Unlock()
	for _, left := range Leftovers(s.registry.CacheDir()) {
		if left.Module != s.cfg.Dir {
			continue
		}
		for _, address := range left.Uncertain {
			all = append(all, orphan{Unaccounted: Unaccounted{Address: address, Trial: left.TrialID}})
		}
	}
	return all
}
