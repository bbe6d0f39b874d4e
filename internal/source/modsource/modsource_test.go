package modsource

import (
	"fmt"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"example/vpc/aws": "1 registry.opentofu.org/example/vpc/aws  ",
		"Modules.Example.com/example/vpc/aws//modules/subnet": "1 modules.example.com/example/vpc/aws modules/subnet ",
		"git::https://git.example/vpc.git//a/b?ref=v1.0.0":    "2 https://git.example/vpc.git a/b v1.0.0 git::https://git.example/vpc.git//a/b?ref=x/v2",
		"git::https://git.example/vpc.git?ref=v1.0.0//a":      "2 https://git.example/vpc.git a v1.0.0 git::https://git.example/vpc.git//a?ref=x/v2",
		"git::ssh://git@git.example/vpc?depth=1&ref=main":     "2 ssh://git@git.example/vpc  main git::ssh://git@git.example/vpc?depth=1&ref=x/v2",
		"git@git.example:team/vpc.git//a?ref=1.0":             "2 git@git.example:team/vpc.git a 1.0 git@git.example:team/vpc.git//a?ref=x/v2",
		"github.com/team/modules/vpc":                         "2 https://github.com/team/modules.git vpc  github.com/team/modules/vpc?ref=x/v2",
		"https://example.com/vpc.zip?ref=v1":                  "0   ",
	} {
		s := Parse(text, release.OpenTofu)
		got := fmt.Sprintf("%d %s %s %s", s.Kind, s.Package, s.Subdir, s.Ref)
		if s.Kind == Git {
			got += " " + s.At("x/v2")
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestNumber(t *testing.T) {
	for tag, want := range map[release.Version]string{
		"v1.10.0": " 1.10.0", "2.1": " 2.1.0", "vpc/v1.2.0": "vpc/ 1.2.0", "s3-bucket-1.0.0-rc.1": "s3-bucket- 1.0.0-rc.1", "main": "", "4f2a91c7": "", "dev1": "",
	} {
		got := ""
		if prefix, number, ok := Number(tag); ok {
			got = prefix + " " + string(number)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", tag, got, want)
		}
	}
}
