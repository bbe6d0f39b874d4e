package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
)

const logExtension = ".debug.log"

// checkDebugLogs finds, before the trials, what would keep a job's debug logs from being written. Trials do not see
// their folder, so within the module it may hold nothing else.
func checkDebugLogs(j *job.Job) error {
	if j.DebugLogs == "" {
		return nil
	}
	nearest, err := filepath.Abs(j.DebugLogs)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(nearest)
	resolved, _ := filepath.EvalSymlinks(nearest)
	inModule := strings.HasPrefix(resolved+string(filepath.Separator), j.Dir+string(filepath.Separator))
	if inModule && !holdsOnlyLogs(entries) {
		return fmt.Errorf("%s is a part of the module: pass --debug-logs a folder of its own", j.DebugLogs)
	}
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		_, err = os.Stat(nearest)
	}
	probe, err := os.MkdirTemp(nearest, ".tfbisect-")
	if err != nil {
		return fmt.Errorf("%s cannot be written (%w): pass --debug-logs another folder", j.DebugLogs, errors.Unwrap(err))
	}
	return os.Remove(probe)
}

func holdsOnlyLogs(entries []fs.DirEntry) bool {
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		// The other modules of a check probe the folder at the same time.
		return !strings.HasSuffix(e.Name(), logExtension) && !strings.HasPrefix(e.Name(), ".tfbisect-")
	})
}

// logsToSkip lists the folder of a job's debug logs, unless it holds anything that the module may need.
func logsToSkip(j *job.Job) []string {
	entries, err := os.ReadDir(j.DebugLogs)
	dir, _ := filepath.Abs(j.DebugLogs)
	if err != nil || !holdsOnlyLogs(entries) {
		return nil
	}
	return []string{dir}
}

// writeDebugLogs writes the logs of both sides of each boundary, and says how that went.
func (m *Module) writeDebugLogs(answer search.Answer) (notes []string) {
	j := m.session.Job
	mask := Mask(m, answer)
	for _, q := range m.Box.LoggedValues() {
		if mask.Marks.Cover(q.Key) {
			mask.Secrets.Add(q.Value)
		}
	}
	var written []string
	done := map[finding.LogID]bool{}
	for _, s := range answer.Searches {
		write := func(point release.Version, id finding.LogID) {
			label := s.Axis.Label(j.Scenario.Core, point)
			if id == "" {
				notes = append(notes, fmt.Sprintf("there is no debug log of %s, since this run had no trial of it that could log", label))
				return
			}
			if done[id] {
				return
			}
			done[id] = true
			name, err := m.writeDebugLog(label, id, mask)
			if err != nil {
				notes = append(notes, fmt.Sprintf("the debug log of %s was not written: %v", label, err))
				return
			}
			written = append(written, name)
		}
		for _, c := range s.Blamed() {
			for _, b := range c.Boundaries {
				write(b.Before, b.BeforeLog)
				write(b.After, b.AfterLog)
			}
		}
	}
	switch {
	case len(written) > 0:
		notes = append(notes, fmt.Sprintf("the debug logs are %s in %s. They are masked, but read them before you publish them", strings.Join(written, ", "), j.DebugLogs))
	case len(notes) == 0 && !j.Goal().Routine:
		notes = append(notes, "no debug log was written, since there is no boundary")
	}
	return notes
}

var unfitForName = regexp.MustCompile(`[^\w.+-]+`)

// writeDebugLog writes a private file that was not there before, and returns its name.
func (m *Module) writeDebugLog(label string, id finding.LogID, mask *redact.Mask) (string, error) {
	dir, stem := m.session.Job.DebugLogs, unfitForName.ReplaceAllString(label, "-")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for n, name := 2, stem+logExtension; ; n, name = n+1, fmt.Sprintf("%s_%d%s", stem, n, logExtension) {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err := errors.Join(m.Box.CopyDebugLog(file, id, mask.Text), file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(file.Name()))
		}
		return name, nil
	}
}
