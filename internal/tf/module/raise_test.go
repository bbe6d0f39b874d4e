package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestARaisedConstraintKeepsTheRest(t *testing.T) {
	for _, c := range []struct{ before, floor, after string }{
		{"", "3.6.0", ">= 3.6.0"},
		{">= 3.0.0, < 4.0.0", "3.6.0", ">= 3.6.0, < 4.0.0"},
		{"<4,>3.0,!= 3.7.0", "3.6.0", "<4, >= 3.6.0, != 3.7.0"},
		{"!= 3.7.0", "3.6.0", ">= 3.6.0, != 3.7.0"},
		{"~> 3.0", "3.6.0", "~> 3.6"},
		{"~> 3.0", "3.4.1", ">= 3.4.1, ~> 3.0"},
		{"~> 3.4.0", "3.4.3", "~> 3.4.3"},
		{"~> 3", "3.6.0", ">= 3.6.0, ~> 3"},
		{">= 2.0, >= 3.1", "3.6.0", ">= 3.6.0"},
	} {
		equal(t, c.after, string(Raised(release.Constraint(c.before), release.Version(c.floor))))
	}
}

func TestRaiseEditsTheFirstModuleWithAConstraint(t *testing.T) {
	const random, child = "registry.terraform.io/hashicorp/random", "module \"c\" { source = \"./c\" }\n"
	needs := func(c string) string {
		return "terraform {\n  required_providers {\n    random = \"" + c + "\"\n  }\n}\n"
	}
	const core = "terraform {\n  required_version = \">= 3.6.0\"\n}\n"
	for name, c := range map[string]struct {
		provider   release.Provider
		before     files
		file, want string
	}{
		"the root's":         {random, files{"main.tf": child + needs(">= 1"), "c/main.tf": needs(">= 2")}, "main.tf", child + needs(">= 3.6.0")},
		"only a child's":     {random, files{"main.tf": child, "c/main.tf": needs("< 4")}, "c/main.tf", needs(">= 3.6.0, < 4")},
		"not a bystander's":  {"", files{"main.tf": "module \"a\" { source = \"./a\" }\n", "a/main.tf": core}, "versions.tf", core},
		"the core, in JSON":  {"", files{"a.tf.json": `{"terraform": {"required_version": "> 1"}}`}, "a.tf.json", `{"terraform": {"required_version": ">= 3.6.0"}}`},
		"none, in JSON":      {"", files{"a.tf.json": `{"terraform": {}}`}, "a.tf.json", `{"terraform": {"required_version": ">= 3.6.0"}}`},
		"none, in a block":   {"", files{"main.tf": "terraform {\n}\n"}, "main.tf", core},
		"none, and no block": {"", files{"versions.tf": "locals {}\n"}, "versions.tf", "locals {}\n\n" + core},
	} {
		t.Run(name, func(t *testing.T) {
			dir := lay(t, c.before)
			edits := read(t, dir, release.Terraform).Raise(c.provider, "3.6.0", "module.c[0].random_pet.x")
			equal(t, 1, len(edits))
			equal(t, c.file, Relative(dir, edits[0].Path))
			equal(t, c.want, Spliced(c.before[c.file], edits))
		})
	}
}
