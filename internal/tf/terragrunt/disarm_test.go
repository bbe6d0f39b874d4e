package terragrunt

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

func TestDisarmed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		src, want, gone string
		shown           bool
	}{
		{src: `inputs = { a = run_cmd("x", run_cmd("y")) }`, want: "not_shown_for_approval", gone: "run_cmd("},
		{src: `inputs = run_cmd("--terragrunt-quiet", run_cmd("y"))`, want: quietVariable, gone: "not_shown", shown: true},
		{src: `inputs = sops_decrypt_file(sops_decrypt_file("a"))`, want: sopsVariable, gone: `_file("a")`},
		{src: "terraform {\nbefore_hook \"h\" {\ncommands = [\"plan\"]\nexecute = [\"x\"]\n}\n}", want: `["never"]`, gone: `"plan"`},
		{src: "dependency \"d\" {\nconfig_path = \"../d\"\ninputs = 1\n}", want: "skip_outputs = true", gone: outlineVariable},
		{src: `inputs = { a = "x${get_terraform_command()}" }`, want: `("plan")`, gone: "get_terraform_command"},
		{src: "include { path = \"a\" }\nterraform { source = \"b\" }", want: includesBlock, gone: "terraform { source"},
		{src: "include { path = \"a\" }\nterraform {}", want: includesBlock, gone: "terraform {}"},
		{src: "include {\npath = read_terragrunt_config(\"/a\")\n}", want: "outside the repository", gone: `config("/a")`},
	} {
		parsed, _ := textfile.ParseHCL([]byte(c.src), "a.hcl")
		f := &file{"a.hcl", []byte(c.src), parsed.Body.(*hclsyntax.Body)}
		got := f.with(f.confined("/copy", []string{"/repo"})).disarmed(c.shown, true)
		_, diags := textfile.ParseHCL(got, "a.hcl")
		if diags.HasErrors() || !strings.Contains(string(got), c.want) || strings.Contains(string(got), c.gone) {
			t.Errorf("%s\nbecame\n%s\n%v", c.src, got, diags)
		}
	}
}
