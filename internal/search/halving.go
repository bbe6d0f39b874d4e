package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/judge"
)

// evenCut is the place of cut c among n that part the stretch between two places evenly. C counts from 1.
func evenCut(from, to, c, n int) int { return from + (2*c*(to-from)+n+1)/(2*(n+1)) }

// halving narrows down where a verdict changes among places in a row, which are good up to some place and bad after it.
type halving struct {
	// good and bad are the nearest places that are known to be so. Good is the lesser.
	good, bad int
	// untestable says nothing of the places around it.
	untestable []int
}

// open lists the places between the two that are worth a trial, the nearest to the bad one first.
func (h *halving) open() (places []int) {
	for place := h.bad - 1; place > h.good; place-- {
		if !slices.Contains(h.untestable, place) {
			places = append(places, place)
		}
	}
	return places
}

// next lists up to n open places that part the others evenly, the nearest to the bad one first.
func (h *halving) next(n int) (places []int) {
	open := h.open()
	n = min(n, len(open))
	for c := 1; c <= n; c++ {
		places = append(places, open[evenCut(-1, len(open), c, n)])
	}
	return places
}

// note takes in a place's verdict, unless that place has been left behind.
func (h *halving) note(place int, verdict judge.Verdict) {
	switch {
	case place <= h.good || place >= h.bad:
	case verdict == judge.Good:
		h.good = place
	case verdict == judge.Bad:
		h.bad = place
	default:
		h.untestable = append(h.untestable, place)
	}
}
