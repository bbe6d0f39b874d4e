package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/release"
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

// fromFirst finds the first point that fits, given that all later ones then do, and returns the points from there on.
func fromFirst(points []release.Version, fits func(release.Version) (bool, error)) ([]release.Version, error) {
	// The points that fit are the bad side of the halving.
	h := halving{good: -1, bad: len(points)}
	// The last point goes first, since none fits if it does not.
	for next := h.open(); len(next) > 0; next = h.next(1) {
		ok, err := fits(points[next[0]])
		switch {
		case err != nil:
			return nil, err
		case ok:
			h.bad = next[0]
		default:
			h.good = next[0]
		}
	}
	return points[h.bad:], nil
}
