package root_test

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tfbisect/tfbisect/internal/testing/testfiles"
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

func TestAStackGivesItsGeneratedUnitsAndItselfIfSomeAreMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	stack := &fstest.MapFile{Data: []byte("unit \"app\" {\n  source = \"../catalog/app\"\n  path = \"app\"\n}\n")}
	template := &fstest.MapFile{Data: []byte("inputs = { size = values.size }\n")}
	err := os.CopyFS(".", fstest.MapFS{
		"catalog/app/terragrunt.hcl": template, "catalog/app/main.tf": {}, "dev/terragrunt.stack.hcl": stack, "prod/terragrunt.stack.hcl": stack,
		"prod/.terragrunt-stack/app/terragrunt.hcl": template, "prod/.terragrunt-stack/app/terragrunt.values.hcl": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := root.Roots("."); !slices.Equal(got, []string{"dev", "prod/.terragrunt-stack/app"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsCalledLaidOverOrGeneratedIsNoRoot(t *testing.T) {
	t.Chdir(testfiles.Lay(t, testfiles.Files{
		"main.tf": "", "a/main.tf": `module "m" { source = "../m" }`, "a/tfbisect.hcl": `step "plan" { dir = "two" }`, "a/two/x.tf": "", "m/x.tf": "",
		".terraform/x.tf": "", "s/.terragrunt-stack/m/x.tf": "", "node_modules/x.tf": "",
	}))
	if got := root.Roots("."); !slices.Equal(got, []string{".", "a"}) {
		t.Errorf("got %q", got)
	}
}
