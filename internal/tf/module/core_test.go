package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestOpenTofuLeavesRequiredVersionToTerraform(t *testing.T) {
	t.Parallel()
	tr := read(t, lay(t, files{
		"a.tf":   "terraform { required_version = \"~> 1.5.0\" }\nlanguage {\ncompatible_with { opentofu = \"< 1.14\" }\n}\n",
		"b.tofu": `terraform { required_version = "!= 1.12.1" }`,
	}), release.OpenTofu)
	for v, allowed := range map[release.Version]bool{"1.11.5": false, "1.12.0": true, "1.12.1": false, "1.14.0": false} {
		if tr.CoreConstraintOn(v).Allows(v) != allowed {
			t.Errorf("%s is held to %q", v, tr.CoreConstraintOn(v))
		}
	}
	edits := tr.Allow("", "1.14.0")
	if len(edits) != 1 || edits[0].Was != "< 1.14" {
		t.Errorf("the edits are %+v", edits)
	}
}
