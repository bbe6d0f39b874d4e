package resolve

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// onBranch reports whether a call follows a git branch, or may.
func (r *resolver) onBranch(ctx context.Context, call module.Call) bool {
	tip, err := r.catalog.Tip(ctx, r.sourceOf(call))
	return tip != "" || err != nil
}

// installedCommit is that of a module which the user's init has cloned. It is empty if there is no such clone.
func (r *resolver) installedCommit(ctx context.Context, call module.Call) release.Version {
	key := strings.ReplaceAll(strings.TrimPrefix(call.Address, "module."), ".module.", ".")
	dir := filepath.Join(root.DataDir(r.Dir, r.catalog.Env), "modules", key)
	clone := git.Repository{Dir: dir, Env: r.catalog.Env, Own: []string{"GIT_DIR=" + filepath.Join(dir, ".git")}}
	commit, err := clone.Run(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if err != nil {
		return ""
	}
	return release.Version(commit)
}

// commitToSearchFrom is the commit that a git source with no ref has now, if there is no past to go by and so its tags
// may be searched.
func (r *resolver) commitToSearchFrom(ctx context.Context, call module.Call) release.Version {
	source := r.sourceOf(call)
	searched := r.NamesNoSubject() && r.Goal().Ends && len(r.History.Thens) == 0
	if !searched || source.Kind != modsource.Git || source.Shallow() || call.Nested {
		return ""
	}
	if r.box.Files().HasInstalledModules() {
		return r.installedCommit(ctx, call)
	}
	// Without it the module is fetched as init would, and only not searched.
	tip, _ := r.catalog.Tip(ctx, source)
	return tip
}

// branchMove leads from the installed commit of a module at a branch to the branch's tip. It has no points if those are
// the same, or if trials cannot go from the one to the other.
func (r *resolver) branchMove(ctx context.Context, call module.Call) job.Move {
	move, source := job.Move{Axis: trial.ModuleAxis(call.Address)}, r.sourceOf(call)
	// Where nothing is installed, the present has the tip.
	if !r.box.Files().HasInstalledModules() {
		return move
	}
	tip, err := r.catalog.Tip(ctx, source)
	if tip == "" && err == nil {
		return move
	}
	installed := r.installedCommit(ctx, call)
	switch {
	case err != nil:
		r.noteUntried(fmt.Sprintf("it is not known whether the branch of %s has moved (%v)", call.Address, err))
	case installed == tip:
	case installed == "" || source.Shallow():
		r.noteUntried(fmt.Sprintf("the branch of %s may have moved, and trials have it only as it is installed", call.Address))
	default:
		move.Candidates = []release.Version{installed, tip}
	}
	return move
}

// addBranchMoves adds the move of each module whose branch has gone on, which the base then has by its commit.
func (r *resolver) addBranchMoves(ctx context.Context) {
	for _, call := range r.Inventory.Calls {
		if move := r.branchMove(ctx, call); len(move.Candidates) > 0 {
			r.Base, r.Moves = move.Axis.Move(r.Base, move.From()), append(r.Moves, move)
		}
	}
}

// beyondTags lists the points of a module's axis that are no tags: the commit or the branch that its call has.
func (r *resolver) beyondTags(ctx context.Context, tags axis.Listing) []release.Version {
	source := tags.Source
	if !tags.OffTags(source.Ref) {
		return nil
	}
	call, _ := r.Inventory.Call(tags.Axis.Call)
	if move := r.branchMove(ctx, call); len(move.Candidates) > 0 {
		return move.Candidates
	}
	if source.Ref != "" {
		return []release.Version{source.Ref}
	}
	tip, _ := r.catalog.Tip(ctx, source)
	if tip == "" {
		return nil
	}
	return []release.Version{tip}
}
