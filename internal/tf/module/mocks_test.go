package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestAnObjectIsKeptUnlessEveryTestThatAppliesMocksIt(t *testing.T) {
	const mock, applying, planning = "mock_provider \"aws\" {}\n", "run \"a\" {}\n", "run \"b\" {\n  command = plan\n}\n"
	const aliased, passing = "mock_provider \"aws\" { alias = \"fake\" }\n", "run \"c\" { providers = { aws = aws.fake } }\n"
	for _, c := range []struct {
		first, second string
		kept          int
	}{
		{mock + applying, mock + applying, 0},
		{mock + applying, planning, 0},
		{mock + applying, applying, 1},
		{applying, mock + applying, 1},
		{mock + planning, applying, 1},
		{aliased + applying, planning, 1},
		{aliased + passing, mock + applying, 0},
		{aliased + passing + applying, planning, 1},
		{mock + "run \"d\" { providers = {} }\n", planning, 1},
	} {
		tree := read(t, lay(t, files{
			"main.tf": "resource \"aws_cloudwatch_log_group\" \"x\" {\n  skip_destroy = true\n}\n", "1.tftest.hcl": c.first, "2.tftest.hcl": c.second,
		}), release.Terraform)
		must(t, tree.AddTests())
		if kept := tree.KeptAfterTests(); len(kept) != c.kept {
			t.Errorf("%q and %q: %v", c.first, c.second, kept)
		}
	}
}
