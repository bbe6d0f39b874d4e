package module

import (
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/release"
)

func planHazardsOf(t *testing.T, config files) (writes, runs bool) {
	t.Helper()
	setting := Setting{Inputs: Inputs{"given": {cty.StringVal("build"), cty.StringVal("/srv")}}, Workspace: "default", Dir: "repo/app"}
	all := read(t, lay(t, config), release.Terraform).Hazards(setting)
	return slices.ContainsFunc(all, func(h Hazard) bool { return h.PlanWrites }), slices.ContainsFunc(all, func(h Hazard) bool { return h.PlanRuns })
}

func TestPathsThatAPlanMayWriteOutsideTheCopy(t *testing.T) {
	t.Parallel()
	const declarations = `
variable "name" { default = "fn" }
variable "out" { default = "/srv/fn.zip" }
variable "up" { default = "../../../etc" }
variable "given" {}
variable "on" {
  type    = bool
  default = "true"
}
variable "shaped" {
  type    = object({ dir = optional(string, "/srv") })
  default = {}
}
locals {
  inside = "${path.module}/b"
  loop   = local.loop
}
`
	for path, outside := range map[string]bool{
		`"/srv/${var.name}.zip"`:                             true,
		`format("/srv/%s.zip", var.name)`:                    true,
		`format("%s/a.zip", var.given)`:                      true,
		`var.name != "" ? var.out : "${path.module}/fn.zip"`: true,
		`join("/", ["", "srv", var.name])`:                   true,
		`"${""}/srv/a.zip"`:                                  true,
		`"${path.module}/${var.up}/a.zip"`:                   true,
		`"${dirname(dirname(dirname(path.cwd)))}/a.zip"`:     true,
		`"${path.module}/${data.x_y.z.name}"`:                true,
		`data.x_y.z.on ? "/srv/a.zip" : "a.zip"`:             true,
		`try(pathexpand("~/a.zip"), "a.zip")`:                true,
		`"${try(var.shaped.dir, ".")}/a.zip"`:                true,
		`var.on == true ? var.out : "a.zip"`:                 true,
		`try(length(var.out) > 0 ? var.out : "a", "a")`:      true,
		`each.value`:            true,
		`"C:\\out\\a.zip"`:      true,
		`local.loop`:            true,
		`"${local.inside}.zip"`: false,
		`format("%s/%s.zip", path.root, lower(var.name))`:      false,
		`"${abspath(path.module)}/../${terraform.workspace}"`:  false,
		`var.name == "" ? var.out : "${path.cwd}/${each.key}"`: false,
		`null`: false,
	} {
		block := "data \"archive_file\" \"z\" {\n  for_each = { a = \"a.zip\", b = \"/b.zip\" }\n  output_path = " + path + "\n}\n"
		if writes, _ := planHazardsOf(t, files{"main.tf": declarations + block}); writes != outside {
			t.Errorf("%s: outside is %t, want %t", path, writes, outside)
		}
	}
}

func TestPathsThroughAModuleCall(t *testing.T) {
	t.Parallel()
	for argument, outside := range map[string]bool{`["a", "/b"][count.index]`: true, `"out-${count.index}"`: false} {
		writes, _ := planHazardsOf(t, files{
			"main.tf":        "module \"m\" {\n  source = \"./m\"\n  count = 2\n  dir = " + argument + "\n}\n",
			"m/main.tf.json": `{"variable":{"dir":{"default":"/"}},"data":{"archive_file":{"z":{"output_path":"${var.dir}/a.zip"}}}}`,
		})
		if writes != outside {
			t.Errorf("%s: outside is %t, want %t", argument, writes, outside)
		}
	}
}

func TestBlocksThatActInAPlan(t *testing.T) {
	t.Parallel()
	for block, want := range map[string][2]bool{
		`data "alicloud_zones" "a" { output_file = "/a" }`:                            {true, false},
		`data "tencentcloud_vpc" "a" { result_output_file = "/a" }`:                   {true, false},
		"check \"c\" {\ndata \"http_download\" \"a\" { destination_dir = \"/a\" }\n}": {true, false},
		`ephemeral "local_file" "a" { filename = "/a" }`:                              {true, false},
		`resource "archive_file" "a" { output_path = "/a" }`:                          {true, false},
		`data "local_command" "a" {}`:                                                 {false, true},
		`ephemeral "some_tunnel" "a" { program = ["ssh"] }`:                           {false, true},
		"action \"some_run\" \"a\" {\nconfig { command = \"ls\" }\n}":                 {false, true},
		"data \"helm_template\" \"a\" {\npostrender { binary_path = \"x\" }\n}":       {false, true},
		`provider "helm" { kubernetes = { exec = { command = "aws" } } }`:             {false, true},
		`data "local_file" "a" { filename = "/etc/hosts" }`:                           {false, false},
		`data "archive_file" "a" { output_file_mode = x.y.z }`:                        {false, false},
		`resource "docker_container" "a" { command = ["ls"] }`:                        {false, false},
	} {
		if writes, runs := planHazardsOf(t, files{"main.tf": block}); [2]bool{writes, runs} != want {
			t.Errorf("%s: writes and runs are %t and %t, want %v", block, writes, runs, want)
		}
	}
}
