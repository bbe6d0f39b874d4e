package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Floor is what a search of a false lower bound says beyond its boundary.
type Floor struct {
	// Working is the lowest selection that works. It is nil if none was found.
	Working *trial.Selection `json:"working,omitempty"`
	// Flaws are the failures of the releases above the floor that happened to be tried.
	Flaws []Group `json:"flaws,omitempty"`
}

func (b *blamer) leadsDown() bool {
	return slices.ContainsFunc(b.moves, func(m job.Move) bool { return m.Down })
}

// findFloors raises an axis to where one failure ends, for as long as there is one. Following one failure at a time
// keeps a later release with a failure of its own from passing for the floor.
func (b *blamer) findFloors(lowest trial.Selection) error {
	// From empty state an older module may well plan other resources.
	b.question.Ignore = judge.Expected
	verdict, err := b.clearCeiling(b.raise)
	if err != nil {
		return err
	}
	if verdict == judge.Good {
		if err := b.lowerAgain(lowest); err != nil {
			return err
		}
		b.working = new(b.ceiling)
	}
	return b.oneForEachBound()
}

// weigh compares a selection with the start. On the way down any error that stops it counts, even if the plugin does not
// load or the user asks about another kind of failure, since the module cannot be used with it.
func (b *blamer) weigh(at trial.Selection) (judge.Verdict, *judge.Failure, *trial.Trial, error) {
	listed := len(b.tried)
	verdict, failure, t, err := b.compare(b.question, at)
	if err != nil || !b.leadsDown() || verdict != judge.Untestable || judge.Troubled(t) {
		return verdict, failure, t, err
	}
	blocker, blocked := t.Observation.Blocker()
	if !blocked {
		return verdict, failure, t, nil
	}
	q := b.question
	q.Only, b.tried = &blocker, b.tried[:listed]
	return b.compare(q, at)
}

// raise finds where a failure of the ceiling ends, and moves the ceiling there.
func (b *blamer) raise(failure *judge.Failure, t *trial.Trial) error {
	q, shown := b.question, *failure.In(t)
	q.Only = cmp.Or(failure.Sample, &shown)
	searches, err := b.search(q, shown)
	if err == nil && len(searches) == 0 && (b.stuck == nil || !b.stuck.Halted) {
		searches, err = b.searchFromCeiling(q, shown)
	}
	if err != nil || len(searches) == 0 {
		return err
	}
	b.found, b.unknown, b.stuck = append(b.found, searches), "", nil
	b.ceiling, err = b.completeToward(heldBefore(b.ceiling, searches), b.start)
	return err
}

// searchFromCeiling raises each axis in turn, with the others at the ceiling, until one ends a failure. It is for low
// releases that run only with each other, as an old provider and an old core may. An axis that only puts another
// error in the failure's place is the last resort.
func (b *blamer) searchFromCeiling(q judge.Question, shown finding.Finding) (lastResort []Search, _ error) {
	for _, m := range b.likelyFirst(shown).moves {
		searches, err := b.follow(b.lineAlong(m, b.ceiling, q), between(b.moves, b.ceiling, b.start))
		if err != nil {
			return nil, err
		}
		switch s := searches[0]; {
		case len(s.Boundaries) == 0:
		case slices.ContainsFunc(s.Trials, func(t Judged) bool { return t.Verdict == judge.Good }):
			return searches, nil
		case lastResort == nil:
			lastResort = searches
		}
	}
	return lastResort, nil
}

// lowerAgain takes back each raise that a later one has made needless. That can only be one whose search had another
// axis low too.
func (b *blamer) lowerAgain(lowest trial.Selection) error {
	for i := len(b.found) - 2; i >= 0; i-- {
		s := b.found[i][0]
		if len(b.moved(s.Held)) < 2 || b.raisedAgain(i) {
			continue
		}
		at, others := lowest, slices.Delete(slices.Clone(b.found), i, i+1)
		for _, searches := range others {
			at = heldBefore(at, searches)
		}
		room := between(b.moves, at, b.ceiling)
		// What a module requires keeps init from a lower provider. Nothing keeps it from a lower module.
		if s.Axis.InFiles() {
			room = except(room, s.Axis)
		}
		at, err := b.completeWithin(at, room)
		if err != nil {
			return err
		}
		verdict, _, _, err := b.weigh(at)
		if err != nil {
			return err
		}
		if verdict == judge.Good {
			b.ceiling, b.found = at, others
		}
	}
	return nil
}

