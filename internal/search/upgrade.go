package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Path is a chain of upgrades.
type Path struct {
	// Versions has both ends. With existing state it may stop short, at the farthest release that is safe.
	Versions []release.Version `json:"versions,omitempty"`
	// Updates holds the in-place updates of each hop.
	Updates [][]finding.Finding `json:"updates,omitempty"`
	// From holds, for each trial of the search, the release that it upgraded from.
	From []release.Version `json:"from"`
	// Unsure says why a hop could not be judged, if one could not.
	Unsure string `json:"unsure,omitempty"`
}

// chain is a way to reach a release.
type chain struct {
	versions []release.Version
	updates  [][]finding.Finding
}

func (c chain) last() release.Version { return c.versions[len(c.versions)-1] }

type upgrader struct {
	*Session
	found Search
	path  Path
	// before is the first release's own trial. No upgrade is to blame for the changes that it plans.
	before *trial.Trial
	// reached are the releases that some safe chain ends in.
	reached []release.Version
}

// upgradePath searches breadth first, so the first chain to arrive is a shortest one. Each chain is really applied,
// as a baseline, and the next hops are judged by their plans against it.
func (s *Session) upgradePath() (Answer, error) {
	j := s.Job
	u := &upgrader{Session: s, found: untried(&j.Space)}
	safe, err := u.walk()
	found := &u.found
	switch {
	case len(safe.versions) > 1:
		found.Outcome, u.path.Versions, u.path.Updates = Found, safe.versions, safe.updates
	case u.path.Unsure != "":
		found.Outcome, found.Why = Inconclusive, u.path.Unsure
	default:
		found.Outcome, found.Why = AlwaysBad, fmt.Sprintf("no chain of upgrades leads from %s to %s without an error or a replacement", j.From, j.To)
		if len(u.reached) > 1 {
			found.Why += fmt.Sprintf(". The farthest release that one does lead to is %s", slices.MaxFunc(u.reached, release.Version.Compare))
		}
	}
	return Answer{Searches: []Search{*found}, Path: &u.path}, err
}

func (u *upgrader) walk() (chain, error) {
	j := u.Job
	start := chain{versions: []release.Version{j.From}}
	own, err := u.one(u.task(start, j.From))
	if err == nil {
		err = setupFailure(own)
	}
	if err != nil {
		return chain{}, err
	}
	u.before, u.reached = own, []release.Version{j.From}
	for queue := []chain{start}; len(queue) > 0; queue = queue[1:] {
		direct, applied, err := u.hops(queue[0], j.To)
		if err != nil {
			return chain{}, err
		}
		if len(direct) > 0 && j.StateFrom != "" {
			return direct[0], nil
		}
		if len(direct) > 0 {
			// The last hop is applied too, and must leave nothing to replace.
			if after, _, err := u.hops(direct[0], j.To); err != nil || len(after) > 0 {
				return direct[0], err
			}
		}
		if !applied {
			// Its plan was safe and its apply is not, but it may yet be reached another way.
			u.reached = slices.DeleteFunc(u.reached, func(v release.Version) bool { return v == queue[0].last() })
			continue
		}
		if j.StateFrom != "" {
			return u.farthest(start)
		}
		var open []release.Version
		for _, v := range slices.Backward(j.Range.Candidates) {
			if v != j.To && v.Compare(queue[0].last()) > 0 && !slices.Contains(u.reached, v) {
				open = append(open, v)
			}
		}
		for batch := range slices.Chunk(open, j.Slots) {
			safe, _, err := u.hops(queue[0], batch...)
			if err != nil {
				return chain{}, err
			}
			for _, c := range safe {
				u.reached, queue = append(u.reached, c.last()), append(queue, c)
			}
		}
	}
	return chain{}, nil
}

