package root_test

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tfbisect/tfbisect/internal/tf/root"
)

func TestAFolderCalledRunsIsSearchedForUnits(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", fstest.MapFS{"runs/app/terragrunt.hcl": {}}); err != nil {
		t.Fatal(err)
	}
	if got := root.Roots("."); !slices.Equal(got, []string{"runs/app"}) {
		t.Errorf("got %q", got)
	}
}
