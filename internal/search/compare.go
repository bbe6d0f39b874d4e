package search

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Compared is what was found beyond the searches, when the present was compared with another selection.
type Compared struct {
	// Now judges the present by itself.
	Now Search `json:"now"`
	// Since is the oldest commit that the present was compared with, and Upgraded is set if the moves lead from the
	// present to what init -upgrade would give.
	Since    release.Version `json:"since,omitempty"`
	Upgraded bool            `json:"upgraded,omitempty"`
	Moves    []Moved         `json:"moves,omitempty"`
	Tried    []TriedSet      `json:"tried,omitempty"`
	// Working is the newest selection that was tried and works. It is nil unless upgrades were looked for.
	Working *trial.Selection `json:"working,omitempty"`
	// Broken is set when the present should work, and does not.
	Broken bool `json:"broken,omitempty"`
	// Mended is set in place of that when a build works where the present does not.
	Mended bool `json:"mended,omitempty"`
	// LockedUntried is set when the releases that worked last night were taken for the present. The next night must not do
	// so again, or a change in the cloud that breaks only the locked ones would never show.
	LockedUntried bool `json:"locked_untried,omitempty"`
	// Round is the last of the job's rounds that was begun.
	Round int `json:"round,omitempty"`
	// Unknown says what kept a failure from getting a culprit.
	Unknown string `json:"unknown,omitempty"`
	// Unproven says why the user's own run may fail, although the search found no release to blame.
	Unproven string `json:"unproven,omitempty"`
}

// Moved is one axis on which two states differ.
type Moved struct {
	Axis trial.Axis      `json:"axis,omitzero"`
	From release.Version `json:"from"`
	To   release.Version `json:"to"`
	// Cleared is set when a trial with it at To showed no failure that the earlier state lacks.
	Cleared bool `json:"cleared,omitempty"`
}

// comparer is the one search for culprits. It takes each pair of selections that the job has in turn.
type comparer struct {
	*Session
	Compared
	// start is what is taken for the present, and now its trial.
	start job.Start
	now   *trial.Trial
	// found are the searches that gave a boundary, and without the last search that gave none.
	found   []Search
	without *Search
	// searched are the axes whose releases have been searched for the failures that they cover.
	searched []trial.Axis
	// ceiling is the present, with each culprit held before its failures start.
	ceiling trial.Selection
}

// findCulprits starts from the present. A night like the last starts from the releases that worked then, and saves the
// trial of the locked ones if those releases still show nothing and a newer one still fails.
func (s *Session) findCulprits() (Answer, error) {
	j := s.Job
	start, unchanged := j.FromLastNight()
	if !unchanged {
		return s.compareFrom(j.FromPresent())
	}
	t, err := s.one(s.taskAt(start.At, trial.Compare, start.Label).once())
	if err != nil {
		return Answer{}, err
	}
	if !t.Observation.Stopped && len(j.Question().Shown(t)) == 0 {
		answer, err := s.compareFrom(start)
		if err != nil {
			return Answer{}, err
		}
		if len(answer.Searches) > 0 {
			s.noteLockedUntried(&answer)
			return answer, nil
		}
	}
	return s.compareFrom(j.FromPresent())
}

// noteLockedUntried keeps an answer from speaking for locked releases that have had no trial.
func (s *Session) noteLockedUntried(answer *Answer) {
	if s.wholeTrial(s.Job.Base) == nil {
		answer.Compared.LockedUntried = true
		answer.Notes = append(answer.Notes, "the locked versions were not tried, since nothing has changed: the next check tries them")
	}
}

// compareFrom holds the present against the past. If that explains nothing it searches the releases of whatever fails, and
// then holds the present against what init -upgrade would give. Last it goes on to whatever else can be the cause. It
// leaves out what the job's goal does not have.
func (s *Session) compareFrom(start job.Start) (Answer, error) {
	j, goal := s.Job, s.Job.Goal()
	c := &comparer{Session: s, start: start, ceiling: start.At}
	for _, stage := range []struct {
		wanted bool
		run    func() error
	}{
		{!j.OneLine() && !j.Unmoved(), c.tryPresent},
		{goal.Past, c.compareWithPast},
		{goal.Ends, c.searchReleases},
		{goal.Upgrade && !j.OneLine(), c.compareWithUpgrade},
		{len(j.Further) > 0, c.searchFurther},
	} {
		if !stage.wanted || c.halted() {
			continue
		}
		if err := stage.run(); err != nil {
			return Answer{}, err
		}
	}
	c.doubtCommits()
	c.clearCompanions()
	if err := c.earnAllClear(); err != nil {
		return Answer{}, err
	}
	slices.SortStableFunc(c.found, func(x, y Search) int { return judge.Gravity(x.Failure.Finding) - judge.Gravity(y.Failure.Finding) })
	answer := Answer{Searches: c.found}
	if len(c.found) == 0 && c.without != nil && (goal.Past || goal.Ends) {
		answer.Searches = []Search{*c.without}
	}
	if !j.OneLine() || slices.ContainsFunc(c.found, func(s Search) bool { return !s.Axis.Equal(j.Axis) }) {
		answer.Compared = &c.Compared
	}
	return answer, nil
}

