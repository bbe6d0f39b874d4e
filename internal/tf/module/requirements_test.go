package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestSatisfiable(t *testing.T) {
	for constraint, want := range map[release.Constraint]bool{
		"": true, "< 1.0": true, "~> 3.5.0, >= 3.6": false, "~> 3.5, >= 3.6": true, "> 3.5, < 3.6": true, "~> 5, >= 6.0": false,
		">= 1.0, != 1.0.0, < 1.1": true, "1.0.0, != 1.0.0": false, "2.0.0-beta1, >= 1.0": true,
	} {
		if Satisfiable(constraint) != want {
			t.Errorf("%q: want %t", constraint, want)
		}
	}
}
