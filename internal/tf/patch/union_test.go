package patch

import (
	"strings"
	"testing"
)

func TestChangesToDifferentLinesMerge(t *testing.T) {
	lines := func(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") + "\n" }
	for name, c := range map[string]struct {
		afters  []string
		want    string
		refused int
	}{
		"the same":            {[]string{"aXcd", "aXcd"}, "aXcd", 0},
		"apart":               {[]string{"Xbcd", "abcY"}, "XbcY", 0},
		"side by side":        {[]string{"aXcd", "abYd"}, "aXYd", 0},
		"one holds the other": {[]string{"aXYd", "aXcd", "abYd"}, "aXYd", 0},
		"added at one place":  {[]string{"abcdX", "abcdY", "abcdX", "abcdY"}, "abcdXY", 0},
		"the same line":       {[]string{"aXcd", "aYcZ", "Wbcd"}, "WXcd", 1},
		"a line that goes":    {[]string{"ad", "abYd"}, "ad", 1},
	} {
		union, refused := Union{}, 0
		for _, after := range c.afters {
			if union.Add([]Change{{path: after, after: "own"}, {path: "shared", before: lines("abcd"), after: lines(after)}}) == nil {
				continue
			}
			refused++
			if _, kept := union[after]; kept {
				t.Errorf("%s: half of a patch was kept", name)
			}
		}
		if got := union["shared"].After(); got != lines(c.want) || refused != c.refused {
			t.Errorf("%s: %d refused, and %q", name, refused, got)
		}
	}
}