// tryPresent tries the present, which every pair of selections has on one side.
func (c *comparer) tryPresent() (err error) {
	j := c.Job
	present := c.taskAt(c.start.At, trial.End, c.start.Label)
	if _, err := c.gather(c.headStart(present)...); err != nil {
		return err
	}
	if c.now, err = c.one(present); err == nil {
		c.Now = alone(j.Question(), j.Axis, c.now)
	}
	return err
}

// headStart lists the trials that a routine job begins with. Most such jobs are clean, and then need no others.
func (c *comparer) headStart(present task) (tasks []task) {
	j := c.Job
	upgrades := j.Goal().Routine && len(c.start.Moves) > 0
	if upgrades {
		tasks = append(tasks, present)
	}
	// A root with a known regression is not likely to be clean.
	if plain, saves := c.plainInPlaceOf(j.Upgraded()); saves && len(j.Guesses) == 0 {
		return append(tasks, plain)
	}
	if upgrades && j.Slots > 1 {
		// The newest selection is needed only if the present works, so it gets no retry yet.
		tasks = append(tasks, c.upgradeBlamer().task(j.Upgraded()).once())
	}
	return tasks
}

func (c *comparer) halted() bool { return c.without != nil && c.without.Halted }

// satisfied reports whether no further failure is to be attributed.
func (c *comparer) satisfied() bool { return len(c.found) > 0 && !c.Job.AttributesAll() || c.halted() }

// question leaves out what is no failure of the present. Earlier files, held against today's state, plan changes and
// meet errors that the user does not have.
func (c *comparer) question() judge.Question {
	q := c.Job.Question()
	if c.Job.StateFrom != "" {
		q.Present = c.Job.Base.Commit
	}
	q.Ignore = func(f finding.Finding) bool {
		like := q.Like(f)
		if like.Tentative && f.Action == finding.Create && !c.fromRemoteModule(f) {
			return true
		}
		like.Study(c.now)
		if shown := like.In(c.now); shown != nil {
			return q.Present != "" && !judge.SameValues(f, *shown)
		}
		return like.Verdict(c.now) == judge.Good || f.Class != "" && f.Class != finding.Environment
	}
	return q
}

// fromRemoteModule reports whether a remote module adds a resource to the user's state. Any other new resource is one
// that the user has asked for.
func (c *comparer) fromRemoteModule(f finding.Finding) bool {
	inside := func(l job.Line) bool { return l.Axis.InFiles() && l.Axis.Covers(f) }
	return c.Job.StateFrom != "" && slices.ContainsFunc(c.Job.Lines(), inside)
}

// remaining lists the failures that the ceiling still shows. Sure is unset if its trial cannot tell.
func (c *comparer) remaining() (failures []finding.Finding, sure bool, err error) {
	wanted := c.taskAt(c.ceiling, trial.Compare, "now, without the culprits")
	t, err := c.one(wanted)
	if err != nil {
		return nil, false, err
	}
	for _, f := range c.question().Shown(t) {
		failures = append(failures, *f.In(t))
	}
	return failures, len(failures) > 0 || !t.Observation.Stopped, nil
}

// list makes these the moves that the answer shows.
func (c *comparer) list(moves []job.Move) {
	var listed []Moved
	for _, m := range moves {
		listed = append(listed, Moved{Axis: m.Axis, From: m.From(), To: m.To()})
	}
	c.Moves = listed
}

// take adds what one blamer found.
func (c *comparer) take(b *blamer) {
	if start := c.wholeTrial(b.start); start != nil && !c.Upgraded {
		// Against the failures that were found, or else against those that remain.
		q := c.question()
		if len(b.found) > 0 {
			q.Only = new(b.found[0][0].Failure.Sample())
		}
		tried := judged(q.Gravest(start), start, "")
		tried.Purpose = trial.Compare
		c.Tried = append(c.Tried, TriedSet{b.start, tried})
	}
	c.Tried, c.ceiling, c.without = append(c.Tried, b.tried...), b.ceiling, cmp.Or(b.stuck, c.without)
	for _, searches := range b.found {
		c.found, c.Unknown = append(c.found, c.apart(searches)...), b.unknown
	}
	if b.working == nil {
		return
	}
	for i, m := range c.Moves {
		blamed := slices.ContainsFunc(c.found, func(s Search) bool { return s.Axis.Equal(m.Axis) || slices.ContainsFunc(s.Partners, m.Axis.Equal) })
		tried := m.Axis.Point(b.start) == m.From && m.Axis.Point(*b.working) == m.To
		c.Moves[i].Cleared = !blamed && (m.Cleared || tried)
	}
}

// apart is what the answer gets of one axis's searches: the first, which has all the culprits. A nightly job gets one for
// each failure instead, since its history may know some of them and not others.
func (c *comparer) apart(searches []Search) []Search {
	if c.Job.Goal().Past {
		return searches[:1]
	}
	searches[0].Culprits = nil
	return searches
}
