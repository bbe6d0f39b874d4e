package search

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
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
	// now is the trial of the present, and presentName what the progress calls that.
	now         *trial.Trial
	presentName string
	// presentFails is set when that trial shows a failure which is to be explained.
	presentFails bool
	// found are the searches that gave a boundary, and without the last search that gave none.
	found   []Search
	without *Search
	// searched are the axes whose releases have been searched for the failures that they cover.
	searched []trial.Axis
	// ceiling is the present, with each culprit held before its failures start.
	ceiling trial.Selection
}

// findCulprits holds the present against the past. If that explains nothing it searches the releases of whatever fails, and
// then holds the present against what init -upgrade would give. Last it goes on to whatever else can be the cause. It
// leaves out what the job's goal does not have.
func (s *Session) findCulprits() (Answer, error) {
	j, goal := s.Job, s.Job.Goal()
	c := &comparer{Session: s, ceiling: j.Base}
	for _, stage := range []struct {
		wanted bool
		run    func() error
	}{
		{j.Comparison != nil && !j.Unmoved(), c.tryPresent},
		{j.Comparison == nil && !goal.Ends, c.tryLocked},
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

// tryPresent tries the present as the selection that is in doubt.
func (c *comparer) tryPresent() (err error) {
	j := c.Job
	c.presentName = "now"
	if plain, saves := c.plainInPlaceOf(j.Base); saves {
		t, err := c.one(plain)
		if err != nil {
			return err
		}
		c.takeStandIn(t)
	}
	c.now, err = c.one(task{wish: newWish(j.Trial(j.Base), "", trial.End, c.presentName)})
	if err == nil {
		c.Now = alone(j.Question(), j.Axis, c.now)
		c.presentFails = c.Now.Outcome == AlwaysBad
	}
	return err
}

// tryLocked tries the present as the selection that should work.
func (c *comparer) tryLocked() error {
	j := c.Job
	c.presentName = "locked"
	b := c.newBlamer(j.Base, c.presentName, j.Moves)
	var tasks []task
	if len(j.Moves) > 0 {
		tasks = append(tasks, b.task(j.Base))
	}
	// The newest selection is needed only if the locked one works, so it gets no retry yet.
	if plain, saves := c.plainInPlaceOf(j.Upgraded()); saves {
		tasks = append(tasks, plain)
	} else if j.Slots > 1 {
		newest := b.task(j.Upgraded())
		newest.tries = 1
		tasks = append(tasks, newest)
	}
	trials, err := c.gather(j.Slots, tasks...)
	if err != nil {
		return err
	}
	for _, t := range trials {
		c.takeStandIn(t)
	}
	if trials, err = c.gather(j.Slots, b.task(j.Base)); err != nil {
		return err
	}
	c.now, c.Now = trials[0], alone(j.Question(), j.Axis, trials[0])
	tried := c.Now.Trials[0]
	// Real state nearly always has some drift, which is no fault of the releases.
	drift := j.StateFrom != "" && !tried.Observation.Stopped && j.Scenario.Failure.Kind == scenario.Auto
	switch {
	case tried.Verdict == judge.Untestable:
		c.Unknown = "the locked versions cannot be tested: " + tried.Reason
	case tried.Verdict == judge.Bad && !drift:
		c.Broken = true
	default:
		tried.Verdict, c.Working = judge.Good, &j.Base
	}
	c.Tried = []TriedSet{{j.Base, tried}}
	return nil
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
	return c.Job.StateFrom != "" && c.Job.Comparison != nil && slices.ContainsFunc(c.Job.Comparison.Lines, inside)
}

// remaining lists the failures that the ceiling still shows. Sure is unset if its trial cannot tell.
func (c *comparer) remaining() (failures []finding.Finding, sure bool, err error) {
	wanted := task{wish: newWish(c.Job.Trial(c.ceiling), "", trial.Compare, "now, without the culprits")}
	t, err := c.one(wanted)
	if err != nil {
		return nil, false, err
	}
	for _, f := range c.question().Shown(t) {
		failures = append(failures, *f.In(t))
	}
	return failures, len(failures) > 0 || !t.Observation.Stopped, nil
}

// compareWithPast goes back from one earlier state to the next for as long as a failure remains.
func (c *comparer) compareWithPast() error {
	q := c.question()
	for i, then := range c.Job.Thens() {
		failures, sure, err := c.remaining()
		// Some findings are failures only if an earlier state lacks them, which is asked of the latest alone.
		inDoubt := i == 0 && len(q.Suspects([]*trial.Trial{c.now}, nil, false)) > 0 && (q.Open() || q.ComparesOutput())
		if err != nil || c.satisfied() || sure && len(failures) == 0 && !inDoubt {
			return err
		}
		if err := c.compareWith(then); err != nil {
			return err
		}
		// What cannot read the state now could not at any earlier commit either.
		if t, _ := c.outcome(newWish(c.Job.Trial(then.Selection), "", "", "")); t != nil {
			if _, tooNew := t.Observation.WithClass(finding.StateTooNew); tooNew {
				break
			}
		}
	}
	return nil
}

// compareWith looks for culprits between an earlier state and the ceiling. If that state cannot be tested, perhaps
// half of it can: its files with today's releases, or its releases with today's files.
func (c *comparer) compareWith(then job.Then) error {
	all := c.Job.Comparison
	starts := []trial.Selection{then.Selection, then.Selection, then.Selection}
	for _, m := range all.Between(then.Selection, c.ceiling) {
		half := 1
		if m.Axis.InFiles() {
			half = 2
		}
		starts[half] = m.Axis.Move(starts[half], m.To())
	}
	name := "then (" + trial.Axis{Kind: trial.Git}.Short(then.Commit) + ")"
	for i, start := range starts {
		moves := all.Between(start, c.ceiling)
		if len(moves) == 0 || i > 0 && start.String() == then.Selection.String() {
			continue
		}
		var b *blamer
		err := c.untilItStands(func() ([]Search, error) {
			b = c.newBlamer(start, []string{name, "the files of " + name, "the releases of " + name}[i], moves)
			b.question = c.question()
			err := b.blameUpTo(c.ceiling)
			return slices.Concat(b.found...), err
		})
		if err != nil {
			return err
		}
		// An earlier state that adds nothing to the answer, as in going back after drift, is not what it speaks of.
		if c.Since == "" || len(b.found) > 0 || len(c.found) == 0 && b.working != nil && i == 0 {
			c.Since, c.Unknown = then.Commit, b.unknown
			c.list(c.Job.MovedSince(then))
		}
		c.take(b)
		if b.working != nil && i == 0 || len(b.found) > 0 || c.halted() {
			return nil
		}
		if b.working != nil {
			break
		}
	}
	return c.searchCommitsSince(then)
}

// searchCommitsSince looks for a good commit after an earlier state that cannot be tested, as when the failing resource
// was added later.
func (c *comparer) searchCommitsSince(then job.Then) error {
	moves := c.Job.Comparison.Between(then.Selection, c.ceiling)
	i := slices.IndexFunc(moves, func(m job.Move) bool { return m.Axis.Own() })
	if i < 0 || len(moves[i].Candidates) < 3 {
		return nil
	}
	commits := moves[i].Candidates[1:]
	l := c.newLine(moves[i].Axis, c.ceiling, job.Range{Candidates: commits, Cached: commits, Bad: moves[i].To(), Find: job.Regression}, c.question())
	l.all, l.named = c.Job.AttributesAll(), true
	found, without := len(c.found), c.without
	err := c.search(l)
	if len(c.found) > found {
		c.Unknown = ""
	} else if !c.halted() {
		// That every commit fails says less than a search of the failure's provider will.
		c.without = without
	}
	return err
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
	if start, _ := c.outcome(b.task(b.start).wish); start != nil && !c.Upgraded {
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
	if c.Job.Comparison != nil {
		return searches[:1]
	}
	searches[0].Culprits = nil
	return searches
}

// searchReleases searches between the ends of the job's own axis, if it has any. In a comparison it goes on to the
// provider of each failure that remains, and then the remote modules that it is in.
// Once the past has given a culprit, a change that it did not explain is taken for drift.
func (c *comparer) searchReleases() error {
	j := c.Job
	if len(c.found) == 0 && len(j.Range.Candidates) > 0 {
		l := c.newLine(j.Axis, j.Base, j.Range, j.Question())
		l.all = j.AttributesAll() && j.Goal().Explains
		if err := c.search(l); err != nil || len(c.found) > 0 || j.OneLine() {
			return err
		}
		c.searched = append(c.searched, j.Axis)
	}
	explained := len(c.found) > 0
	for !c.satisfied() {
		failures, _, err := c.remaining()
		if err != nil {
			return err
		}
		if trouble, ok := c.now.Observation.WithClass(finding.Environment); ok && len(c.found) == 0 {
			failures = append(failures, trouble)
		}
		failures = slices.DeleteFunc(failures, func(f finding.Finding) bool { return explained && !judge.Grave(f) })
		suspect, ok := c.nextSuspect(failures)
		if !ok {
			return nil
		}
		c.searched = append(c.searched, suspect.Axis)
		q := c.question()
		ignored := q.Ignore
		q.Ignore = func(f finding.Finding) bool { return !suspect.Axis.Covers(f) || ignored(f) }
		suspect.Range.Bad, suspect.Range.TryNewest = suspect.Axis.Point(c.ceiling), !j.Trial(j.Base).Creates()
		l := c.newLine(suspect.Axis, c.ceiling, suspect.Range, q)
		l.all, l.named = j.AttributesAll(), true
		if err := c.search(l); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparer) nextSuspect(failures []finding.Finding) (job.Line, bool) {
	for _, f := range failures {
		for _, l := range c.Job.Comparison.Lines {
			listed := slices.Contains(l.Range.Candidates, l.Axis.Point(c.ceiling))
			if listed && l.Axis.Covers(f) && !slices.ContainsFunc(c.searched, l.Axis.Equal) {
				return l, true
			}
		}
	}
	return job.Line{}, false
}

func (c *comparer) search(l *line) error {
	var searches []Search
	err := c.untilItStands(func() (_ []Search, err error) {
		searches, err = c.follow(l, c.Job.Room)
		return searches, err
	})
	if err != nil {
		return err
	}
	if len(searches[0].Boundaries) > 0 {
		// The move of this axis may be innocent, but it would read as if the axis were.
		for i, m := range c.Moves {
			c.Moves[i].Cleared = m.Cleared && !m.Axis.Equal(searches[0].Axis)
		}
		c.found, c.ceiling = append(c.found, searches[0]), heldBefore(c.ceiling, searches)
	} else if c.without == nil || searches[0].Halted {
		c.without = &searches[0]
	}
	return nil
}

// compareWithUpgrade takes the present for the earlier state, if nothing else has given a culprit and it works.
func (c *comparer) compareWithUpgrade() error {
	j := c.Job
	// An only provider's own search has tried its newest release.
	moves := slices.DeleteFunc(slices.Clone(j.Moves), func(m job.Move) bool { return len(j.Range.Candidates) > 0 && m.Axis.Equal(j.Axis) })
	noStart := c.now.Observation.Stopped || j.Comparison == nil && c.Working == nil
	if len(c.found) > 0 || noStart || len(moves) == 0 {
		return nil
	}
	b := c.newBlamer(j.Base, c.presentName, j.Moves)
	if err := b.blameUpTo(j.Upgraded()); err != nil {
		return err
	}
	if len(b.found) == 0 && c.presentFails {
		c.Tried = append(c.Tried, b.tried...)
		return nil
	}
	c.Upgraded, c.Since, c.Unknown, c.without = true, "", b.unknown, nil
	c.Working = cmp.Or(b.working, c.Working)
	c.list(j.Moves)
	c.take(b)
	return nil
}
