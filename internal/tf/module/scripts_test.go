package module

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/release"
)

func TestScriptsInJSONSyntaxAreKnown(t *testing.T) {
	t.Parallel()
	config := files{"main.tf.json": `{"resource": {"a_b": {"c": {"name": "web", "user_data": "set -e\nlogin admin kiwi"}}}}`}
	_, _, scripts := read(t, lay(t, config), release.Terraform).Values(nil)
	equal(t, []string{"set -e\nlogin admin kiwi"}, scripts)
}

func TestSourceIsShownWithoutScripts(t *testing.T) {
	t.Parallel()
	const src = `resource "a_b" "c" {
  name      = "web-${var.n}"
  user_data = <<-E
    login ${var.user} kiwi
    start
  E
  policy = <<E
{"Resource": "${var.arn}", "Max": ${var.n}, "Start": "login -p kiwi"}
E
  script = file("${path.module}/start.sh")
  other  = jsonencode({ command = "kiwi", list = ["-p", "kiwi"], size = "small" })
}`
	const want = `resource "a_b" "c" {
  name      = "web-${var.n}"
  user_data = <<-E
(hidden: 2 lines, 36 bytes)
  E
  policy = <<E
{"Resource": "${var.arn}", "Max": ${var.n}, "Start": "(hidden: 1 line, 13 bytes)"}
E
  script = file("${path.module}/start.sh")
  other  = jsonencode({ command = "(hidden: 1 line, 4 bytes)", list = ["(hidden: 1 line, 2 bytes)", "(hidden: 1 line, 4 bytes)"], size = "small" })
}`
	file, diags := hclsyntax.ParseConfig([]byte(src), "main.tf", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	got := withoutScripts([]byte(src), file.Body.(*hclsyntax.Body).Blocks[0], "")
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}
