package terragrunt

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testfiles"
)

func TestAFileWithTheWrongLineEndsDoesNotHideTheBinary(t *testing.T) {
	t.Parallel()
	dir := testfiles.Lay(t, testfiles.Files{".git/HEAD": "", "common.hcl": "# One\rinputs = {}\r", "terragrunt.hcl": `terraform_binary = "tofu"`})
	if !UsesOpenTofu(dir, nil) {
		t.Error("the unit is not taken to use OpenTofu")
	}
}