// farthest searches for the next hop from existing state, among the releases between the two ends. It takes a release
// that is not safe to mean that no later one is, since to try them all could mean gigabytes of downloads.
func (u *upgrader) farthest(from chain) (best chain, _ error) {
	all := u.found.Candidates
	h := halving{good: slices.Index(all, u.Job.From), bad: slices.Index(all, u.Job.To)}
	total, tried := len(h.open()), 0
	for len(h.open()) > 0 {
		places := h.next(u.Job.Slots)
		var targets []release.Version
		for _, place := range places {
			targets = append(targets, all[place])
		}
		safe, _, err := u.hops(from, targets...)
		if err != nil {
			return chain{}, err
		}
		tried += len(targets)
		// The newest safe release stands, whatever an older one has shown.
		if len(safe) > 0 {
			best, h.good = safe[0], slices.Index(all, safe[0].last())
		}
		for _, place := range places {
			h.note(place, u.found.Verdicts[place])
		}
	}
	if tried < total {
		u.found.Notes = append(u.found.Notes, fmt.Sprintf("only %d of the %d releases in between were tried, since a release after one that is not safe was taken not to be "+
			"safe either: `tfbisect sweep` tries them all", tried, total))
	}
	return best, nil
}

// task applies each release of a chain in turn, unless there is existing state, and then plans with one more.
func (u *upgrader) task(from chain, to release.Version) task {
	request := u.Job.Trial(u.Job.At(to))
	planStep := request.Steps[len(request.Steps)-1]
	request.Steps, request.Partial = nil, true
	if u.Job.StateFrom == "" {
		for _, v := range from.versions {
			apply := planStep
			apply.Kind, apply.Version = scenario.Apply, v
			request.Steps = append(request.Steps, apply)
		}
	}
	request.Steps = append(request.Steps, planStep)
	return task{wish: newWish(request, fmt.Sprint("after ", from.versions), trial.Hop, fmt.Sprintf("%s → %s", from.last(), to))}
}

func (u *upgrader) isNew(f finding.Finding) bool {
	return f.Kind != finding.Change || !u.before.Shows(f)
}

// unsafe reports whether a finding rules an upgrade out.
func (u *upgrader) unsafe(f finding.Finding) bool {
	return f.Kind == finding.Error || f.Kind == finding.Crash || f.Kind == finding.Change && f.Action != finding.Update && u.isNew(f)
}

// hops plans each target against the end of a chain, and returns the chains that are safe.
// It also reports whether the chain itself could be applied.
func (u *upgrader) hops(from chain, targets ...release.Version) (safe []chain, applied bool, err error) {
	var tasks []task
	for _, v := range targets {
		tasks = append(tasks, u.task(from, v))
	}
	trials, err := u.gather(tasks...)
	for i, t := range trials {
		source, to, done := from.last(), targets[i], t.Observation.Completed
		applied = done >= len(t.Request.Steps)-1
		if !applied && done > 0 {
			// What failed is the apply of an earlier hop, so it is that hop which is judged.
			source, to = from.versions[done-1], from.versions[done]
			t = t.Edited(func(f finding.Finding) (finding.Finding, bool) {
				f.Setup = false
				return f, true
			})
		}
		if u.judgeHop(t, source, to) {
			updates := slices.DeleteFunc(slices.Clone(t.Observation.Findings), func(f finding.Finding) bool { return f.Action != finding.Update || !u.isNew(f) })
			safe = append(safe, chain{append(slices.Clip(from.versions), to), append(slices.Clip(from.updates), updates)})
		}
	}
	return safe, applied, err
}

// judgeHop adds one upgrade's trial to the answer, and reports whether the upgrade is safe.
func (u *upgrader) judgeHop(t *trial.Trial, source, to release.Version) bool {
	failure := judge.Question{Steps: len(t.Request.Steps), Predicate: u.unsafe}.Gravest(t)
	hop := judged(failure, t, to)
	hop.Purpose = trial.Hop
	u.found.Trials, u.path.From = append(u.found.Trials, hop), append(u.path.From, source)
	if at := slices.Index(u.found.Candidates, to); u.found.Verdicts[at] != judge.Good || source == to {
		u.found.Verdicts[at] = hop.Verdict
	}
	switch last := to == u.Job.To; {
	case hop.Verdict == judge.Bad && last && u.found.Failure == nil:
		u.found.Failure = &Group{Finding: *failure.In(t), At: to, Versions: []release.Version{to}}
	case hop.Verdict == judge.Untestable && (last || judge.Troubled(t) || t.Observation.Halt != ""):
		u.path.Unsure = fmt.Sprintf("the hop from %s to %s cannot be tested: %s", source, to, hop.Reason)
	}
	return hop.Verdict == judge.Good
}
