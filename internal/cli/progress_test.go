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
	if want := "  ✗ 5.9.0      bad           10s  end      error on a.b\n"; pipe.String() != want {
		t.Errorf("got %q", pipe.String())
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
