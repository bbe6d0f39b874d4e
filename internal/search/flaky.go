package search

import (
	"fmt"
	"math"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

const (
	// sureEnough is the probability that a boundary must reach before it is named.
	sureEnough = 0.995
	// priorFails says that a failure which someone has noticed is unlikely to be very rare.
	priorFails = 2
	// maxFlakyTrials bounds what a failure that hardly ever shows may cost.
	maxFlakyTrials = 500
)

// weigh searches one side for a failure that shows only some of the time.
//
// The model: from the bad end outwards, the first k testable releases each fail with the same unknown probability,
// and the rest never do. Beforehand every k is equally likely, and the probability is Beta(2, 1). One failure then rules out all
// smaller k, and passes count against a larger k by a beta function, in which the probability is integrated out.
func (a *assessment) weigh(c *conclusion, side int) {
	v, far := c.view, a.farEnd(side)
	if a.onSide(a.good, c.badEnd, side) {
		far = a.good
	}
	var testable, passes []int
	fails, least := 0, 0
	for i := c.badEnd; i != far+side; i += side {
		if t := v.tally(i); v.verdict(i) != judge.Untestable {
			fails += t.bad
			if t.bad > 0 {
				least = len(testable)
			}
			testable, passes = append(testable, i), append(passes, t.good)
		}
	}
	// chance[k] is the probability that testable[k] is the last bad release.
	chance, total, passed := make([]float64, len(testable)), 0.0, 0
	// rates[k] is then the probability that a bad release fails next time.
	rates := make([]float64, len(testable))
	var base, rate float64
	for k := range testable {
		passed += passes[k]
		if k < least {
			continue
		}
		if k == least {
			base = logBeta(fails+priorFails, passed+1)
		}
		chance[k] = math.Exp(logBeta(fails+priorFails, passed+1) - base)
		total += chance[k]
		rates[k] = float64(fails+priorFails) / float64(fails+priorFails+passed+1)
		rate += chance[k] * rates[k]
	}
	rate /= total
	// Passes only ever count against larger k, so the last release that failed is always the likeliest.
	sure := chance[least] / total
	c.rate = rate
	if c.confidence == 0 || sure < c.confidence {
		c.confidence = sure
	}
	if least+1 < len(testable) {
		c.boundaries = append(c.boundaries, boundary{good: testable[least+1], bad: testable[least]})
	}
	// One failure alone may have been something else, so it must show again.
	if again := v.tally(testable[least]).bad >= 2 || least+1 == len(testable); sure >= sureEnough && again {
		return
	}
	c.done = false
	if len(a.trials) >= maxFlakyTrials {
		a.stop = fmt.Sprintf("after %d trials the failure, which shows about %.0f%% of the time, is still not pinned down: "+
			"narrow the range with --good and --bad", len(a.trials), 100*rate)
		return
	}
	// Try the release whose outcome says most about k. One that is known to be bad says something too: the more
	// often it fails, the more a pass elsewhere means.
	best, most, failing, noise := least, 0.0, 0.0, 0.0
	for k := len(testable) - 1; k >= least && sure < sureEnough; k-- {
		failing += chance[k] / total * rates[k]
		noise += chance[k] / total * entropy(rates[k])
		if information := entropy(failing) - noise; information > most {
			best, most = k, information
		}
	}
	a.keepOpen(c.badEnd, far)
	a.want(v, testable[best], trial.Narrow)
	for v.tally(testable[best]).spoilt == 0 && a.room() > 0 {
		a.add(a.wish(testable[best], v.Steps(), trial.Narrow))
	}
}

func logBeta(x, y int) float64 {
	a, _ := math.Lgamma(float64(x))
	b, _ := math.Lgamma(float64(y))
	c, _ := math.Lgamma(float64(x + y))
	return a + b - c
}

func entropy(p float64) float64 {
	if p <= 0 || p >= 1 {
		return 0
	}
	return -p*math.Log(p) - (1-p)*math.Log(1-p)
}
