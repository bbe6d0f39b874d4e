package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// DefaultMaxTrials is the budget of [Reduce], unless its options give another.
const DefaultMaxTrials = 100

// ReduceOptions are what is particular to [Reduce].
type ReduceOptions struct {
	// Out is the folder to write. It must not exist, or be empty.
	Out string `flag:"out" help:"write the reduced module into this *folder*, which must be new or empty"`
	// MaxTrials limits the trials after the search, the two that verify the result included.
	MaxTrials int `flag:"max-trials" help:"stop after *N* trials beyond the search, and write the smallest module so far"`
}

// Reduce finds a boundary as [Bisect] does, and writes the smallest module that it finds to show the same one, with
// its scenario, a script that needs only the core, and no secrets. Without a boundary it returns the search's result and writes nothing.
// When the budget runs out or ctx is cancelled, it writes the smallest so far.
func Reduce(ctx context.Context, spec Spec, o ReduceOptions) (*Result, error) {
	o.MaxTrials = cmp.Or(o.MaxTrials, DefaultMaxTrials)
	switch {
	case o.MaxTrials < search.LastPair:
		return nil, fmt.Errorf("--max-trials must be at least %d, which it takes to verify the result", search.LastPair)
	case spec.Fleet != nil || spec.Build != "" || spec.Flaky:
		return nil, errors.New("reduce needs published releases and a steady failure, and runs on this machine: leave out the fleet, --build and --flaky")
	}
	if err := local.CheckOut(o.Out); err != nil {
		return nil, err
	}
	request, err := spec.request(job.Request{Command: job.Reduce, ShowsArguments: true}, spec.Dir)
	if err = cmp.Or(err, reducible(request.Scenario)); err != nil {
		return nil, err
	}
	c := newCall(spec)
	defer c.close()
	s, err := c.openOne(ctx, spec.Dir, request)
	if err != nil {
		return nil, err
	}
	p := s.preview()
	if p.Applies {
		p.Times += o.MaxTrials
	}
	if p.State != "" {
		p.Warnings = append(p.Warnings, "if the failure needs the state, the reduced module is applied from empty state to do without it. "+
			"Real objects are then listed for approval first, and those that may be your own take --allow-live-apply")
	}
	if err := c.approve([]Preview{p}); err != nil {
		return nil, s.abandon(err)
	}
	answer := s.run(ctx, local.RunOptions{})
	if s.err != nil || s.result.Outcome != Found {
		return s.finish()
	}
	r := &local.Reduction{Out: o.Out, MaxTrials: o.MaxTrials, Approve: s.approveReduced}
	s.err = r.Prepare(ctx, s.local, answer, s.result.Failure.Kind)
	result, err := s.finish()
	if err != nil {
		return result, err
	}
	r.Leftovers = s.local.Box.Leftovers()
	err = r.Run(ctx)
	result.Leftovers, result.Notes, result.Seconds = nil, append(result.Notes, r.Notes...), secondsSince(s.began)
	result.addLeft(r.Leftovers, r.Unaccounted)
	if r.Written {
		result.Reduction = &Reduction{Dir: o.Out, Resources: r.Resources, ResourcesBefore: r.ResourcesBefore, Trials: r.Trials, Minimal: r.Minimal}
		result.Reduction.addReproduction(r)
	}
	return result, err
}

// approveReduced asks whether the job of a reduced module may apply.
func (s *session) approveReduced(j *job.Job, times int) error {
	reduced := *s
	reduced.job = j
	p := reduced.preview()
	p.Good, p.Bad, p.Times = j.Scenario.Good, []release.Version{j.Scenario.Bad}, times
	return s.approve([]Preview{p})
}

// maxShown is the size up to which a result has the text of a file that is no configuration.
const maxShown = 16 << 10

func (x *Reduction) addReproduction(r *local.Reduction) {
	x.Script, x.Tried, x.Test, x.Commands = r.Reproduction.Script, r.Reproduction.Tried, r.Reproduction.Test, r.Reproduction.Commands
	for _, name := range slices.Sorted(maps.Keys(r.Public.Files)) {
		f := ReducedFile{Name: name, Text: r.Public.Files[name].Text}
		isText := utf8.ValidString(f.Text) && !strings.Contains(f.Text, "\x00")
		if !r.Public.IsConfig(name) && (!isText || len(f.Text) > maxShown) {
			f.Text, f.Omitted = "", true
		}
		x.Files = append(x.Files, f)
	}
}

func reducible(sc scenario.Scenario) error {
	switch {
	case sc.Module != "":
		return errors.New("reduce keeps to a boundary of a provider or the core, not of a module: leave out --module")
	case sc.Failure.Kind == scenario.FailedTest || slices.ContainsFunc(sc.Steps, scenario.Step.RunsTests):
		return errors.New("reduce cannot shrink a module together with its tests: state the failure in another way, such as --fail-on output")
	}
	return nil
}
