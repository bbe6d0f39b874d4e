package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
)

func play(p *progress) {
	for _, e := range []bisect.Event{
		{Kind: bisect.Downloading, Name: "hashicorp/aws", Version: "5.1.0", Bytes: 25e6, Total: 100e6},
		{Kind: bisect.TrialStarted, Trial: 1, Name: "5.0.0", Purpose: "end"},
		{Kind: bisect.TrialStarted, Trial: 2, Name: "5.9.0", Purpose: "end"},
		{
			Kind: bisect.TrialEnded, Trial: 2, Name: "5.9.0", Purpose: "end", Verdict: bisect.Bad, Text: "error on a.\x1b[2Jb", Duration: 10 * time.Second,
			Ranges: []bisect.Boundary{{Kind: bisect.Regression, Before: "5.0.0", After: "5.9.0"}}, Untried: 8, Remaining: 6,
		},
	} {
		p.event(e)
	}
}

func TestTerminalShowsWhatIsGoingOn(t *testing.T) {
	var screen strings.Builder
	play(&progress{w: &screen, live: true, parallel: 2, screen: render.Terminal{Width: 80}})
	frames := strings.Split(screen.String(), "\x1b[J")
	last := frames[len(frames)-1]
	for _, want := range []string{"✗ 5.9.0", "error on a.b", "hashicorp/aws 5.1.0  25% of 100.0 MB", "5.0.0      end", "between 5.0.0 and 5.9.0, 8 untried, about 30s left"} {
		if !strings.Contains(last, want) {
			t.Errorf("%q is missing from:\n%s", want, last)
		}
	}
	if strings.Contains(last, "\x1b") {
		t.Errorf("colour that was not asked for: %q", last)
	}
}

func TestPipeGetsPlainLines(t *testing.T) {
	var pipe strings.Builder
	play(&progress{w: &pipe, parallel: 2, nameWidth: versionWidth})
	if want := "  ✗ 5.9.0      bad           10s  end          error on a.b\n"; pipe.String() != want {
		t.Errorf("got %q", pipe.String())
	}
}

func TestRepeatsAreToldApart(t *testing.T) {
	var pipe strings.Builder
	p := &progress{w: &pipe, parallel: 2}
	for _, kind := range []bisect.EventKind{bisect.TrialStarted, bisect.TrialEnded} {
		p.event(bisect.Event{Kind: kind, Trial: 1, Name: "5.9.0", Purpose: "confirm"})
		p.event(bisect.Event{Kind: kind, Trial: 2, Name: "5.9.0", Purpose: "confirm", Focused: true})
	}
	if got, want := strings.Join(strings.Fields(pipe.String()), " "), "· 5.9.0 ran 0s confirm · 5.9.0 ran 0s confirm 2 (part of the module)"; got != want || len(p.running) > 0 {
		t.Errorf("got %q, with %v still running", got, p.running)
	}
}

func TestASilenceIsBrokenWithWhatIsRunning(t *testing.T) {
	var pipe strings.Builder
	p := &progress{w: &pipe, parallel: 1, newsAt: time.Now(), quietSince: time.Now()}
	p.event(bisect.Event{Kind: bisect.Masking, Remaining: 3})
	if p.remind(); pipe.Len() > 0 {
		t.Errorf("it did not wait: %q", pipe.String())
	}
	p.quietSince = p.quietSince.Add(-shortSilence)
	if p.remind(); !strings.Contains(pipe.String(), "reading 3 more schemas") {
		t.Errorf("got %q", pipe.String())
	}
}

// playModules checks three modules, of which one has ended and one is running.
func playModules(p *progress) {
	p.begin([]bisect.Preview{{Module: "a"}, {Module: "b"}, {Module: "c"}, {Module: "d", Problem: "unreadable"}})
	p.modules.began = time.Now().Add(-10 * time.Second)
	for _, e := range []bisect.Event{
		{Kind: bisect.TrialStarted, Module: "a", Trial: 1, Name: "locked"},
		{Kind: bisect.TrialStarted, Module: "b", Trial: 1, Name: "locked"},
		{Kind: bisect.TrialEnded, Module: "a", Trial: 1, Name: "locked"},
		{Kind: bisect.ModuleChecked, Module: "a", Results: []*bisect.Result{{Module: "a", Check: &bisect.Checked{Status: bisect.Clean}}}},
	} {
		p.event(e)
	}
}

func TestALogGetsALineForEachModule(t *testing.T) {
	var pipe strings.Builder
	p := &progress{w: &pipe}
	playModules(p)
	p.quietSince = p.quietSince.Add(-2 * longSilence)
	p.remind()
	if want := "  [1/3] ✓ a: clean\n"; pipe.String() != want {
		t.Errorf("got %q", pipe.String())
	}
	p.quietSince = p.quietSince.Add(-modulesSilence)
	if p.remind(); !strings.Contains(pipe.String(), "… 1 done, 1 running, 1 left") {
		t.Errorf("no sign of life: %q", pipe.String())
	}
}

func TestATerminalGetsOneBarForAllModules(t *testing.T) {
	var screen strings.Builder
	playModules(&progress{w: &screen, live: true})
	frames := strings.Split(screen.String(), "\x1b[J")
	if last, want := frames[len(frames)-1], "  ██████░░░░░░░░░░░░░░ 1 done, 1 running, 1 left, about 20s to go\n"; last != want {
		t.Errorf("got %q", last)
	}
}

func TestALongNameKeepsTheColumns(t *testing.T) {
	var pipe strings.Builder
	p := &progress{w: &pipe, parallel: 1, nameWidth: moveWidth}
	const long = "archive 2.4.1 + null 3.3.0 + random 3.9.0"
	column := func(name string) int {
		pipe.Reset()
		p.event(bisect.Event{Kind: bisect.TrialEnded, Name: name, Verdict: bisect.Good, Purpose: "compare"})
		before, _, _ := strings.Cut(pipe.String(), "good")
		return len([]rune(before))
	}
	if column("locked") != column(long) || !strings.Contains(pipe.String(), long) {
		t.Errorf("got %q", pipe.String())
	}
}
