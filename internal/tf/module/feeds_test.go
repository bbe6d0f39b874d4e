package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestAModuleFeedsBlocksThroughProvidersAndForEach(t *testing.T) {
	t.Parallel()
	tree, err := LoadInstalled(lay(t, files{
		"main.tf": `module "cluster" { source = "a/b/c" }
provider "kube" { host = module.cluster.out }
resource "kube_pod" "configured" {}
resource "x_y" "apart" {}
module "names" {
  source   = "./names"
  for_each = module.cluster.out
  given    = each.value
}
resource "x_y" "repeated" {
  for_each = toset(["a"])
  a        = each.key
  b        = module.names["a"].out
}`,
		"names/main.tf":             "variable \"given\" {}\noutput \"out\" { value = var.given }",
		".terraform/modules/c/o.tf": `output "out" { value = "x" }`,
		ManifestPath:                `{"Modules": [{"Key": "cluster", "Dir": ".terraform/modules/c"}]}`,
	}), release.Terraform)
	must(t, err)
	equal(t, map[string][]string{"module.cluster": {"kube_pod.configured", "x_y.repeated"}}, tree.Feeds())
}
