package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/render"
)

// progress prints a line for each finished trial, or in a check of several modules for each of those. On a terminal it
// also keeps what is going on below them.
type progress struct {
	w      io.Writer
	screen render.Terminal
	live   bool
	stop   func()

	mu sync.Mutex
	// printed is set once anything has been written.
	printed bool
	// newsAt is when the last line was written that was no reminder, and quietSince when the last of any kind was.
	newsAt, quietSince time.Time
	// drawn is how many lines of live status are on the screen.
	drawn   int
	paused  bool
	several bool
	// modules is set while several are being checked, and not once only their clean-up is left.
	modules  *moduleCount
	parallel int
	// nameWidth is that of the column of trials' names.
	nameWidth int
	running   []activity
	purposes  render.Purposes
	// notes have been printed. Several modules often have the same.
	notes []string
	// status is the range and the time left. spent and ended give a trial's mean duration.
	status string
	spent  time.Duration
	ended  int
}

type activity struct {
	key, text string
	// purpose is a trial's, with its number.
	purpose string
	began   time.Time
	// remindAt is when a pipe next hears of it. It is zero for what only a terminal shows.
	remindAt time.Time
}

// In a pipe, a destroy is mentioned once it has taken slowDestroy, and then every destroyReminder.
const (
	slowDestroy     = 2 * time.Second
	destroyReminder = 10 * time.Second
)

// A silence is broken after shortSilence. Once a wait has lasted a minute, longSilence keeps a CI log readable.
const (
	shortSilence = 5 * time.Second
	longSilence  = 30 * time.Second
	// modulesSilence is for a check of several modules, each of which is silent until it ends.
	modulesSilence = 2 * time.Minute
)

// A trial's name is a version, or where several things move also says of what.
const (
	versionWidth = 10
	moveWidth    = 24
)

func (a *app) startProgress(ctx context.Context) {
	_, isTerminal := terminal(a.Stderr)
	live := isTerminal && a.getenv("TERM") != "dumb"
	p := &progress{w: a.Stderr, screen: a.screen(a.Stderr), live: live, newsAt: time.Now(), quietSince: time.Now(), parallel: 1, nameWidth: versionWidth}
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		var oneInterrupt <-chan time.Time
		for interrupted := ctx.Done(); ; {
			select {
			case <-done:
				return
			case <-interrupted:
				interrupted = nil
				if errors.Is(context.Cause(ctx), ErrHangup) {
					continue
				}
				p.update(func() {
					p.status, p.modules = "", nil
					p.print("Interrupted: stopping trials and destroying what they created.")
				})
				oneInterrupt = time.After(sameInterrupt + 100*time.Millisecond)
			case <-oneInterrupt:
				// Only now would another signal count as a second interrupt.
				p.update(func() { p.print("Interrupt again to leave at once.") })
			case <-ticker.C:
				p.update(p.remind)
			}
		}
	})
	p.stop = func() {
		close(done)
		ticking.Wait()
	}
	a.progress = p
}

// update makes a change with the live status off the screen.
func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn > 0 {
		fmt.Fprintf(p.w, "\x1b[%dA\x1b[J", p.drawn)
	}
	p.drawn = 0
	change()
	if !p.live || p.paused {
		return
	}
	const most = 12
	var lines []string
	for _, a := range p.running[:min(len(p.running), most)] {
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")[int(time.Since(a.began)/(200*time.Millisecond))%10]
		lines = append(lines, fmt.Sprintf("  %c %s  %s", spinner, a.text, time.Since(a.began).Round(time.Second)))
	}
	if p.modules != nil {
		lines = []string{"  " + p.modules.bar() + " " + p.modules.text(time.Now())}
	} else if p.status != "" {
		lines = append(lines, "  "+p.status)
	}
	for _, line := range lines {
		// A line that wrapped would be counted wrongly when it is erased.
		runes := []rune(strings.ReplaceAll(redact.Printable(line), "\n", " "))
		fmt.Fprintln(p.w, string(runes[:min(len(runes), max(1, cmp.Or(p.screen.Width, 80)-1))]))
	}
	p.drawn = len(lines)
}

// remind says what is slow, where there is no live status to show that.
func (p *progress) remind() {
	if p.modules != nil {
		if !p.live && !p.paused && time.Since(p.quietSince) >= modulesSilence {
			p.print("  … " + p.modules.text(time.Now()))
		}
		return
	}
	for i, a := range p.running {
		if !p.live && !a.remindAt.IsZero() && time.Now().After(a.remindAt) {
			p.print(fmt.Sprintf("  %s (%s)", a.text, time.Since(a.began).Round(time.Second)))
			p.running[i].remindAt = time.Now().Add(destroyReminder)
		}
	}
	patience := shortSilence
	if time.Since(p.newsAt) > time.Minute {
		patience = longSilence
	}
	if p.paused || p.live && len(p.running)+len(p.status) > 0 || time.Since(p.quietSince) < patience {
		return
	}
	var doing []string
	for _, a := range p.running {
		doing = append(doing, strings.Join(strings.Fields(a.text), " "))
	}
	newsAt := p.newsAt
	p.print(fmt.Sprintf("  … %s (%s)", redact.Printable(cmp.Or(strings.Join(doing, ", "), p.status, "working")), time.Since(newsAt).Round(time.Second)))
	p.newsAt = newsAt
}

