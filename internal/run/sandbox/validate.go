package sandbox

import (
	"context"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
)

// compareWithValidate asks validate about a plan that has failed: which of its errors need no credentials to show, and
// whether it got past all such errors. Releases can then be told apart where no provider can be configured.
func (t *workdir) compareWithValidate(ctx context.Context, result *tfcli.Result) error {
	if !result.Failed || result.Planned || result.CutShort() || !t.session.Core.Validates() {
		return nil
	}
	key := func(f finding.Finding) string { return f.Address + " " + f.Text() }
	worthAsking := false
	for _, f := range result.Findings {
		_, asked := t.s.validating.Load(key(f))
		worthAsking = worthAsking || f.Class == finding.Configuring || f.Class == finding.Environment || !asked && tfcli.ReadsLikeValidation(f)
	}
	if worthAsking {
		validated, err := t.session.Validate(ctx, tfcli.Options{}, "")
		// A validate that was broken off has not answered, and the next trial must ask again.
		if err != nil || validated.Killed || validated.TimedOut || validated.Interrupted {
			return err
		}
		result.Valid = !validated.Failed
		shown := map[string]bool{}
		for _, f := range validated.Findings {
			shown[key(f)] = true
		}
		for _, f := range result.Findings {
			t.s.validating.Store(key(f), shown[key(f)] && tfcli.ReadsLikeValidation(f))
		}
	}
	for i, f := range result.Findings {
		shown, _ := t.s.validating.Load(key(f))
		result.Findings[i].Validating = shown == true
	}
	return nil
}