// raisedAgain reports whether the axis of one of the searches has a later search.
func (b *blamer) raisedAgain(index int) bool {
	return slices.ContainsFunc(b.found[index+1:], func(later []Search) bool { return later[0].Axis.Equal(b.found[index][0].Axis) })
}

// oneForEachBound keeps of each axis the search that ends at its floor, with what the earlier ones have seen.
func (b *blamer) oneForEachBound() error {
	var kept [][]Search
	for i, searches := range b.found {
		if b.raisedAgain(i) {
			continue
		}
		last := searches[0]
		last.Floor = &Floor{Working: b.working}
		var met []Judged
		for k, earlier := range b.found[:i+1] {
			s := earlier[0]
			if !s.Axis.Equal(last.Axis) {
				continue
			}
			met = append(met, s.Trials...)
			if k < i {
				last.Notes = append(last.Notes, fmt.Sprintf("%s has another failure, which %s does not show: %s",
					b.Job.Label(s.Axis, s.Failure.At), s.Boundaries[0].After, s.Failure.Summary()))
			}
		}
		if err := b.findFlaws(&last, met); err != nil {
			return err
		}
		kept = append(kept, []Search{last})
	}
	b.found = kept
	return nil
}

// findFlaws adds the releases above the floor that failed when they were met, and fail with all else at the start too.
func (b *blamer) findFlaws(s *Search, met []Judged) error {
	start := b.wholeTrial(b.start)
	if b.working == nil || start == nil {
		return nil
	}
	floor := slices.Index(s.Candidates, s.Axis.Point(b.ceiling))
	for i := floor + 1; i < len(s.Candidates); i++ {
		v := s.Candidates[i]
		failed := slices.IndexFunc(met, func(tried Judged) bool {
			verdict, _ := b.question.Compare(start, b.Table.Rows[tried.Number-1], false)
			return tried.Version == v && verdict != judge.Good
		})
		if failed < 0 {
			continue
		}
		at, err := b.completeToward(s.Axis.Move(b.start, v), b.ceiling)
		if err != nil {
			return err
		}
		verdict, failure, t, err := b.weigh(at)
		if err != nil {
			return err
		}
		if verdict != judge.Bad {
			continue
		}
		flaw := Group{Finding: *failure.In(t), At: v, Versions: []release.Version{v}}
		s.Floor.Flaws, s.Verdicts[i] = append(s.Floor.Flaws, flaw), met[failed].Verdict
		s.Notes = append(s.Notes, fmt.Sprintf("%s is above the floor, and has a failure of its own: %s", b.Job.Label(s.Axis, v), flaw.Summary()))
	}
	return nil
}

// endsIn reports whether a trial that another error has stopped is to count as one in which a line's failure has ended.
// It does below a floor: that error is followed next, where trying every such release might take hundreds of trials.
func (v view) endsIn(t *trial.Trial) bool {
	if v.Sample == nil || !v.toFloor {
		return false
	}
	_, blocked := t.Observation.Blocker()
	return blocked
}

// raiseBounds is the remedy for false lower bounds. It rests on a plain trial of the lowest selection that its patch allows.
func (s *Session) raiseBounds(blamed []Search) (*Remedy, error) {
	working := blamed[0].Floor.Working
	if working == nil {
		return &Remedy{Why: "no lowest set that works was found"}, nil
	}
	r := &Remedy{Releases: *working, Raises: true}
	for _, m := range s.Job.Moves {
		cure := Cure{Axis: m.Axis, To: m.Axis.Point(*working), Fixed: true, Partner: true}
		if i := slices.IndexFunc(blamed, func(found Search) bool { return found.Axis.Equal(m.Axis) }); i >= 0 {
			cure.Partner, cure.NeededBy = false, blamed[i].Failure.Finding.Address
		}
		// A provider that a module takes along needs no bound of its own, but a module that a provider takes along does.
		if cure.To != m.To() && (!cure.Partner || m.Axis.InFiles()) {
			r.Cures = append(r.Cures, cure)
		}
	}
	var err error
	r.Why, err = s.tryPatch(*r, s.wholeTrial(*working))
	return r, err
}