func (p *progress) print(line string) {
	p.printed, p.newsAt, p.quietSince = true, time.Now(), time.Now()
	fmt.Fprintln(p.w, render.Inert(line))
}

func (p *progress) pause() { p.update(func() { p.paused, p.printed = true, true }) }

func (p *progress) begin(previews []bisect.Preview) {
	p.update(func() {
		p.newsAt, p.quietSince = time.Now(), time.Now()
		p.paused, p.several, p.parallel = false, len(previews) > 1, max(1, previews[0].Parallel)
		p.modules = countModules(previews)
		if previews[0].Subject == "" || previews[0].Command == "check" || previews[0].Command == "upgrade-path" {
			p.nameWidth = moveWidth
		}
	})
}

func (p *progress) close() {
	p.stop()
	p.update(func() { p.paused = true })
}

func (p *progress) track(key, text string) *activity {
	i := slices.IndexFunc(p.running, func(a activity) bool { return a.key == key })
	if i < 0 {
		i, p.running = len(p.running), append(p.running, activity{key: key, began: time.Now()})
	}
	p.running[i].text = text
	return &p.running[i]
}

func (p *progress) event(e bisect.Event) {
	p.update(func() {
		name, key := redact.Printable(e.Name), fmt.Sprint(e.Module, e.Trial, e.Name, e.Version)
		if p.several && e.Module != "" {
			name = redact.Printable(e.Module) + ": " + name
		}
		switch e.Kind {
		case bisect.Downloading:
			p.track(key, fmt.Sprintf("downloading %s %s  %s", name, e.Version, transferred(e)))
			if e.Done && !p.live {
				p.print(fmt.Sprintf("  fetched %s %s (%s)", name, e.Version, size(e.Bytes)))
			}
		case bisect.Destroying:
			a := p.track(key, fmt.Sprintf("destroying trial %s: %d of %d objects gone", name, e.Gone, e.Objects))
			if a.remindAt.IsZero() {
				a.remindAt = a.began.Add(slowDestroy)
			}
		case bisect.Masking:
			p.status = fmt.Sprintf("reading %d more schemas, to mask what they mark sensitive", e.Remaining)
		case bisect.ModuleChecked:
			p.moduleChecked(e.Results[0])
		case bisect.Answered:
			p.status, p.modules = "", nil
		case bisect.TrialStarted:
			if p.modules != nil {
				p.modules.running[e.Module] = true
			}
			p.track(key, fmt.Sprintf("%-10s %s", name, p.purposeOf(key, name, e)))
		case bisect.TrialEnded:
			if !e.Dropped && !p.several {
				p.trialEnded(name, p.purposeOf(key, name, e), e)
			}
		case bisect.RunStarted:
			p.print(fmt.Sprintf("The run's id is %s. If you leave, find it again with: tfbisect attach %[1]s --temporal HOST:PORT", e.Text))
		case bisect.Note:
			if !p.several || !slices.Contains(p.notes, e.Text) {
				p.print("Note: " + redact.Printable(e.Text))
				p.notes = append(p.notes, e.Text)
			}
		}
		if e.Done || e.Kind == bisect.TrialEnded {
			p.running = slices.DeleteFunc(p.running, func(a activity) bool { return a.key == key })
		}
	})
}

// purposeOf numbers a trial when it first shows, so that its lines tell it from its repeats.
func (p *progress) purposeOf(key, name string, e bisect.Event) string {
	if p.purposes == nil {
		p.purposes = render.Purposes{}
	}
	a := p.track(key, name)
	if a.purpose == "" {
		a.purpose = p.purposes.Next(name, e.Purpose)
	}
	return a.purpose
}

func (p *progress) trialEnded(name, purpose string, e bisect.Event) {
	text := redact.Printable(e.Text)
	if e.Focused {
		text = "(part of the module) " + text
	}
	// A name that lists several moves goes on in the last column, so that the others stay in line.
	if runes := []rune(name); len(runes) > p.nameWidth && p.nameWidth == moveWidth {
		name, text = string(runes[:moveWidth-1])+"…", strings.TrimSuffix(name+": "+text, ": ")
	}
	verdict := fmt.Sprintf("%s %-*s %-10s", render.Mark(e.Verdict), p.nameWidth, name, cmp.Or(string(e.Verdict), "ran"))
	p.print(strings.TrimRight(fmt.Sprintf("  %s %6s  %-12s %s", p.screen.Paint(e.Verdict, verdict), e.Duration.Round(100*time.Millisecond), purpose, text), " "))
	p.spent, p.ended = p.spent+e.Duration, p.ended+1
	var parts []string
	for _, b := range e.Ranges {
		parts = append(parts, fmt.Sprintf("%s between %s and %s", b.Kind, b.Before, b.After))
	}
	if e.Untried > 0 {
		parts = append(parts, fmt.Sprintf("%d untried", e.Untried))
	}
	if rounds := (e.Remaining + p.parallel - 1) / p.parallel; rounds > 0 {
		parts = append(parts, fmt.Sprintf("about %s left", max(time.Second, (p.spent/time.Duration(p.ended)*time.Duration(rounds)).Round(time.Second))))
	}
	p.status = strings.Join(parts, ", ")
}

func transferred(e bisect.Event) string {
	if e.Total > 0 {
		return fmt.Sprintf("%d%% of %s", 100*e.Bytes/e.Total, size(e.Total))
	}
	return size(e.Bytes)
}

func size(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
