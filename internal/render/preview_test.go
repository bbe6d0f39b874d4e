package render

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/sandbox"
)

func TestActionsAreNotListedAmongWhatIsDestroyed(t *testing.T) {
	resources := []sandbox.Resource{{Address: "module.a.action.acme_mail.x"}, {Address: "module.action.acme_thing.x"}}
	text := Terminal{}.Previews([]bisect.Preview{{Command: "bisect", Steps: []string{"apply"}, Applies: true, Times: 1, Resources: resources}})
	destroyed, invoked, _ := strings.Cut(text, "invokes")
	if strings.Contains(destroyed, "acme_mail") || !strings.Contains(destroyed, "acme_thing") || !strings.Contains(invoked, "acme_mail") {
		t.Error(text)
	}
}
