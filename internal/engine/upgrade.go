package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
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
	*runner
	result Searched
	path   Path
	// noise is what the first release's own plan shows, which no upgrade is to blame for.
	noise   []finding.Finding
	blocker *search.Group
	// reached are the releases that some safe chain ends in.
	reached []release.Version
}

// upgradePath searches breadth first, so the first chain to arrive is a shortest one. Each chain is really applied,
// as a baseline, and the next hops are judged by their plans against it.
func (r *runner) upgradePath() (Report, error) {
	j := r.job
	u := &upgrader{runner: r, result: Searched{Subject: j.Subject, Held: j.At(j.From), Candidates: j.Search.Candidates}}
	u.result.Verdicts = make([]search.Verdict, len(j.Search.Candidates))
	found, err := u.walk()
	res := &u.result
	switch {
	case len(found.versions) > 1:
		res.Outcome, u.path.Versions, u.path.Updates = search.Found, found.versions, found.updates
	case u.path.Unsure != "":
		res.Outcome, res.Why = search.Inconclusive, u.path.Unsure
	default:
		res.Outcome, res.Why = search.AlwaysBad, fmt.Sprintf("no chain of upgrades leads from %s to %s without an error or a replacement", j.From, j.To)
		if len(u.reached) > 1 {
			res.Why += fmt.Sprintf(". The farthest release that one does lead to is %s", slices.MaxFunc(u.reached, release.Version.Compare))
		}
	}
	res.Failure = u.blocker
	return Report{Searches: []Searched{*res}, Path: &u.path}, err
}

func (u *upgrader) walk() (chain, error) {
	j := u.job
	start := chain{versions: []release.Version{j.From}}
	own, err := u.all(u.task(start, j.From))
	if err == nil {
		err = pinnedFailure(u.task(start, j.From).request, own[0])
	}
	if err != nil {
		return chain{}, err
	}
	u.noise = slices.DeleteFunc(slices.Clone(own[0].Findings), func(f finding.Finding) bool { return f.Kind != finding.Change })
	u.reached = []release.Version{j.From}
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
		var open []release.Version
		for _, v := range slices.Backward(j.Search.Candidates) {
			if v != j.To && v.Compare(queue[0].last()) > 0 && !slices.Contains(u.reached, v) {
				open = append(open, v)
			}
		}
		// With existing state the farthest safe release is the answer, so the rest need no trial.
		for batch := range slices.Chunk(open, j.Slots) {
			safe, _, err := u.hops(queue[0], batch...)
			if err != nil || len(safe) > 0 && j.StateFrom != "" {
				return append(safe, chain{})[0], err
			}
			for _, c := range safe {
				u.reached, queue = append(u.reached, c.last()), append(queue, c)
			}
		}
	}
	return chain{}, nil
}

func (u *upgrader) task(from chain, to release.Version) task {
	request := u.job.Request(u.job.At(to))
	plan := request.Steps[len(request.Steps)-1]
	request.Steps, request.Partial, request.Brief = nil, true, false
	for _, v := range from.versions {
		if apply := plan; u.job.StateFrom == "" {
			apply.Kind, apply.Version = scenario.Apply, v
			request.Steps = append(request.Steps, apply)
		}
	}
	request.Steps = append(request.Steps, plan)
	return task{request, fmt.Sprintf("%s → %s", from.last(), to), Hop}
}

func (u *upgrader) isNew(f finding.Finding) bool {
	return !slices.ContainsFunc(u.noise, func(n finding.Finding) bool { return finding.Same(n, f) })
}

// hops plans each target against the end of a chain, and returns the chains that are safe.
// It also reports whether the chain itself could be applied.
func (u *upgrader) hops(from chain, targets ...release.Version) (safe []chain, applied bool, err error) {
	var tasks []task
	for _, v := range targets {
		tasks = append(tasks, u.task(from, v))
	}
	results, err := u.all(tasks...)
	for i, obs := range results {
		to, source, steps := targets[i], from.last(), len(tasks[i].request.Steps)
		if applied = obs.Completed >= steps-1; !applied && obs.Completed > 0 {
			// What failed is the apply of an earlier hop, so it is that hop which is judged.
			source, to = from.versions[obs.Completed-1], from.versions[obs.Completed]
			obs.Findings = slices.Clone(obs.Findings)
			for k := range obs.Findings {
				obs.Findings[k].Setup = false
			}
		}
		judged := search.Judge(search.Config{Bad: to, Steps: steps, Predicate: func(f finding.Finding) bool {
			return f.Kind == finding.Error || f.Kind == finding.Crash || f.Kind == finding.Change && f.Action != finding.Update && u.isNew(f)
		}}, obs)
		trial := judged.Trials[0]
		trial.Purpose = Hop
		u.result.Trials, u.path.From = append(u.result.Trials, trial), append(u.path.From, source)
		if at := slices.Index(u.result.Candidates, to); u.result.Verdicts[at] != search.Good || source == to {
			u.result.Verdicts[at] = trial.Verdict
		}
		switch {
		case trial.Verdict == search.Good:
			updates := slices.DeleteFunc(slices.Clone(obs.Findings), func(f finding.Finding) bool { return f.Action != finding.Update || !u.isNew(f) })
			safe = append(safe, chain{append(slices.Clip(from.versions), to), append(slices.Clip(from.updates), updates)})
		case trial.Verdict == search.Bad && to == u.job.To:
			u.blocker = cmp.Or(u.blocker, judged.Failure)
		case trial.Verdict == search.Untestable && (to == u.job.To || search.Troubled(obs) || obs.Halt != ""):
			u.path.Unsure = fmt.Sprintf("the hop from %s to %s cannot be tested: %s", source, to, trial.Reason)
		}
	}
	return safe, applied, err
}
