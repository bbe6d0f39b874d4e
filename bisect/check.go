package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/release"
)

// Check tries each module's locked releases against the newest. Where those fail, it finds the provider or the remote module to blame
// and bisects it. With [Spec.Since] it tries what has moved since then instead, and with [Spec.Build] that build against the
// newest release. One module's trouble does not stop the rest: it becomes that module's result, with [Failed].
func Check(ctx context.Context, spec Spec, options CheckOptions) ([]*Result, error) {
	given := either(options.Dirs, []string{cmp.Or(spec.Dir, ".")})
	dirs, err := modules(given, options.Recursive)
	if err != nil {
		return nil, err
	}
	deployments, err := spec.deployments(dirs)
	if err != nil {
		return nil, err
	}
	if len(deployments) > 1 && (spec.State != nil || spec.StateFile != "") {
		return nil, errors.New("one state cannot be that of several modules: leave out --state, and each live module uses its own")
	}
	if err := options.conflict(spec); err != nil {
		return nil, err
	}
	past, err := readHistory(options.History)
	if err != nil {
		return nil, err
	}
	c := newCall(spec)
	defer c.close()
	c.hasHistory = options.History != ""
	if options.Recursive {
		c.survey.Tops = given
	}
	if err := c.surveyUnits(job.Check, dirs...); err != nil {
		return nil, err
	}
	all := c.openAll(ctx, deployments, options, past)
	sessions := slices.DeleteFunc(slices.Clone(all), func(s *session) bool { return s.err != nil })
	if refusal := c.units.refusal.Load(); refusal != nil {
		return nil, abandonAll(sessions, *refusal)
	}
	if len(sessions) == 0 {
		return nil, whyNoneOpened(all)
	}
	unopened, unchecked := passedOver(all)
	if err := c.approveAll(ctx, sessions, unchecked); err != nil {
		return nil, err
	}
	if spec.Fleet != nil {
		ran, err := c.runRemotely(ctx, sessions, unopened...)
		if err != nil {
			return nil, err
		}
		return c.conclude(ctx, all, ran, past)
	}
	var results []*Result
	c.checkAll(ctx, sessions, func() {
		results, err = c.conclude(ctx, all, sessions, past)
		if !errors.Is(err, context.Canceled) {
			c.emit(Event{Kind: Answered, Results: results})
		}
	})
	return results, err
}

// conclude gives the results of all of a check's modules, once those that ran have ended.
func (c *call) conclude(ctx context.Context, all, ran []*session, past *history) (results []*Result, _ error) {
	// A run on a fleet may also be cancelled from elsewhere.
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	if slices.ContainsFunc(ran, func(s *session) bool { return errors.Is(s.err, context.Canceled) }) {
		interrupt()
	}
	for _, s := range all {
		if s.err != nil {
			s.result.failCheck(s.err)
		}
		results = append(results, s.result)
	}
	c.unitePatches(ctx, all)
	if ctx.Err() != nil {
		return results, context.Canceled
	}
	return results, past.update(results)
}

// openAll has a session for each deployment. One that could not be opened has ended already.
func (c *call) openAll(ctx context.Context, deployments []deployment, options CheckOptions, past *history) []*session {
	all := make([]*session, len(deployments))
	var opening errgroup.Group
	opening.SetLimit(8)
	for i, d := range deployments {
		opening.Go(func() error {
			known := past.Modules[historyKey(d.dir, d.environment)]
			asked := job.Request{Command: job.Check, Environment: d.environment, LastGood: known.LastGood, LastGoodModules: known.LastGoodModules}
			asked.Guesses, asked.LastNight = known.guesses(), known.Night
			option.Copy(&asked, options)
			r, err := c.spec.request(asked, d.dir)
			if err == nil {
				all[i], err = c.open(ctx, d.dir, r)
			}
			if err != nil {
				all[i] = c.unopened(d, err)
			}
			return nil
		})
	}
	_ = opening.Wait()
	return all
}

