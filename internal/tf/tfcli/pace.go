package tfcli

import "time"

// pacer lets a long plan's lines gather in the pipe. The core prints two for each resource that it refreshes, and to be
// woken for each line costs several times what reading it does.
type pacer struct {
	began time.Time
	// ready is when the reader last went back to the pipe, and paused when its last pause began.
	ready, paused time.Time
	// total counts the bytes that have been read, and gathered those since the last pause began.
	total, gathered int
}

const (
	// pacedAfter spares every command that prints too little for its lines to cost anything.
	pacedAfter = 256 << 10
	// batchSize is well below what a pipe holds, so that the core seldom has to wait for the reader.
	batchSize = 16 << 10
	// emptyPipe is a wait for a line which shows that no more had gathered.
	emptyPipe = 500 * time.Microsecond
	// pauseShare keeps a pause, and so the delay in noticing the command's end, to a hundredth of the command's time.
	pauseShare = 100
	// longestPause keeps the answer to an interrupt quick, however long the command has run.
	longestPause = 250 * time.Millisecond
)

func newPacer() *pacer {
	now := time.Now()
	return &pacer{began: now, ready: now, paused: now}
}

// pace is told of some bytes once they have been read, and when they came. If the reader had to wait for them, it sleeps
// while the next batch gathers. The time that reading took is no waiting: to pause for that would put a slow reader
// ever further behind.
func (p *pacer) pace(size int, came time.Time) {
	now := time.Now()
	p.total += size
	p.gathered += size
	if p.total >= pacedAfter && came.Sub(p.ready) >= emptyPipe && p.gathered > 0 {
		timeForBatch := now.Sub(p.paused) / time.Duration(p.gathered) * batchSize
		p.paused, p.gathered = now, 0
		time.Sleep(min(timeForBatch, now.Sub(p.began)/pauseShare, longestPause))
	}
	p.ready = time.Now()
}
