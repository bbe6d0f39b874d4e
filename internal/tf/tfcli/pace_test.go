package tfcli

import (
	"testing"
	"testing/synctest"
	"time"
)

const pacedLines = 6000

// readPaced has a core print lines into a pipe of the usual size, with a gap before each, in a bubble's time.
// It returns how often the reader found the pipe empty, and by what share it made the command longer.
func readPaced(lines int, gap func(line int) time.Duration) (waits int, delay float64) {
	const lineSize = 512
	pipe := make(chan struct{}, 64<<10/lineSize)
	began, p := time.Now(), newPacer()
	var unhindered time.Duration
	go func() {
		defer close(pipe)
		for line := range lines {
			unhindered += gap(line)
			time.Sleep(gap(line))
			pipe <- struct{}{}
		}
	}()
	for range pipe {
		p.pace(lineSize, time.Now())
		if synctest.Wait(); len(pipe) == 0 {
			waits++
		}
	}
	return waits, float64(time.Since(began)-unhindered) / float64(unhindered)
}

func TestALongPlanIsReadInBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waits, _ := readPaced(pacedLines, func(int) time.Duration { return 5 * time.Millisecond })
		if waits > pacedLines/5 {
			t.Errorf("the reader was woken %d times for %d lines", waits, pacedLines)
		}
	})
}

func TestPacingHardlyDelaysTheCore(t *testing.T) {
	for name, gap := range map[string]func(int) time.Duration{
		"steady":      func(int) time.Duration { return time.Millisecond },
		"ever faster": func(line int) time.Duration { return time.Duration(pacedLines-line) * time.Microsecond },
		"in bursts that overflow the pipe": func(line int) time.Duration {
			if line%300 == 0 {
				return 20 * time.Millisecond
			}
			return 10 * time.Microsecond
		},
		"a flood after a long wait": func(line int) time.Duration {
			if line == 1000 {
				return time.Minute
			}
			return 600 * time.Microsecond
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, delay := readPaced(pacedLines, gap); delay > 0.05 {
				t.Errorf("%s: the command took %.1f%% longer", name, 100*delay)
			}
		})
	}
}

func TestAShortPlanIsNotPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, delay := readPaced(400, func(int) time.Duration { return time.Second }); delay != 0 {
			t.Errorf("the command took %.1f%% longer", 100*delay)
		}
	})
}

func TestAPauseIsShortHoweverLongThePlanHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer()
		p.pace(pacedAfter, time.Now())
		time.Sleep(time.Hour)
		before := time.Now()
		if p.pace(1, before); time.Since(before) > time.Second {
			t.Errorf("the reader paused for %s", time.Since(before))
		}
	})
}

func TestAReaderThatIsSlowItselfDoesNotPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perLine = 2 * time.Millisecond
		began, p := time.Now(), newPacer()
		for range pacedLines {
			came := time.Now()
			time.Sleep(perLine)
			p.pace(512, came)
		}
		if took := time.Since(began); took != pacedLines*perLine {
			t.Errorf("reading took %s", took)
		}
	})
}
