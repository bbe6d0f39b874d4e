package textfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
)

func TestReadAll(t *testing.T) {
	t.Parallel()
	for _, saved := range []string{"é1", "\xef\xbb\xbfé1", "\xff\xfe\xe9\x001\x00", "\xfe\xff\x00\xe9\x001"} {
		if got, err := ReadAll(strings.NewReader(saved), "f", 6); string(got) != "é1" || err != nil {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
		// Decoding shrinks the text, which must not hide that it was cut short.
		if got, err := ReadAll(strings.NewReader(saved+"2222"), "f", 6); err == nil || !strings.Contains(err.Error(), "f is larger") {
			t.Errorf("%q past the limit gives %q, %v", saved, got, err)
		}
	}
}

func TestNesting(t *testing.T) {
	t.Parallel()
	many := func(s string) string { return strings.Repeat(s, MaxNesting+1) }
	for _, c := range []struct {
		name, src string
		refused   bool
	}{
		{"a.tf", "a = " + many("[") + many("]"), true},
		{"a.tf", "a = " + many("!") + "true", true},
		{"a.tf", "a = " + many(`"${`) + "1" + many(`}"`), true},
		{"a.tf", `a = "` + many("[") + `"`, false},
		{"a.tf", "a = [" + many("[],") + "]", false},
		{"a.tf.json", `{"a":` + many("[") + many("]") + "}", true},
		{"a.tf.json", `{"a":"\"` + many("[") + `"}`, false},
	} {
		_, diags := ParseHCL([]byte(c.src), c.name)
		err := Errors(diags)
		if _, found := errors.AsType[hcl.Diagnostics](err); found != c.refused || found && !strings.HasPrefix(err.Error(), c.name+":1: Nested too deeply") {
			t.Errorf("%.20s: %v", c.src, err)
		}
	}
}

func TestDidYouMean(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{"aply": ` Did you mean "apply"?`, "paln": ` Did you mean "plan"?`, "x": "", "destroy": ""} {
		if got := DidYouMean(given, []string{"plan", "apply"}); got != want {
			t.Errorf("%q gives %q", given, got)
		}
	}
}

func TestLinesThatEndInCRAloneAreRefused(t *testing.T) {
	t.Parallel()
	for src, refused := range map[string]bool{
		"# a\rb = 1\r": true, "a = 1\rb = 2\r\n": true, "a = 1 # b\r  c = 2": true, "# a\r\r// b\r": false, "# a\r\nb = 1\r\n": false, "# a\rb\nc = 1\n": false,
	} {
		_, diags := ParseHCL([]byte(src), "a.tf")
		if err := Errors(diags); (err != nil) != refused || refused && !strings.Contains(err.Error(), "CR alone") {
			t.Errorf("%q: %v", src, err)
		}
	}
}
