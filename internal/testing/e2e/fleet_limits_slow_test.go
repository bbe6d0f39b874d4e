//go:build slow

package e2e_test

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

// noise is n bytes of text that hardly compresses, and is the same for the same seed. It is in Chinese characters, since
// random Latin letters spell words such as "key", after which the search for secrets takes most of the test's time.
func noise(seed string, n int) string {
	const first, last = '\u4e00', '\u9fa5'
	var key [32]byte
	copy(key[:], seed)
	random := rand.New(rand.NewChaCha8(key))
	var text strings.Builder
	for text.Len() < n {
		text.WriteRune(first + random.Int32N(last-first))
	}
	return text.String()
}

func TestSlowFleetCarriesMoreThanAPayloadHolds(t *testing.T) {
	p := newPool(newWorld(t, 6, files{"main.tf": requires + "variable \"n\" {}\nresource \"acme_thing\" \"x\" {\n  count = var.n\n  name  = \"x${count.index}\"\n}\n"}))
	worker := p.worker("")
	p.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: "Refused", Detail: noise(c.Name+string(c.Version), 19_000)}}[from(c, testcloud.OpPlan, "1.1.0")]
	})
	args := []string{"sweep", "--plan-only", "--fail-on", "error"}
	size := 0
	for _, trial := range p.client.finds("1.0.0", "1.1.0", p.remote(append(args, "--var", "n=40")...)...).Trials {
		for _, f := range trial.Findings {
			size += len(f.Detail)
		}
	}
	if size < 4<<20 {
		t.Errorf("the result has only %d bytes of findings", size)
	}
	p.client.run(p.remote(append(args, "--var", "n=160")...)...).exits(1).says("more than a fleet can carry", "--target")
	worker.isClean()
}

func TestSlowFleetMasksWhatOnlyAnotherTrialKnowsToBeSecret(t *testing.T) {
	p := newPool(newWorld(t, 2, files{"main.tf": requires + `
data "acme_thing" "d" { name = "d" }
output "o" {
  value     = data.acme_thing.d.value
  sensitive = true
}
`}))
	p.worker("")
	p.worker("")
	p.cloud.Put("d", "only-in-a-state")
	p.breaks(testcloud.OpReadData, "1.1.0", fault{Error: "Cannot parse", Detail: "the value only-in-a-state is odd"})
	p.client.run(p.remote("bisect", "--parallel", "1", "--include-logs", "--format", "json")...).exits(0).says("(sensitive) is odd").hides("only-in-a-state")
}

func TestSlowFleetConnectsAsTemporalsOwnToolsDo(t *testing.T) {
	p := newPool(newWorld(t, 2, files{"main.tf": requires + thing}))
	p.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Refused"})
	p.must(p.server.Command("operator", "namespace", "create", "--namespace", "team").Run())
	p.until("the namespace is there", func() bool { return p.server.Command("workflow", "count", "--namespace", "team").Run() == nil })
	var authority string
	p.address, authority = p.server.Gate("the-api-key")

	// The worker has its settings in the environment, and the client in a profile.
	p.env = append(p.env, "TEMPORAL_NAMESPACE=team", "TEMPORAL_API_KEY=the-api-key", "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+authority)
	p.worker("")
	p.write(files{"../../temporal.toml": "[profile.default]\nnamespace = 'team'\napi_key = 'the-api-key'\n[profile.default.tls]\nserver_ca_cert_path = '" + authority + "'\n"})
	p.client.run(p.remote("bisect")...).exits(1).says("cannot be reached", "TEMPORAL_TLS")
	p.client.env = append(p.client.env, "TEMPORAL_CONFIG_FILE="+filepath.Join(p.base, "temporal.toml"))
	p.client.finds("1.0.0", "1.1.0", p.remote("bisect")...)
	if out, _ := p.server.Command("workflow", "list", "--namespace", "team").Output(); !strings.Contains(string(out), "tfbisect.run") {
		t.Errorf("the namespace holds no run:\n%s", out)
	}
	p.client.env = append(p.client.env, "TEMPORAL_API_KEY=not-the-api-key")
	p.client.run(p.remote("bisect")...).exits(1).says("TEMPORAL_API_KEY").hides("not-the-api-key")
}
