package address

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text, block string
		want        Address
	}{
		{"a_b.c", "a_b.c", Address{Mode: "resource", Type: "a_b", Name: "c"}},
		{"data.a_b.c[0]", "data.a_b.c", Address{Mode: "data", Type: "a_b", Name: "c"}},
		{`module.data["x.y]"].module.m.a_b.data`, "module.data.module.m.a_b.data", Address{Calls: []string{"data", "m"}, Mode: "resource", Type: "a_b", Name: "data"}},
		{`a_b.c["n-${trial.id}\"$${x}"]`, "a_b.c", Address{Mode: "resource", Type: "a_b", Name: "c"}},
		{"module.módulo-1[2]", "module.módulo-1", Address{Calls: []string{"módulo-1"}}},
		{"a_b.c.tags[0]", "a_b.c.tags[0]", Address{}},
		{`provider["x"]`, `provider["x"]`, Address{}},
		{"", "", Address{}},
	} {
		got, ok := Parse(c.text)
		if diff := cmp.Diff(c.want, got); diff != "" || ok != (c.want.Mode != "" || c.want.Calls != nil) {
			t.Errorf("%s: %t\n%s", c.text, ok, diff)
		}
		if block := Block(c.text); block != c.block {
			t.Errorf("the block of %s is %s", c.text, block)
		}
	}
}
