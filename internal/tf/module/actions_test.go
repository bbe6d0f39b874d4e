package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestAnActionIsNamedWithWhatTriggersIt(t *testing.T) {
	t.Parallel()
	root := read(t, lay(t, files{"a.tf": `action "x_mail" "a" {}
resource "x_y" "quiet" {}
resource "x_y" "loud" {
  lifecycle {
    action_trigger { actions = [action.x_mail.b, action.x_mail.a[0]] }
  }
}`}), release.Terraform).Root()
	equal(t, "is an action of x_y.loud that no destroy undoes", root.whyActionIsForeign(root.byAddress["action.x_mail.a"]))
}
