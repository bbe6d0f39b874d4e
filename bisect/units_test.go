package bisect_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tfbisect/tfbisect/bisect"
)

func TestAStackThatCannotBeTriedIsNotClean(t *testing.T) {
	dir := t.TempDir()
	stack := &fstest.MapFile{Data: []byte("unit \"app\" {\n  source = \"../app\"\n  path = \"app\"\n}\n")}
	err := os.CopyFS(dir, fstest.MapFS{"dev/terragrunt.stack.hcl": stack, "prod/terragrunt.stack.hcl": stack, "prod/.terragrunt-stack/app/terragrunt.hcl": {}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"dev": "terragrunt stack generate", "prod": "without --since"} {
		spec := bisect.Spec{Dir: filepath.Join(dir, name), CacheDir: t.TempDir(), Since: "main"}
		if _, err := bisect.Check(t.Context(), spec, bisect.CheckOptions{Recursive: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
