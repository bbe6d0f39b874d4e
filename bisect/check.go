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
	opened, all := c.openAll(ctx, deployments, options, past)
	sessions := slices.DeleteFunc(slices.Clone(opened), func(s *session) bool { return s == nil })
	if refusal := c.units.refusal.Load(); refusal != nil {
		return nil, abandonAll(sessions, *refusal)
	}
	if len(sessions) == 0 {
		return nil, whyNoneOpened(all)
	}
	unopened, unchecked := c.passOver(deployments, all)
	if err := c.approveAll(ctx, sessions, unchecked); err != nil {
		return nil, err
	}
	var results []*Result
	conclude := func(ran []finished) {
		// A run on a fleet may also be cancelled from elsewhere.
		ctx, interrupt := context.WithCancel(ctx)
		defer interrupt()
		if slices.ContainsFunc(ran, func(f finished) bool { return errors.Is(f.err, context.Canceled) }) {
			interrupt()
		}
		for i, f := range all {
			if opened[i] != nil {
				f, ran = ran[0], ran[1:]
			}
			results = append(results, f.result)
			if f.err != nil {
				f.result.failCheck(f.err)
			}
		}
		c.unitePatches(ctx, opened, results)
		err = context.Canceled
		if ctx.Err() == nil {
			err = past.update(results)
		}
	}
	if spec.Fleet != nil {
		ran, runErr := c.runRemotely(ctx, sessions, unopened...)
		if runErr != nil {
			return nil, runErr
		}
		conclude(ran)
		return results, err
	}
	c.checkAll(ctx, sessions, func(ran []finished) {
		conclude(ran)
		if !errors.Is(err, context.Canceled) {
			c.emit(Event{Kind: Answered, Results: results})
		}
	})
	return results, err
}

// openAll has a session for each deployment, or else nil and how opening it ended.
func (c *call) openAll(ctx context.Context, deployments []deployment, options CheckOptions, past *history) ([]*session, []finished) {
	all := make([]finished, len(deployments))
	opened := make([]*session, len(deployments))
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
				opened[i], err = c.open(ctx, d.dir, r)
			}
			all[i].err = err
			return nil
		})
	}
	_ = opening.Wait()
	return opened, all
}

// passOver gives a result and a preview to each deployment that could not be opened. Unopened is what a fleet is told of
// them, since a client that attaches later must hear of these too.
func (c *call) passOver(deployments []deployment, all []finished) (unopened []remote.Submitted, unchecked []Preview) {
	for i, d := range deployments {
		if all[i].err == nil {
			continue
		}
		j := &job.Job{Request: job.Request{Command: job.Check, Environment: d.environment}}
		j.Dir, _ = filepath.Abs(d.dir)
		j.Scenario.Core, _ = release.ParseCore(string(c.spec.Scenario.Core))
		all[i].result = emptyResult(j, d.dir)
		problem := all[i].err.Error()
		if !isExclusion(all[i].err) {
			unopened = append(unopened, remote.Submitted{Job: j, Error: problem})
		}
		unchecked = append(unchecked, Preview{Command: string(j.Command), Module: d.dir, Environment: d.environment, Core: j.Scenario.Core, Problem: redact.Printable(problem), Excluded: isExclusion(all[i].err)})
	}
	return unopened, unchecked
}

// whyNoneOpened prefers a module's own trouble to its not using a build's provider.
func whyNoneOpened(all []finished) error {
	for _, f := range all {
		if !errors.Is(f.err, resolve.ErrNotUsed) {
			return f.err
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
func (c *call) checkAll(ctx context.Context, sessions []*session, answered func([]finished)) {
	// results guards all and waiting.
	var results sync.Mutex
	all, waiting := make([]finished, len(sessions)), len(sessions)
	var board local.Board
	c.each(sessions, func(i int, s *session, slots *semaphore.Weighted) {
		// A module's time is its own, without that of the modules before it.
		began := time.Now()
		result, _, err := s.run(ctx, local.RunOptions{Slots: slots, Peers: board.Peers(ctx)})
		result.Seconds = seconds(time.Since(began))
		c.emitChecked(*result, err)
		results.Lock()
		all[i] = finished{result: result, err: err}
		waiting--
		if waiting == 0 {
			answered(all)
		}
		results.Unlock()

		leftovers, err := s.local.Close()
		results.Lock()
		defer results.Unlock()
		result.Unaccounted, result.Seconds = nil, seconds(time.Since(began))
		result.addLeft(leftovers, s.local.Box.Unaccounted())
		if err != nil {
			result.Notes = append(result.Notes, redact.Printable(err.Error()))
		}
	})
}
