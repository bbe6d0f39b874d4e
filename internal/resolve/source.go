package resolve

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/upstream"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// noteRepository notes where an axis's source code is, for links, and whether that may be read.
func (r *resolver) noteRepository(ctx context.Context, a trial.Axis) {
	repository, public := r.catalog.Repository(ctx, a)
	if repository != "" {
		r.Repositories[a.Lead()] = repository
	}
	if public {
		r.Sources[a.Lead()] = repository
	}
}

// takeSource gives the repository that the user names to its provider, and checks that commits can be built if they are to be.
func (r *resolver) takeSource(ctx context.Context) error {
	if (r.Source != "" || r.ToCommit) && (r.Scenario.SearchCore || r.Scenario.Module != "") {
		return errors.New("--source and --to-commit are for a provider: leave them out, or --module and --search-core")
	}
	if r.Source != "" {
		owner, err := r.ownerOfSource()
		if err != nil {
			return err
		}
		r.Sources[owner] = r.Source
	}
	switch {
	case !r.ToCommit:
		return nil
	case len(r.Sources) == 0:
		return errors.New("--to-commit needs the provider's repository, and no public registry names one here: pass --source DIR or --source URL")
	}
	return upstream.CheckToolchain(ctx, r.catalog.Env)
}

func (r *resolver) ownerOfSource() (release.Provider, error) {
	providers := r.providers()
	if r.Scenario.Provider != "" || r.freeProviders() == 1 && r.Axis.Kind == trial.Provider {
		return r.Axis.Lead(), nil
	}
	name := strings.TrimPrefix(strings.TrimSuffix(path.Base(filepath.ToSlash(r.Source)), ".git"), "terraform-provider-")
	if named := slices.DeleteFunc(providers, func(p release.Provider) bool { return p.Type() != name }); len(named) == 1 {
		return named[0], nil
	}
	return "", fmt.Errorf("--source is called %q, as none of the module's providers is: say whose it is with --provider", name)
}
