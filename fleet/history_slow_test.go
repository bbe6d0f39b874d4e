//go:build slow

package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// decrypted is every payload in every history that the server lists.
func decrypted(t *testing.T, c *Client) string {
	var all strings.Builder
	read := func(_ *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
		plain, err := c.codec.Decode(payloads)
		if err == nil {
			plain, err = converter.NewZlibCodec(converter.ZlibCodecOptions{}).Decode(plain)
		}
		for _, p := range plain {
			all.Write(p.GetData())
		}
		return payloads, err
	}
	listed, err := c.temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range listed.GetExecutions() {
		id := w.GetExecution().GetWorkflowId()
		for events := c.temporal.GetWorkflowHistory(t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err == nil {
				err = proxy.VisitPayloads(t.Context(), event, proxy.VisitPayloadsOptions{Visitor: read, SkipSearchAttributes: true})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if w.GetType().GetName() == moduleWorkflow {
			result, err := await[parcel](t.Context(), c, id)
			output, unwrapErr := c.unwrap(t.Context(), result)
			if err != nil || unwrapErr != nil {
				t.Fatal(err, unwrapErr)
			}
			fmt.Fprintf(&all, "%+v", output)
		}
	}
	return all.String()
}

func TestSlowHistoriesHoldNoStateAndNoCredential(t *testing.T) {
	t.Parallel()
	sources, cloud := testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}}), testcloud.New(t)
	cloud.Offer(t, sources, "acme", testcloud.Versions(2)...)
	cloud.Put("x", "v")
	cloud.OnCall(func(c testcloud.Call) testcloud.Fault {
		return map[bool]testcloud.Fault{true: {Error: "Refused the-workers-credential"}}[c.Op == testcloud.OpRead && c.Version == "1.1.0"]
	})
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"version":4,"terraform_version":"1.8.5","serial":1,"lineage":"only-in-the-state","outputs":{},"resources":[
{"mode":"managed","type":"acme_thing","name":"x","provider":"provider[\"registry.terraform.io/example/acme\"]",
"instances":[{"schema_version":0,"attributes":{"id":"x","name":"x","value":"v","memo":null}}]}]}`)
	}))
	defer backend.Close()
	dir := t.TempDir()
	module := fmt.Sprintf(`terraform {
  required_providers {
    acme = { source = "example/acme" }
  }
  backend "http" { address = %q }
}
resource "acme_thing" "x" {
  name  = "x"
  value = "v"
}`, backend.URL)
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600); err != nil {
		t.Fatal(err)
	}
	c := serve(t, sources, append(cloud.Env(), "CLOUD_SECRET=the-workers-credential")...)
	spec := bisect.Spec{Dir: dir, CacheDir: t.TempDir(), Fleet: c, AutoApprove: true, Logs: true, Env: []string{"API_TOKEN=the-clients-credential", "TF_VAR_a=a-variable"}}
	if result, err := bisect.Bisect(t.Context(), spec); err != nil || result.Outcome != bisect.Found {
		t.Fatalf("%v, %+v", err, result)
	}
	histories := decrypted(t, c)
	for text, want := range map[string]bool{
		"a-variable": true, "Refused (sensitive)": true, "only-in-the-state": false, "the-workers-credential": false, "the-clients-credential": false,
	} {
		if strings.Contains(histories, text) != want {
			t.Errorf("the histories hold %q: %v", text, !want)
		}
	}
}
