package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/job"
)

func TestWhatAChangeMoves(t *testing.T) {
	requiring := func(constraint string) files {
		return files{"core.tf": fmt.Sprintf("terraform {\n  required_version = %q\n}\n", constraint)}
	}
	base := func(main string, more ...files) commit {
		c := only(main, more...)[0]
		c.Tag = "start"
		return c
	}
	unmanaged := func(more files) commit {
		c := base(acme, more)
		delete(c.Write, ".terraform-version")
		return c
	}
	raised := commit{Write: files{"main.tf": uses(">= 1.5", "example/acme")}}
	for name, c := range map[string]struct {
		commits []commit
		want    string
	}{
		"nothing":                      {append(locked("1.2.0", acme), commit{Write: files{"README.md": "x"}}), "thens 0"},
		"a constraint that still fits": {append(locked("1.6.0", acme), raised), "thens 1"},
		"a provider with no lock":      {[]commit{base(acme)}, "thens 1"},
		"a constraint with no lock":    {[]commit{base(acme), {Write: files{"main.tf": uses("< 1.3", "example/acme")}}}, "moved acme 1.7.0 1.2.0"},
		"an ignored lock":              {append(locked("1.2.0", acme, files{".gitignore": ".terraform.lock.hcl"}), raised), "moved acme 1.2.0 1.7.0"},
		"required_version":             {[]commit{unmanaged(requiring("~> 1.5.0")), {Write: requiring("~> 1.9.0")}}, "moved terraform 1.5.7 1.9.8"},
		"a wish":                       {[]commit{base(acme, files{".terraform-version": "latest:^1.5"}), {Write: files{".terraform-version": "latest:^1.8"}}}, "moved terraform 1.5.7 1.8.5"},
		"a first version file":         {[]commit{unmanaged(nil), {Write: files{".terraform-version": "1.9.8"}}}, "it is not known which release of Terraform"},
		"a constraint nothing meets":   {append(locked("1.2.0", acme), commit{Write: files{"main.tf": uses("> 2", "example/acme")}}), `fits "> 2", so init fails`},
		"a provider's fork":            {[]commit{base(strings.Replace(acme, "example/acme", "former/acme", 1)), {Write: files{"main.tf": acme}}}, "[example/acme]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, err := resolved(t, c.commits, request{Command: job.Check, Since: "start"})
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(describe(j), j.Gaps); !strings.Contains(got, c.want) {
				t.Errorf("%q is missing from:\n%s", c.want, got)
			}
		})
	}
}

func TestWhatMayMoveUnseenIsSearchedBeforeTheUsersCommits(t *testing.T) {
	for wish, want := range map[string]string{"1.8.5": "[git terraform]", "latest": "[terraform git]"} {
		j, err := resolved(t, append(only(acme, files{".terraform-version": wish}), commit{Write: files{"notes.tf": "# x"}}), request{})
		if err != nil {
			t.Fatal(err)
		}
		var order []string
		for _, line := range j.Further {
			order = append(order, line.Axis.Subject(j.Scenario.Core))
		}
		if fmt.Sprint(order) != want {
			t.Errorf("with %s: %v", wish, order)
		}
	}
}
