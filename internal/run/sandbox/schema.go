package sandbox

import (
	"context"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/release"
)

// Schema asks one release of a provider for its schema. It is nil if the release gives none.
func (s *Sandbox) Schema(ctx context.Context, core release.Version, p release.Provider, v release.Version) (*tfjson.ProviderSchema, error) {
	plugins, err := s.plugins(ctx, release.Set{}.With(v, p))
	if err != nil {
		return nil, err
	}
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer t.discard()
	if result, err := t.useAlone(ctx, plugins[0], core); err != nil || result.Failed {
		return nil, err
	}
	return t.session.Schema(ctx)
}
