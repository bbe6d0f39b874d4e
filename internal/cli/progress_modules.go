package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
)

// moduleCount is how far a check of several modules has come.
type moduleCount struct {
	total, done int
	// running has the modules that have begun a trial, and have no answer yet.
	running map[string]bool
	// lastAt is when the last module ended.
	began, lastAt time.Time
}

// countModules is nil unless the previews are of several modules whose trials are about to start.
func countModules(previews []bisect.Preview) *moduleCount {
	if len(previews) < 2 || previews[0].Renders {
		return nil
	}
	m := &moduleCount{running: map[string]bool{}, began: time.Now()}
	for _, p := range previews {
		if p.Problem == "" {
			m.total++
		}
	}
	return m
}

// moduleChecked gives a log a line for each module. A terminal has the bar, and a line only for one that is not clean.
func (p *progress) moduleChecked(r *bisect.Result) {
	m := p.modules
	if m == nil {
		return
	}
	m.done, m.lastAt = m.done+1, time.Now()
	// A fleet names a trial's module without its environment.
	delete(m.running, r.Module)
	delete(m.running, r.Place())
	if !p.live || r.Check.Status != bisect.Clean {
		total := strconv.Itoa(m.total)
		p.print(fmt.Sprintf("  [%*d/%s] %s", len(total), m.done, total, p.screen.Checked(r)))
	}
	// A fleet does not say when it has all the answers.
	if m.done == m.total {
		p.modules = nil
	}
}

func (m *moduleCount) bar() string {
	const width = 20
	full := width * m.done / m.total
	return strings.Repeat("█", full) + strings.Repeat("░", width-full)
}

// text takes the modules that are left to end at the pace of those before them.
func (m *moduleCount) text(now time.Time) string {
	text := fmt.Sprintf("%d done, %d running, %d left", m.done, len(m.running), m.total-m.done-len(m.running))
	if m.done == 0 {
		return text
	}
	pace := m.lastAt.Sub(m.began) / time.Duration(m.done)
	toGo := pace*time.Duration(m.total-m.done) - min(pace, now.Sub(m.lastAt))
	return fmt.Sprintf("%s, about %s to go", text, max(time.Second, toGo.Round(time.Second)))
}
