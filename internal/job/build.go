package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// BeforeBuild is the release that a check holds a build against. It is empty if the provider has none.
func (j *Job) BeforeBuild() release.Version {
	if !j.Goal().Build || len(j.Moves) == 0 {
		return ""
	}
	return j.Moves[0].From()
}

// Rounds lists the job, and then the same job with the other steps that a build must pass. The last of those upgrades
// from the release before the build. None applies anything that the job's own steps do not.
func (j *Job) Rounds() []*Job {
	rounds, own, from := []*Job{j}, j.Scenario.Steps, j.BeforeBuild()
	setUp := slices.Clone(own)
	for len(setUp) > 0 && setUp[len(setUp)-1].Kind != scenario.Apply {
		setUp = setUp[:len(setUp)-1]
	}
	pinned := slices.ContainsFunc(own, func(s scenario.Step) bool { return s.Version != "" })
	// A step has room for one version, and files that lie over a pinned one may fit no other.
	fixed := slices.ContainsFunc(own, func(s scenario.Step) bool { return !s.Subject.IsZero() || pinned && !s.Empty() })
	if from == "" || len(setUp) == 0 || fixed {
		return rounds
	}
	if pinned {
		rounds = append(rounds, j.withSteps(pinnedTo("", own)))
	}
	applied := setUp[len(setUp)-1]
	plan := scenario.Step{Kind: scenario.Plan, Variables: applied.Variables, Target: applied.Target, NoRefresh: applied.NoRefresh}
	return append(rounds, j.withSteps(append(pinnedTo(from, setUp), plan)))
}

// withSteps drops the scenario's failure, which is about its own steps and would hide any other that these show.
func (j *Job) withSteps(steps []scenario.Step) *Job {
	other := *j
	other.Scenario.Steps, other.Scenario.Failure = steps, scenario.Failure{Kind: scenario.Auto}
	return &other
}

func pinnedTo(v release.Version, steps []scenario.Step) []scenario.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Version = v
	}
	return steps
}