// unopened stands for a deployment that could not be opened.
func (c *call) unopened(d deployment, err error) *session {
	j := &job.Job{Request: job.Request{Command: job.Check, Environment: d.environment}}
	j.Dir, _ = filepath.Abs(d.dir)
	j.Scenario.Core, _ = release.ParseCore(string(c.spec.Scenario.Core))
	return &session{call: c, module: d.dir, job: j, result: emptyResult(j, d.dir), err: err}
}

// passedOver has a preview of each module that could not be opened. Unopened is what a fleet is told of them, since a
// client that attaches later must hear of these too.
func passedOver(all []*session) (unopened []remote.Submitted, unchecked []Preview) {
	for _, s := range all {
		if s.err == nil {
			continue
		}
		j, problem := s.job, s.err.Error()
		if !isExclusion(s.err) {
			unopened = append(unopened, remote.Submitted{Job: j, Error: problem})
		}
		unchecked = append(unchecked, Preview{Command: string(j.Command), Module: s.module, Environment: j.Environment, Core: j.Scenario.Core, Problem: redact.Printable(problem), Excluded: isExclusion(s.err)})
	}
	return unopened, unchecked
}

// whyNoneOpened prefers a module's own trouble to its not using a build's provider.
func whyNoneOpened(all []*session) error {
	for _, s := range all {
		if !errors.Is(s.err, resolve.ErrNotUsed) {
			return s.err
		}
	}
	return fmt.Errorf("no module was checked: %w. Give --provider as the modules' required_providers have its source", all[0].err)
}

func (r *Result) failCheck(err error) {
	r.Subject, r.Outcome, r.Reason = "", Inconclusive, redact.Printable(err.Error())
	r.Check = &Checked{Status: Failed, Regressions: []Regressor{}}
	if isExclusion(err) {
		r.Check.Status = Excluded
	}
}

// approveAll asks once for all modules. If they may not start, it closes their sessions.
func (c *call) approveAll(ctx context.Context, sessions []*session, unchecked []Preview) error {
	var previews []Preview
	for _, s := range sessions {
		previews = append(previews, s.preview())
	}
	err := cmp.Or(ctx.Err(), c.approve(append(previews, unchecked...)))
	if err == nil {
		return nil
	}
	return abandonAll(sessions, err)
}

func abandonAll(sessions []*session, err error) error {
	for _, s := range sessions {
		err = s.abandon(err)
	}
	return err
}

// each does some work on the sessions side by side, as far as that is safe. Their trials share the slots.
func (c *call) each(sessions []*session, work func(i int, s *session, slots *semaphore.Weighted)) {
	slots := 1
	for _, s := range sessions {
		slots = max(slots, s.job.Slots)
	}
	shared := semaphore.NewWeighted(int64(slots))
	var alone sync.Mutex
	var running errgroup.Group
	running.SetLimit(slots)
	for i, s := range sessions {
		running.Go(func() error {
			// Two modules may use the same fixed names, or the same account's quota.
			if c.spec.Parallel == 0 && (s.job.RealNames || s.job.StateFrom != "") {
				alone.Lock()
				defer alone.Unlock()
			}
			work(i, s, shared)
			return nil
		})
	}
	_ = running.Wait()
}

// checkAll runs the sessions and closes them. It calls answered as soon as the last has its answer.
func (c *call) checkAll(ctx context.Context, sessions []*session, answered func()) {
	// results guards waiting, and each result from the time at which it is counted.
	var results sync.Mutex
	waiting := len(sessions)
	var board local.Board
	c.each(sessions, func(_ int, s *session, slots *semaphore.Weighted) {
		// A module's time is its own, without that of the modules before it.
		s.began = time.Now()
		s.run(ctx, local.RunOptions{Slots: slots, Peers: board.Peers(ctx)})
		c.emitChecked(*s.result, s.err)
		results.Lock()
		waiting--
		if waiting == 0 {
			answered()
		}
		results.Unlock()

		leftovers, err := s.local.Close()
		results.Lock()
		defer results.Unlock()
		s.closed(leftovers)
		if err != nil {
			s.result.Notes = append(s.result.Notes, redact.Printable(err.Error()))
		}
	})
}
