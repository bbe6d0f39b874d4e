package local

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/source/upstream"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

const (
	// patience is how long an answer waits for all its repositories. With --to-commit they are part of the question.
	patience         = 10 * time.Second
	patienceToCommit = 10 * time.Minute
)

// upstreams reads the repositories behind a module's axes, beside its trials.
type upstreams struct {
	*Module
	ctx  context.Context
	stop context.CancelFunc
	// waited is how much of the patience is used up.
	waited time.Duration

	mu       sync.Mutex
	readings map[string]*reading
	fetching sync.WaitGroup
	// building lets one build run at a time, since each takes every processor. Built has the outcome of each version's.
	building sync.Mutex
	built    map[release.Version]error
}

// reading is what can be fetched of a repository before the boundary is known. Its fields are set once done is closed.
type reading struct {
	done       chan struct{}
	repository *upstream.Repository
	err        error
}

func (m *Module) newUpstreams(ctx context.Context) *upstreams {
	u := &upstreams{Module: m, readings: map[string]*reading{}, built: map[release.Version]error{}}
	u.ctx, u.stop = context.WithCancel(ctx)
	return u
}

func (u *upstreams) close() {
	u.stop()
	u.fetching.Wait()
}

// sourceOf is empty for an axis whose repository is not known, or is not to be asked.
func (u *upstreams) sourceOf(axis trial.Axis) string {
	j := u.session.Job
	call, _ := j.Inventory.Call(axis.Call)
	if source := modsource.Parse(call.Source, j.Scenario.Core); axis.Kind == trial.Module && source.Kind == modsource.Git {
		return source.Package
	}
	return j.Sources[axis.Lead()]
}

// begin starts to read an axis's repository, unless that is under way. It gives nil if there is none to read.
func (u *upstreams) begin(axis trial.Axis) *reading {
	source := u.sourceOf(axis)
	u.mu.Lock()
	defer u.mu.Unlock()
	if source == "" || u.readings[source] != nil {
		return u.readings[source]
	}
	r := &reading{done: make(chan struct{})}
	u.readings[source] = r
	u.fetching.Go(func() {
		defer close(r.done)
		r.repository, r.err = upstream.Open(u.ctx, source, u.Box.Registry().CacheDir(), u.host.Sources.Env)
		if r.err == nil && axis.Kind == trial.Provider {
			r.err = r.repository.ReadChangelog(u.ctx)
		}
	})
	return r
}

// anticipate begins with the repositories of the providers that a trial's findings are about.
func (u *upstreams) anticipate(t *trial.Trial) {
	if j := u.session.Job; j.Comparison == nil && len(t.Observation.Findings) > 0 {
		u.begin(j.Axis)
	}
	for _, f := range t.Observation.Findings {
		if f.Provider != "" {
			u.begin(trial.AxisOf(f.Provider))
		}
	}
}

// Changes implements [trial.Upstream].
func (u *upstreams) Changes(axis trial.Axis, before, after release.Version, about finding.Finding) (c trial.Changes) {
	r := u.begin(axis)
	if r == nil {
		return c
	}
	left := patience - u.waited
	if u.session.Job.ToCommit {
		left = patienceToCommit
	}
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(u.ctx, left, git.ErrSlow)
	defer cancel()
	var err error
	select {
	case <-r.done:
		err = r.err
		if err == nil {
			c, err = r.repository.Changes(ctx, axis, before, after, about)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	u.waited += time.Since(began)
	if err != nil {
		c.Problem = fmt.Sprintf("the repository %s does not say what changed in %s: %v", git.WithoutCredentials(u.sourceOf(axis)), after, cmp.Or(context.Cause(ctx), err))
	}
	return c
}

// Notes implements [trial.Upstream].
func (u *upstreams) Notes(axis trial.Axis, before, after release.Version, about finding.Finding) []trial.Note {
	r := u.begin(axis)
	if r == nil || axis.Kind != trial.Provider {
		return nil
	}
	select {
	case <-r.done:
	default:
		return nil
	}
	if r.err != nil {
		return nil
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(u.ctx, patience-u.waited)
	defer cancel()
	notes := r.repository.Notes(ctx, before, after, about)
	u.waited += time.Since(began)
	return notes
}

// build readies the commits that a request names. An error says why one cannot be tested.
func (u *upstreams) build(ctx context.Context, request trial.Request) error {
	for _, provider := range request.Releases.Sorted() {
		v := request.Releases.Providers[provider]
		if trial.CommitOf(v) == "" || !u.session.Job.ToCommit {
			continue
		}
		if err := u.buildOnce(ctx, provider, v); err != nil {
			return err
		}
	}
	return nil
}

func (u *upstreams) buildOnce(ctx context.Context, provider release.Provider, v release.Version) error {
	u.building.Lock()
	defer u.building.Unlock()
	if err, known := u.built[v]; known {
		return err
	}
	axis := trial.AxisOf(provider)
	r := u.begin(axis)
	<-r.done
	if r.err != nil {
		return r.err
	}
	path, err := r.repository.Build(ctx, trial.CommitOf(v), func() { u.hear.Note("building " + provider.Type() + " at commit " + axis.Short(v)) })
	if err == nil {
		err = u.Box.UseBuild(provider, v, path)
	}
	if ctx.Err() == nil {
		u.built[v] = err
	}
	return err
}
