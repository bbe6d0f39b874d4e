package module_test

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

func TestAConstraintIsSpeltAsInitLocksIt(t *testing.T) {
	for written, want := range map[release.Constraint]string{
		"= 2.4":                           "2.4.0",
		"~>2, >=2, >= 2.0.0":              ">= 2.0.0, ~> 2.0",
		"< 10, ~> 2.10, != 2.9, ~> 2.9.0": "~> 2.9.0, != 2.9.0, ~> 2.10, < 10.0.0",
		"3.0.0-beta1, <= 3.0, > 1":        "> 1.0.0, 3.0.0-beta1, <= 3.0.0",
	} {
		if got := module.AsLocked(written); got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}
