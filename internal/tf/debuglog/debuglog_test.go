package debuglog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/redact"
)

// logOf gives a head to each line that starts with a provider's type, or with core, and an arrow.
func logOf(text string) *strings.Reader {
	var log strings.Builder
	for line := range strings.Lines(text) {
		switch source, rest, ok := strings.Cut(line, "→"); {
		case !ok:
			log.WriteString(line)
		case source == "core":
			log.WriteString("2026-01-02T03:04:05.678Z [DEBUG] " + rest)
		default:
			log.WriteString("2026-01-02T03:04:05.678Z [DEBUG] provider.terraform-provider-" + source + "_v1.2.0_x5: " + rest)
		}
	}
	return strings.NewReader(log.String())
}

// Each value that must not be shown has the word hush in it.
const (
	awsLog = `aws→HTTP Request Sent: rpc.method=CreateUser tf_req_id=1 http.method=POST
  http.request.body=
  | Action=CreateUser&Tags.member.1.Key=hush&Tags.member.2.Key=hush2
   rpc.service=IAM http.request.header.authorization="AWS4 Credential=hush, Signature=hush" http.request.header.x_amz_security_token=hush http.url=https://iam.example/?X-Amz-Signature=hush http.request.header.content_type=application/x-www-form-urlencoded tf_resource_type=aws_iam_user timestamp=1
aws→HTTP Response Received: http.status_code=400
  http.response.body=
  | <R><Error><Code>LimitExceeded</Code></Error><Material>hush</Material></R>
   http.response.header.set_cookie=hush timestamp=1
aws→HTTP Request Sent: rpc.method=Put rpc.service="Some Service" tf_req_id=2 http.method=POST http.request.body="{\"ClientToken\":\"hush1\",\"Id\":\"hush\"}" tf_data_source_type=aws_x timestamp=1
aws→HTTP Request Sent: rpc.method=Put rpc.service="Some Service" tf_req_id=2 http.method=POST http.request.body="{\"ClientToken\":\"hush2\",\"Id\":\"hush\"}" tf_data_source_type=aws_x timestamp=1
aws→HTTP Request Sent: rpc.method=Put rpc.service="Some Service" tf_req_id=3 http.method=POST http.request.body="{\"Id\":\"hush[truncated...]" tf_data_source_type=aws_x timestamp=1
`
	googleLog = `google→2026/01/02 03:04:05 [DEBUG] Creating new function: map[string]interface {}{"key":"hush"}
google→2026/01/02 03:04:05 [DEBUG] Google API Request Details:
google→---[ REQUEST ]---------------------------------------
core→Starting apply for google_project.p
google→POST /v2/projects/shop/locations/west/functions/worker:setIamPolicy?alt=json&hush HTTP/1.1
google→Cookie: hush
google→
core→Starting apply for google_project.q
google→{
google→ "labels": {"a1b2c3d4e5": "hush"}, "items": [{"pin": 12345678}]
google→}
google→-----------------------------------------------------
google→2026/01/02 03:04:05 [DEBUG] Google API Request Details:
google→GET /v2/projects/shop/locations/west/operations/op-1 HTTP/1.1
google→2026/01/02 03:04:05 [DEBUG] The key is
google→hush
core→Provider produced an unexpected new value
      - .key: was null, but now cty.StringVal("hush")
`
	azureLog = `azurerm→AzureRM Request:
PUT /subscriptions/0-1/resourceGroups/shop/providers/Microsoft.Storage/storageAccounts/files?api-version=2023-01-01 HTTP/1.1
X-Ms-Authorization-Auxiliary: hush

{"sku":{"name":"hush"}}: timestamp=1
azurerm→[DEBUG] AzureRM Request:
azurerm→GET /subscriptions/0-1/resourceGroups/shop/providers/Microsoft.Web/sites/shop HTTP/1.1
azurerm→[DEBUG] AzureRM Response for https://example.com/?sig=hush:
azurerm→HTTP/2.0 200 OK
azurerm→
azurerm→aHVzaA hush
`
	transportLog = `acme→Sending HTTP Request: X-Auth=hush tf_http_req_method=GET tf_http_req_uri=/repos/someone/website/hooks/12 tf_resource_type=acme_hook tf_http_req_body="" timestamp=1
acme→Signing in: session=hush timestamp=1
acme→hush
acme→panic: out of range
acme→main.create({0xc000012345, 0x2})
`
)

func TestCallsInEachProvidersLayout(t *testing.T) {
	m := NewModule([]string{"google_cloudfunctions2_function", "google_project", "azurerm_storage_account", "azurerm_resource_group"}, []string{"someone/website"})
	calls, _ := Calls(logOf(awsLog+googleLog+azureLog+transportLog), m)
	var got []string
	for _, c := range calls {
		got = append(got, fmt.Sprintf("%s: %s %s %v %d/%d %t", c.Logger, c.Type, c.Operation, c.Parameters, c.Requests, c.Repeats, c.Unread))
	}
	want := []string{
		"aws fields: aws_iam_user IAM CreateUser [Action Tags.Key X-Amz-Signature] 1/1 false",
		"aws fields: data.aws_x SomeService Put [Id] 2/2 true",
		"google dump: google_cloudfunctions2_function POST /v2/projects/*/locations/*/functions/*:setIamPolicy [* alt items.pin labels.*] 1/1 false",
		"azurerm dump: azurerm_storage_account PUT /subscriptions/*/resourceGroups/*/providers/Microsoft.Storage/storageAccounts/* [api-version sku.name] 1/1 false",
		"azurerm dump:   [] 0/0 false",
		"acme fields: acme_hook GET /repos/*/*/hooks/* [] 1/1 false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTooManyCallsAreNone(t *testing.T) {
	var log strings.Builder
	for i := range maxNames / 10 {
		fmt.Fprintf(&log, "aws→HTTP Request Sent: rpc.method=Get%d http.method=GET tf_resource_type=aws_x timestamp=1\n", i)
	}
	if calls, complete := Calls(logOf(log.String()), Module{}); complete || calls != nil {
		t.Errorf("got %d calls", len(calls))
	}
}

func TestACopyHasNoValueThatMayBeSecret(t *testing.T) {
	var secrets redact.Redactor
	secrets.Add("known{one a=b")
	var out strings.Builder
	long := "acme→[DEBUG] Long " + strings.Repeat("word ", maxEntry) + "hush\n"
	if err := CopySafely(&out, logOf("hush\n"+awsLog+googleLog+azureLog+transportLog+long+"core→Using known{one a=b here\n"), secrets.Text); err != nil {
		t.Fatal(err)
	}
	for _, hidden := range []string{"hush", "aHVzaA", "12345678", "a1b2c3d4e5", "known"} {
		if strings.Contains(out.String(), hidden) {
			t.Errorf("%q shows", hidden)
		}
	}
	for _, shown := range []string{
		`rpc.method="CreateUser"`, "Code=LimitExceeded", "Creating new function", "items.pin=(sensitive)", "api-version=2023-01-01", "HTTP response 200",
		"- .key: was null", "panic: out of range", "main.create(", "Using (sensitive) here",
	} {
		if !strings.Contains(out.String(), shown) {
			t.Errorf("%q is missing", shown)
		}
	}
	if t.Failed() {
		t.Log(out.String())
	}
}
