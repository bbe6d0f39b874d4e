package terragrunt

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

func TestASourceWithNoHostIsInTheDefaultRegistry(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ source, registry, want string }{
		{"tfr:///org/net/any//sub?version=1.0.0", "", "org/net/any//sub"},
		{"tfr:///org/net/any//sub?version=1.0.0", "own.example", "own.example/org/net/any//sub"},
		{"tfr://named.example/org/net/any//sub?version=1.0.0", "own.example", "named.example/org/net/any//sub"},
	} {
		var u unit.Unit
		if err := readSource(&u, c.source, release.Terraform, c.registry); err != nil || u.Remote.Source != c.want || u.Subdir != "sub" {
			t.Errorf("%s with %q gives %+v, %v", c.source, c.registry, u, err)
		}
	}
}
