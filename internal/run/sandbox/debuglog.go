package sandbox

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/debuglog"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// debugLog is the log of a trial's own steps. It is not masked, so it lies in the run's private temporary folder, and
// nothing of it enters an observation but the names in its calls.
type debugLog struct {
	id finding.LogID
	// read is how much of it has been read for calls. With overfull, a step had too many to list.
	read     int64
	calls    []finding.Call
	overfull bool
}

func (s *Sandbox) logPath(id finding.LogID) string { return filepath.Join(s.temp, string(id)+".log") }

// startLog has the trial's steps log, if that is asked for.
func (t *workdir) startLog(r trial.Request) {
	// Older cores cannot be asked for less than all that they can log, which is slow.
	forCalls := r.Calls && tfcli.Core{Version: r.Releases.Core}.HasLogLevels()
	if forCalls || t.s.cfg.DebugLogs {
		t.debug = &debugLog{id: finding.LogID(filepath.Base(t.dir))}
	}
}

// logPath is empty while the trial does not log.
func (t *workdir) logPath() string {
	if t.debug == nil {
		return ""
	}
	return t.s.logPath(t.debug.id)
}

// readCalls takes in the calls of the step that has just been run.
func (t *workdir) readCalls(step int) {
	if t.debug == nil {
		return
	}
	file, err := os.Open(t.logPath())
	if err != nil {
		return
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	calls, complete := debuglog.Calls(io.NewSectionReader(file, t.debug.read, end-t.debug.read), t.loggedModule())
	for i := range calls {
		calls[i].Step = step
	}
	t.debug.read, t.debug.calls, t.debug.overfull = end, append(t.debug.calls, calls...), t.debug.overfull || !complete
}

func (t *workdir) loggedModule() debuglog.Module {
	var types []string
	for _, m := range t.variant.Tree.Modules {
		for _, r := range m.Resources {
			if r.Mode == "data" {
				types = append(types, "data."+r.Type)
			} else {
				types = append(types, r.Type)
			}
		}
	}
	values := []string{t.entry.TrialID}
	for _, q := range t.variant.Quotable {
		values = append(values, q.Value)
	}
	return debuglog.NewModule(types, values)
}

// endLog puts the trial's calls into its observation, and keeps or deletes its log. The clean-up does not log.
func (t *workdir) endLog(obs *finding.Observation) {
	log, s := t.debug, t.s
	if log == nil {
		return
	}
	t.debug = nil
	if !log.overfull {
		obs.Calls = log.calls
	}
	for i, c := range obs.Calls {
		obs.Calls[i].Operation = t.shown(c.Operation)
		for j, name := range c.Parameters {
			c.Parameters[j] = t.shown(name)
		}
	}
	if !s.cfg.DebugLogs {
		_ = os.Remove(s.logPath(log.id))
		return
	}
	obs.DebugLog = log.id
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range t.marks.Plain {
		s.logged[q] = true
	}
}

// LoggedValues lists the attributes' values that a debug log may hold, and that no trial took for secret.
func (s *Sandbox) LoggedValues() []finding.Quote {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(slices.Clone(s.state.marks.Plain), maps.Keys(s.logged))
}

// maxDebugLog is how much of a log is copied. That is its end, where the failure is.
const maxDebugLog = 32 << 20

// CopyDebugLog writes what is safe to show of a trial's log, given a mask that knows all the run's secrets.
func (s *Sandbox) CopyDebugLog(to io.Writer, id finding.LogID, mask func(string) string) error {
	file, err := os.Open(s.logPath(id))
	if err != nil {
		return err
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	if size > maxDebugLog {
		_, _ = io.WriteString(to, "(the start of this log is left out)\n")
	}
	return debuglog.CopySafely(to, io.NewSectionReader(file, max(0, size-maxDebugLog), maxDebugLog), mask)
}
