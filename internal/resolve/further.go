package resolve

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// lookFurther lists what else may be behind a failure, if the past and the providers' releases do not explain it. What
// can move without a commit comes before the user's commits, since a commit that worked when it was made is not to blame.
func (r *resolver) lookFurther(ctx context.Context) {
	if !r.NamesNoSubject() || r.Unmoved() {
		return
	}
	if len(r.Inventory.Calls)+len(r.Gaps.Replaced) > 0 {
		if tree := r.treeAt(ctx, ""); tree != nil {
			r.Feeds = tree.Feeds()
		}
	}
	if !r.Goal().Ends {
		return
	}
	var loose, recorded []job.Line
	for _, line := range r.dependencyLines(ctx) {
		call, _ := r.Inventory.Call(line.Axis.Call)
		if r.floats(call) || r.sourceOf(call).MayBeBranch() || line.Axis.Kind == trial.Core && r.CoreWish.Exact() == "" {
			loose = append(loose, line)
		} else {
			recorded = append(recorded, line)
		}
	}
	// With --since the user has said which commits count, and the comparison has those.
	if own := (trial.Axis{Kind: trial.Git}); r.Since == "" && len(r.History.Points) > 1 {
		commits, _ := r.catalog.List(ctx, own)
		line := job.Line{Axis: own, Range: commits.Range()}
		r.Base, loose = own.Move(r.Base, line.Range.Newest()), append(loose, line)
	}
	r.Further = append(loose, recorded...)
	// The search of an only provider leaves it out of the base, and those of the other axes hold it where it is now.
	if len(r.Further) > 0 && r.OneLine() {
		r.Base = r.At(cmp.Or(cmp.Or(r.Range.BadDefaults...), r.Range.Newest()))
	}
}

// coreListTimeout keeps a search that seldom needs the list of cores from waiting on a site that it cannot reach.
const coreListTimeout = 3 * time.Second

// dependencyLines lists the remote modules, and then the core, that have another release to try.
func (r *resolver) dependencyLines(ctx context.Context) (lines []job.Line) {
	for _, line := range r.Lines() {
		call, isModule := r.Inventory.Call(line.Axis.Call)
		if now := line.Axis.Point(r.Base); r.sourceOf(call).Kind == modsource.Git && !slices.Contains(line.Range.Candidates, now) {
			line.Range.Candidates = append(slices.Clip(line.Range.Candidates), now)
		}
		if isModule {
			lines = append(lines, line)
		}
	}
	if r.Scenario.CoreVersion == "" {
		lines = append(lines, r.coreLine(ctx))
	}
	return slices.DeleteFunc(lines, func(l job.Line) bool {
		return len(l.Range.Candidates) < 2 || !slices.Contains(l.Range.Candidates, l.Axis.Point(r.Base))
	})
}

// coreLine has the releases of the core's present major version, since those of an earlier one seldom read today's files.
func (r *resolver) coreLine(ctx context.Context) job.Line {
	ctx, cancel := context.WithTimeout(ctx, coreListTimeout)
	defer cancel()
	core := trial.Axis{Kind: trial.Core}
	all, _ := r.catalog.List(ctx, core)
	major, _, _ := strings.Cut(string(r.Base.Core), ".")
	all = all.Where(func(v release.Version) bool { return v.Compare(release.Version(major)) >= 0 })
	r.noteRepository(ctx, core)
	return r.lineOf(all, r.Base.Core)
}
