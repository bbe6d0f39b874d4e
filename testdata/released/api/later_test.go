package api_test

import (
	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/sandbox"
)

// These are the names that the docs have promised since api_test.go was written.
var (
	_ = bisect.Spec{Fixture: true, Forward: true, DebugLogs: "", Verify: func(ctx, map[string]string) error { return nil }}

	_ func(*bisect.Result) []sandbox.Unaccounted    = (*bisect.Result).Lost
	_ func([]*bisect.Result) []bisect.SharedCulprit = bisect.GroupByCulprit
)
