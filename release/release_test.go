package release

import "testing"

func TestParseProvider(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		source string
		core   Core
		want   Provider
	}{
		{"random", Terraform, "registry.terraform.io/hashicorp/random"},
		{" HashiCorp/Random ", Terraform, "registry.terraform.io/hashicorp/random"},
		{"hashicorp/random", OpenTofu, "registry.opentofu.org/hashicorp/random"},
		{"registry.terraform.io/a/b", OpenTofu, "registry.terraform.io/a/b"},
		{"Example.com:8443/a/b", Terraform, "example.com:8443/a/b"},
		{"", Terraform, ""}, {"0\xff/a/b", Terraform, ""}, {"-/aws", Terraform, ""}, {"a/b/c/d", Terraform, ""}, {"../x", Terraform, ""}, {"../a/b", Terraform, ""},
	} {
		if got, err := ParseProvider(c.source, c.core); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("ParseProvider(%q, %s) = %q, %v; want %q", c.source, c.core, got, err, c.want)
		}
	}
	p := Provider("registry.terraform.io/hashicorp/aws")
	if p.Namespace() != "hashicorp" || p.Type() != "aws" || p.Short(Terraform) != "hashicorp/aws" || p.Short(OpenTofu) != string(p) {
		t.Errorf("wrong parts of %s", p)
	}
}

func TestParseVersion(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Version{
		"v3.5.0": "3.5.0", "3.5": "3.5.0", " 6.0.0-beta1\n": "6.0.0-beta1", "": "", "latest": "", "1.2.3.4": "", "99999999999999999999": "",
	} {
		if got, err := ParseVersion(text); got != want || (err != nil) != (want == "") {
			t.Errorf("ParseVersion(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestCompare(t *testing.T) {
	t.Parallel()
	order := []Version{"0.9.0", "0.10.0", "1.0.0-alpha1", "1.0.0-rc1", "1.0.0", "1.0.1"}
	for i, v := range order[1:] {
		if order[i].Compare(v) != -1 || v.Compare(order[i]) != 1 || v.Compare(v) != 0 {
			t.Errorf("%s does not sort before %s", order[i], v)
		}
	}
}

func TestAllows(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		constraint Constraint
		version    Version
		want       bool
	}{
		{"", "1.0.0", true}, {"nonsense", "1.0.0", false},
		{"~> 3.1", "3.9.0", true}, {"~> 3.1.0", "3.2.0", false},
		{"~> 3", "3.9.0", true}, {"~> 3", "4.0.0", false}, {"~>3, != 3.1.0", "4.0.0", false},
		{">= 6.0.0", "6.0.0-beta1", true}, {"< 6.0.0", "6.0.0-beta1", false}, {"6.0.0-beta1", "6.0.0-beta1", true},
		{Constraint(">= 1").And("< 2").And(""), "2.0.0", false},
	} {
		if got := c.constraint.Allows(c.version); got != c.want {
			t.Errorf("%q allows %s: %v", c.constraint, c.version, got)
		}
	}
}

func TestWithCopies(t *testing.T) {
	t.Parallel()
	old := Set{Core: "1.0.0", Providers: map[Provider]Version{"b": "1.0.0"}}
	if got := old.With("2.0.0", "b", "a").String(); got != "core=1.0.0 a=2.0.0 b=2.0.0" || old.String() != "core=1.0.0 b=1.0.0" {
		t.Errorf("got %s from %s", got, old)
	}
}

func FuzzCanonicalForms(f *testing.F) {
	f.Add("v1.2-rc1+x")
	f.Add("Example.com/A/b")
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := ParseVersion(text); err == nil {
			if again, _ := ParseVersion(string(v)); again != v {
				t.Errorf("%q becomes %q", v, again)
			}
		}
		if p, err := ParseProvider(text, Terraform); err == nil && p.Type() == "" {
			t.Errorf("%q has no type", p)
		}
		if c := Constraint(text); c.Validate() != nil && c.Allows("1.0.0") {
			t.Errorf("the invalid %q allows a version", c)
		}
	})
}
