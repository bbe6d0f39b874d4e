package resolve

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// chooseCore settles the base's core.
func (r *resolver) chooseCore(ctx context.Context) (err error) {
	sc := r.Scenario
	if r.Base.Core, r.CoreFrom, err = r.usersCore(ctx); err != nil {
		return err
	}
	r.catalog.CoreConstraint = r.coreConstraintOn(r.Base.Core)
	if v := r.Base.Core; v != "" && !sc.SearchCore && !r.catalog.CoreConstraint.Allows(v) {
		return fmt.Errorf("the module requires %s %s, which %s is not (it is from %s): pass another --core-version", sc.Core.Title(), r.catalog.CoreConstraint, v, r.CoreFrom)
	}
	if r.Base.Core == "" || sc.SearchCore {
		r.Base.Core, r.CoreFrom, err = r.listedCore(ctx)
	}
	return err
}

func (r *resolver) installCore(ctx context.Context) error {
	if _, err := r.catalog.Registry.InstallCore(ctx, r.Base.Core); err != nil {
		return fmt.Errorf("%s %s, from %s, cannot be installed: %w", r.Scenario.Core.Title(), r.Base.Core, r.CoreFrom, err)
	}
	return nil
}

// usersCore is the release that is asked for, else the version manager's, else the one on PATH. It may be empty.
func (r *resolver) usersCore(ctx context.Context) (v release.Version, from string, err error) {
	if r.Scenario.CoreVersion != "" {
		return r.Scenario.CoreVersion, "--core-version or " + scenario.FileName, nil
	}
	for _, u := range r.CoreWish.PassedOver {
		r.Notes = append(r.Notes, fmt.Sprintf("%s cannot be read, so it was passed over in choosing the release of %s; mend it, or pass --core-version: %s",
			module.Relative(r.Dir, u.File), r.Scenario.Core.Title(), u.Why))
	}
	if err := r.followWish(ctx); err != nil || r.CoreFile != "" {
		return r.CoreFile, module.Relative(r.Dir, r.CoreWish.File), err
	}
	if onPath, ok := r.catalog.Registry.UsualCore(ctx); ok && r.coreConstraintOn(onPath).Allows(onPath) {
		return onPath, "PATH", nil
	}
	return "", "", nil
}

// namesRelease reports whether a wish chooses the core. By "system", asdf and mise mean the one on PATH.
func namesRelease(w corefile.Wish) bool { return w.Text != "" && w.Text != "system" }

// coreAt is the release that an earlier commit would be run with here, chosen as the base's is.
func (r *resolver) coreAt(ctx context.Context, d declaration) (release.Version, error) {
	now, wish := r.Base.Core, d.CoreWish
	// A variable of the environment outranks the files of every commit.
	if r.CoreWish.Text != "" && !filepath.IsAbs(r.CoreWish.File) {
		wish = r.CoreWish
	}
	if r.Scenario.CoreVersion != "" || wish.Text == r.CoreWish.Text && d.Core == r.catalog.CoreConstraint {
		return now, nil
	}
	if exact := wish.Exact(); exact != "" {
		return exact, nil
	}
	all, err := r.catalog.List(ctx, trial.Axis{Kind: trial.Core})
	if picked := wish.Pick(all.Usable(), d.Core); namesRelease(wish) && picked != "" {
		return picked, nil
	}
	then := cmp.Or(all.Newest(d.Core), now)
	onPath, usable := r.catalog.Registry.UsualCore(ctx)
	switch {
	case usable && d.Core.Allows(onPath):
		then = onPath
	case d.Core.Allows(now):
		then = now
	}
	// The core on PATH may well have been installed from today's version file.
	if then == now && wish.Text != r.CoreWish.Text {
		r.noteUntried(fmt.Sprintf("it is not known which release of %s commit %s was run with", r.Scenario.Core.Title(), trial.ShortHash(string(d.ID))))
	}
	return then, err
}

// followWish holds a wish such as latest:^1.5 against the releases.
func (r *resolver) followWish(ctx context.Context) error {
	if r.CoreFile != "" || !namesRelease(r.CoreWish) {
		return nil
	}
	all, err := r.catalog.List(ctx, trial.Axis{Kind: trial.Core})
	if err != nil {
		return err
	}
	r.CoreFile = r.CoreWish.Pick(all.Usable(), r.catalog.CoreConstraint)
	if r.CoreFile == "" {
		r.Notes = append(r.Notes, fmt.Sprintf("%s asks for %q, which is no release of %s that can be had here, so it was passed over",
			module.Relative(r.Dir, r.CoreWish.File), r.CoreWish.Text, r.Scenario.Core.Title()))
	}
	return nil
}

// listedCore is the release that wrote the state, or else the newest that the module allows.
func (r *resolver) listedCore(ctx context.Context) (v release.Version, from string, _ error) {
	all, err := r.catalog.List(ctx, trial.Axis{Kind: trial.Core})
	if err != nil {
		return "", "", err
	}
	allowed := r.catalog.CoreConstraint
	if v := r.StateWriter; v != "" && !r.Scenario.SearchCore && allowed.Allows(v) && all.Require(v) == nil {
		return v, "the state", nil
	}
	v = all.Newest(allowed)
	if newest := all.Newest(r.coreConstraintOn(module.FirstOwnConstraints)); newest != "" && r.coreConstraintOn(newest).Allows(newest) {
		v = newest
	}
	if v == "" && r.Scenario.SearchCore {
		v = all.Newest("")
	}
	if v == "" {
		return "", "", fmt.Errorf("no release of %s fits %q: check --core-dir, or pass --core-version", r.Scenario.Core.Title(), allowed)
	}
	return v, "the list of releases: the newest allowed", nil
}

// coreConstraintOn is what the module asks of one release of the core. Only OpenTofu's releases differ in that.
func (r *resolver) coreConstraintOn(v release.Version) release.Constraint {
	// A unit that is yet to be rendered has no copy.
	if r.Scenario.Core != release.OpenTofu || r.box == nil {
		return r.catalog.CoreConstraint
	}
	owned, err := r.box.Files().Owned()
	if err != nil {
		return r.catalog.CoreConstraint
	}
	return owned.CoreConstraintOn(v)
}
