package bisect

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Bisect finds the release where a failure starts, or ends. If the spec names no subject, it searches whatever
// moved: providers, remote modules, the core and the repository's own commits.
func Bisect(ctx context.Context, spec Spec) (*Result, error) {
	return execute(ctx, spec, job.Request{Command: job.Bisect})
}

// Sweep tries every candidate, and finds every boundary.
func Sweep(ctx context.Context, spec Spec) (*Result, error) {
	return execute(ctx, spec, job.Request{Command: job.Sweep})
}

// Run runs one trial, and keeps its log. An empty version is the locked release, or else the newest allowed.
func Run(ctx context.Context, spec Spec, version release.Version) (*Result, error) {
	return execute(ctx, spec, job.Request{Command: job.Run, Version: version, Logs: true})
}

// Explain runs one trial, as [Run] does, and says why its plan changes what it does.
func Explain(ctx context.Context, spec Spec, version release.Version) (*Result, error) {
	return execute(ctx, spec, job.Request{Command: job.Explain, Version: version})
}

// UpgradePath finds a shortest chain of upgrades with no error and no replacement, and really applies it.
// With existing state it only plans, and finds the farthest release that is safe as the next hop.
func UpgradePath(ctx context.Context, spec Spec, from, to release.Version) (*Result, error) {
	if from == "" || to == "" {
		return nil, errors.New("say where the upgrade starts and ends: --from VERSION --to VERSION")
	}
	return execute(ctx, spec, job.Request{Command: job.UpgradePath, From: from, To: to})
}

func execute(ctx context.Context, spec Spec, asked job.Request) (*Result, error) {
	r, err := spec.request(asked, spec.Dir)
	if err != nil {
		return nil, err
	}
	if r.Goal().Planner == job.Upgrades {
		// The hops have steps of their own, and their own idea of a failure.
		r.Scenario.Steps, r.Scenario.Failure = nil, scenario.Failure{}
	}
	c := newCall(spec)
	defer c.close()
	s, err := c.openOne(ctx, spec.Dir, r)
	if err != nil {
		return nil, err
	}
	if err := c.approve([]Preview{s.preview()}); err != nil {
		return nil, s.abandon(err)
	}
	if spec.Fleet == nil {
		s.run(ctx, local.RunOptions{})
		if s.err == nil {
			c.emit(Event{Kind: Answered, Results: []*Result{s.result}})
		}
		return s.finish()
	}
	ran, err := c.runRemotely(ctx, []*session{s})
	if err != nil {
		return nil, err
	}
	c.unitePatches(ctx, ran)
	return s.result, s.err
}

// Versions lists the candidates, and says why other releases are left out. With a provider or the core as the
// subject, it needs no module.
func Versions(ctx context.Context, spec Spec) (*Result, error) {
	dir := spec.Dir
	if sc := spec.Scenario; (sc.Provider != "" || sc.SearchCore) && !module.HasConfig(filepath.Clean(dir), release.OpenTofu) && !unit.Is(dir) {
		stand, err := standIn(spec)
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(stand)
		dir = stand
	}
	r, err := spec.request(job.Request{Command: job.Versions}, dir)
	if err != nil {
		return nil, err
	}
	spec.Fleet = nil
	c := newCall(spec)
	defer c.close()
	s, err := c.openOne(ctx, dir, r)
	if err != nil {
		return nil, err
	}
	c.sweep()
	s.module = filepath.Clean(spec.Dir)
	s.run(ctx, local.RunOptions{})
	s.result.Steps = []string{}
	return s.finish()
}

// standIn makes a module that only requires the providers that the spec names.
func standIn(spec Spec) (string, error) {
	sc, err := spec.Scenario.Normalize()
	if err != nil {
		return "", err
	}
	text := "terraform {\n  required_providers {\n"
	for _, p := range append(sc.Lockstep, sc.Provider) {
		if p != "" {
			text += "    " + p.Type() + ` = { source = "` + string(p) + "\" }\n"
		}
	}
	dir, err := os.MkdirTemp("", "tfbisect-")
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(text+"  }\n}\n"), 0o600)
}
