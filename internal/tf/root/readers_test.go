package root_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/testing/testfiles"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/release"
)

func TestWhichOtherRootsReadAFile(t *testing.T) {
	type files = map[string]string
	calls := func(source string) string { return "module \"m\" {\n  source = \"" + source + "\"\n}\n" }
	const (
		link     = "link to "
		includes = "include {\n  path = find_in_parent_folders(\"env.hcl\")\n}\n"
		sourced  = "terraform {\n  source = \"../common\"\n}\n"
	)
	for name, c := range map[string]struct {
		dir, file string
		files     files
		want      string
	}{
		"its own module":    {"app", "common/v.tf", files{"app/m.tf": calls("../common"), "other/m.tf": ""}, ""},
		"through two calls": {"app", "common/v.tf", files{"app/m.tf": calls("../common"), "mid/m.tf": calls("../common"), "other/m.tf": calls("../mid")}, "other"},
		"an example":        {"app", "app/v.tf", files{"app/example/m.tf": calls("../")}, "app/example"},
		"a called root":     {"app", "common/v.tf", files{"app/m.tf": calls("../common"), "common/" + module.LockFile: ""}, "common"},
		"its own link":      {"app", "common/v.tf", files{"app/v.tf": link + "../common/v.tf"}, ""},
		"another's link":    {"app", "common/v.tf", files{"app/v.tf": link + "../common/v.tf", "other/v.tf": link + "../common/v.tf"}, "other"},
		"a unit's source":   {"app", "common/v.tf", files{"app/terragrunt.hcl": sourced, "other/terragrunt.hcl": sourced}, "other"},
		"a unit's own file": {"app", "app/terragrunt.hcl", files{"other/terragrunt.hcl": sourced}, ""},
		"an included file": {"prod/app", "prod/env.hcl", files{
			"prod/app/terragrunt.hcl": includes, "prod/db/terragrunt.hcl": includes, "dev/app/terragrunt.hcl": includes, "dev/env.hcl": "",
		}, "prod/db"},
	} {
		t.Run(name, func(t *testing.T) {
			top := root.Resolved(t.TempDir())
			c.files[c.file], c.files[".git/HEAD"] = "", ""
			for path, text := range c.files {
				err := tree.WriteFile(top, path, []byte(text))
				if target, isLink := strings.CutPrefix(text, link); isLink && tree.Remove(top, path) == nil {
					err = os.Symlink(target, filepath.Join(top, path))
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			var got []string
			for _, dir := range (&root.Survey{}).OtherReaders(filepath.Join(top, c.dir), filepath.Join(top, c.file), nil) {
				got = append(got, module.Relative(top, dir))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}

func TestAFolderThatOnlyLendsItsFilesSharesNoVersionFile(t *testing.T) {
	top := testfiles.Lay(t, testfiles.Files{
		".git/HEAD": "", ".terraform-version": "1.8.5", "common/a.tf": "", "prod/b.tf": "", "prod/" + module.LockFile: "",
		"app/a.tf": "->../common/a.tf", "app/b.tf": "->../prod/b.tf",
	})
	got := (&root.Survey{}).SharingCoreFile(filepath.Join(top, "app"), release.Terraform)
	if !slices.Equal(got, []string{filepath.Join(top, "prod")}) {
		t.Errorf("got %q", got)
	}
}
