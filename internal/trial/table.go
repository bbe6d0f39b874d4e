package trial

import (
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
)

// Purpose says why a trial is run.
type Purpose string

// The purposes of a trial.
const (
	End     Purpose = "end"
	Narrow  Purpose = "search"
	Confirm Purpose = "confirm"
	Retry   Purpose = "retry"
	Control Purpose = "control"
	Newest  Purpose = "newest"
	Compare Purpose = "compare"
	Settle  Purpose = "second apply"
	Fresh   Purpose = "fresh apply"
	Hop     Purpose = "hop"
	Single  Purpose = "run"
	Reduce  Purpose = "reduce"
	Verify  Purpose = "verify"
	Fix     Purpose = "fix"
	Upgrade Purpose = "upgrade"
	Mend    Purpose = "edits"
)

// Trial is a request, and once it has ended what it saw.
type Trial struct {
	ID      int
	Request Request
	// Variant is empty when the request runs the scenario, or its first steps, in the user's module. Otherwise it
	// names what is run in place of that. Only trials of one variant can be compared.
	Variant string
	// Focus, if set, are the only resources that the scenario was run for, beside what they depend on. The variant is then [Focused].
	Focus []string
	// StandsIn is set for a plain trial that answers for the scenario's trial of its selection too.
	StandsIn bool
	Purpose  Purpose
	// After is how many trials the table held when this one started, and Row is its own place there.
	After, Row  int
	Observation finding.Observation

	// index is made when it is first needed, after which the findings must stay as they are.
	index *filedFindings
}

// Focused is the variant of the trials with one focus. Without any it is empty.
func Focused(focus []string) string {
	if len(focus) == 0 {
		return ""
	}
	return "only " + strings.Join(focus, " ")
}

// OfScenario reports whether the trial ran the scenario in the user's module, whole or focused.
func (t *Trial) OfScenario() bool { return t.Variant == Focused(t.Focus) }

// Key is the same for trials that repeat each other, and differs for others.
type Key string

// KeyOf is the key of a variant's trials at one selection.
func KeyOf(s Selection, variant string) Key { return Key(s.String() + " " + variant) }

// Key is that of the trials which repeat this one.
func (t *Trial) Key() Key { return KeyOf(t.Request.Releases, t.Variant) }

// Answers is the key of the trials that this one answers for.
func (t *Trial) Answers() Key {
	if t.StandsIn {
		return KeyOf(t.Request.Releases, "")
	}
	return t.Key()
}

// Whole reports whether the trial answers for the scenario in all of the user's module.
func (t *Trial) Whole() bool { return t.Variant == "" || t.StandsIn }

// Table is every finished trial of a command, in the order in which they ended. The zero value is empty.
type Table struct {
	Rows  []*Trial
	byKey map[Key][]*Trial
}

// Add appends a trial that has ended.
func (t *Table) Add(ended *Trial) {
	if t.byKey == nil {
		t.byKey = map[Key][]*Trial{}
	}
	ended.Row = len(t.Rows)
	t.Rows = append(t.Rows, ended)
	for _, key := range slices.Compact([]Key{ended.Key(), ended.Answers()}) {
		t.byKey[key] = append(t.byKey[key], ended)
	}
}

// SetAside files the trials so far under another variant, so that those of other steps can be the scenario's.
func (t *Table) SetAside(name string) {
	rows := t.Rows
	*t = Table{}
	for _, row := range rows {
		row.Variant, row.StandsIn = name+" "+row.Variant, false
		t.Add(row)
	}
}

// Of lists the trials with one key.
func (t *Table) Of(key Key) []*Trial { return t.byKey[key] }

// Since is the first trial with a key that started after another had ended. It is nil if there is none.
func (t *Table) Since(key Key, earlier *Trial) *Trial {
	for _, later := range t.Of(key) {
		if later.After > earlier.Row {
			return later
		}
	}
	return nil
}

// Runner runs trials in the background: in this process, on a fleet, or as a fake. Once a command has
// its answer, the runner's owner stops whatever is still running.
type Runner interface {
	// Start begins a trial after a pause.
	Start(id int, r Request, pause time.Duration)
	// Cancel asks that a trial be dropped. It still ends, one way or the other.
	Cancel(id int)
	// Prefetch says that a selection may soon be needed.
	Prefetch(Selection)
	// Wait returns the next trial to end. An error ends the command.
	Wait() (Ended, error)
}

// Ended is a runner's word that a trial is over.
type Ended struct {
	ID          int
	Cancelled   bool
	Observation finding.Observation
}
