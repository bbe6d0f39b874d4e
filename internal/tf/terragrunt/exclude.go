package terragrunt

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ErrExcluded is returned for a unit in the queue that `terragrunt run --all plan` would leave out.
var ErrExcluded = errors.New("`terragrunt run --all plan` excludes this unit, so it is not tried: to check it all the same, name it without --recursive")

// Queue makes a surveyed unit one of those that are run together, as by `run --all`. Only there do exclusions count.
func (r *Renderer) Queue(dir string) {
	repo := r.repositories[topOf(dir)]
	repo.queue = append(repo.queue, dir)
}

// exclusion is a rendered exclude block.
type exclusion struct {
	If           bool
	Actions      []string
	Dependencies bool `json:"exclude_dependencies"`
}

func (r *rendering) excludesPlan() bool {
	coversPlan := func(action string) bool {
		return slices.Contains([]string{"plan", "all", "all_except_output"}, strings.ToLower(action))
	}
	return r.Skip || r.Exclude.If && slices.ContainsFunc(r.Exclude.Actions, coversPlan)
}

func (f *file) mayExclude() bool {
	return f.body.Attributes["skip"] != nil || len(f.blocks("exclude")) > 0
}

// excludedIn lists the units that those in a repository's queue exclude. It goes by their outlines, since a unit that
// is never run may have dependencies with no outputs, or inputs that cannot be worked out.
func (r *Renderer) excludedIn(ctx context.Context, repo *repository, core Core) (dirs []string) {
	for _, dir := range repo.queue {
		own, above, shared := repo.filesOf(dir)
		if !slices.ContainsFunc(slices.Concat(own, above, shared), func(path string) bool { return repo.files[path].mayExclude() }) {
			continue
		}
		// A unit that cannot be rendered says so when its turn comes.
		outline, err := r.outline(ctx, dir, core)
		if err != nil || !outline.excludesPlan() {
			continue
		}
		dirs = append(dirs, dir)
		if !outline.Exclude.Dependencies {
			continue
		}
		for _, d := range outline.dependencies {
			dirs = append(dirs, r.unitAt(d.Dir, d.ConfigPath))
		}
		for _, path := range outline.Dependencies.Paths {
			dirs = append(dirs, r.unitAt(dir, path))
		}
	}
	return dirs
}
