package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/registry"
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
	if s.holdFiles(); err == nil {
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
		if err = errors.Join(recordErr, err); err != nil {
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
