package corefile

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestEachFormChoosesWhatItsVersionManagerWould(t *testing.T) {
	releases := []release.Version{"1.3.9", "1.5.2", "1.5.7", "1.8.5", "1.15.5", "1.16.0-rc1"}
	for _, c := range []struct {
		file, text string
		want       release.Version
	}{
		{".terraform-version", "1.5.7\n", "1.5.7"},
		{".terraform-version", "\ufeff# pinned\r\n\r\n v1.5.2 # why\r\n", "1.5.2"},
		{".terraform-version", "latest", "1.15.5"},
		{".terraform-version", "latest-pre", "1.16.0-rc1"},
		{".terraform-version", "latest:^1.5", "1.5.7"},
		{".terraform-version", "latest:(", ""},
		{".terraform-version", "latest-allowed", "1.8.5"},
		{".terraform-version", "min-required", "1.5.2"},
		{".terraform-version", "~> 1.3.0", "1.3.9"},
		{".terraform-version", "whatever", ""},
		{".tool-versions", "terraform-docs 0.1.0\nterraform 1.5.7 1.3.9 # two\n", "1.5.7"},
		{".tool-versions", "# tools\rnodejs 22.1.0\rterraform 1.5.7\r", "1.5.7"},
		{".tool-versions", "terraform latest:1.1\n", ""},
		{".tool-versions", "terraform latest:1.5\n", "1.5.7"},
		{".tool-versions", "terraform system\n", ""},
		{".tool-versions", "opentofu 1.8.5\n", ""},
		{"mise.toml", "[tools]\nnode = 22\nterraform = \"1.5\"\n", "1.5.7"},
		{"mise.toml", "[tools]\nterraform = [\"1\", \"1.3\"]\n", "1.15.5"},
		{".config/mise/config.toml", "[tools]\n\"aqua:hashicorp/terraform\" = { version = \"1.8.5\" }\n", "1.8.5"},
	} {
		top := t.TempDir()
		file, module := filepath.Join(top, c.file), filepath.Join(top, "envs", "prod")
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.MkdirAll(module, 0o755), os.WriteFile(file, []byte(c.text), 0o644)); err != nil {
			t.Fatal(err)
		}
		var got release.Version
		if wish := Find(module, release.Terraform); wish.File == file {
			got = cmp.Or(wish.Exact(), wish.Pick(releases, ">= 1.5, < 1.9"))
		}
		if got != c.want {
			t.Errorf("%s with %q gives %q, want %q", c.file, c.text, got, c.want)
		}
	}
}
