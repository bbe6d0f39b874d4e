package reproduce

import (
	"go/constant"
	"go/token"
	"go/types"
	"os/exec"
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{"", "it's", "$(exit 7) `exit 7` $HOME", "a\nexit 7\r\n", `"\n\`, "``` */", "\ufeff\xff", "\ue000HOME\ue001", "~", "*"} {
		if got, err := exec.Command("sh", "-c", "id=7; printf %s "+shellWord(text+variable("id"))).Output(); err != nil || string(got) != text+"7" {
			t.Errorf("the shell reads %q as %q: %v", text, got, err)
		}
		if got, err := types.Eval(token.NewFileSet(), nil, token.NoPos, goString(text)); err != nil || constant.StringVal(got.Value) != text {
			t.Errorf("Go reads %q as %v: %v", text, got.Value, err)
		}
		for _, line := range strings.FieldsFunc(prefixed("# ", text), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if !strings.HasPrefix(line, "# ") {
				t.Errorf("%q of %q is no comment", line, text)
			}
		}
	}
}
