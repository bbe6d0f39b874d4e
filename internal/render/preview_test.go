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

func TestOnlyModulesThatAreTreatedAlikeShareAPreview(t *testing.T) {
	applying := func(module, address string) bisect.Preview {
		return bisect.Preview{Command: "check", Module: module, Steps: []string{"apply"}, Applies: true, Resources: []sandbox.Resource{{Address: address}}}
	}
	text := Terminal{}.Previews([]bisect.Preview{applying("a", "acme_thing.x"), applying("b", "acme_thing.y"), applying("c", "acme_thing.x")})
	shared, own, _ := strings.Cut(text, "\nb: ")
	if !strings.HasPrefix(shared, "Each of a, c: ") || strings.Count(shared, "acme_thing.x") != 1 || !strings.Contains(own, "acme_thing.y") {
		t.Error(text)
	}
}
