package tfcli

import "time"

// pace lets a long output's lines gather in the pipe. A large plan prints thousands one by one, and to wake up for each
// costs more than to read it.
type pace struct {
	lines int
	last  time.Time
}

const (
	// longOutput is the number of lines up to which none is held up.
	longOutput = 500
	// A line that comes more than emptyPipe after the one before was waited for, and the next are given time to gather.
	emptyPipe = 200 * time.Microsecond
	gathering = 40 * time.Millisecond
)

// gather is called once a line has been dealt with, with the time at which it came.
func (p *pace) gather(came time.Time) {
	if p.lines++; p.lines > longOutput && came.Sub(p.last) > emptyPipe {
		time.Sleep(gathering)
	}
	p.last = time.Now()
}
