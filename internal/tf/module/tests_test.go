package module

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestCheckTests(t *testing.T) {
	t.Parallel()
	const (
		imports = "import {\nto = a_b.c\nid = \"c\"\n}\n"
		removes = "removed {\nfrom = a_b.c\nlifecycle { destroy = false }\n}\n"
		applies = `run "a" {}`
	)
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"no import":        {files{"a.tftest.hcl": applies}, "<nil>"},
		"only plans":       {files{"i.tf": imports, "a.tftest.hcl": `run "a" { command = plan }`}, "<nil>"},
		"in the root":      {files{"i.tf": imports, "tests/a.tftest.hcl": applies}, "import block"},
		"in JSON":          {files{"i.tf.json": `{"import": [{"to": "a_b.c", "id": "c"}]}`, "a.tftest.json": `{"run": {"a": {}}}`}, "import block"},
		"in OpenTofu's":    {files{"i.tofu": imports, "a.tofutest.hcl": applies}, "import block"},
		"in a helper":      {files{"h/i.tf": imports, "a.tftest.hcl": "run \"a\" {\nmodule { source = \"./h\" }\n}"}, "import block"},
		"removed alone":    {files{"r.tf": removes, "a.tftest.hcl": applies}, "<nil>"},
		"removed, shared":  {files{"r.tf": removes, "a.tftest.hcl": `run "a" { state_key = "k" }`}, "state_key"},
		"no clean-up":      {files{"a.tftest.hcl": `run "a" { skip_cleanup = true }`}, "skip_cleanup"},
		"clean-up as ever": {files{"a.tftest.hcl": `run "a" { skip_cleanup = false }`}, "<nil>"},
	} {
		c.files["main.tf"] = `resource "a_b" "c" {}`
		tree := read(t, lay(t, c.files), release.OpenTofu)
		must(t, tree.AddTests())
		if got := fmt.Sprint(tree.CheckTests()); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
