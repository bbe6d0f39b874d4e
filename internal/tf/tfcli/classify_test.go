package tfcli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/finding"
)

func TestErrorClasses(t *testing.T) {
	t.Parallel()
	for want, messages := range map[finding.Class][]string{
		finding.Environment: {
			"reading Role: api error ExpiredToken: The security token included in the request is expired",
			`oauth2: "invalid_grant" "reauth related error"`,
			"No valid credential sources found",
			"building account: ExpiredAuthenticationToken",
			"rpc error: code = Unauthenticated desc = no",
			"listing tags: ThrottlingException: slow", "Throttling: try later", "the request was throttled", "code: rate_limit_exceeded",
			"googleapi: Error 429: busy", "googleapi: Error 403: Quota 'CPUS' exceeded.", "VpcLimitExceeded: too many",
			"Operation results in exceeding approved Cores quota",
			"creating Role (x): EntityAlreadyExists: Role with name x already exists.", "StorageAccountAlreadyTaken",
			"googleapi: Error 409: Your previous request succeeded and you already own it.",
			"write x: no space left on device", "dial tcp: lookup api.example: no such host", `Get "https://api.example": EOF`,
			"Error loading zone: googleapi: Error 503: backend", "Plugin did not respond",
			"Failed to load plugin schemas|too many open files", "invalid character '<' looking for beginning of value",
		},
		"": {
			"creating Stage: BadRequestException: throttling_burst_limit must be positive",
			"creating Stage: BadRequestException: Invalid throttling burst limit",
			"expected throttling_rate_limit to be at least (0), got -1",
			`expected response_type to be one of ["UNAUTHORIZED" "QUOTA_EXCEEDED"], got x`,
			"Invalid Attribute Value Match|Attribute code value must be one of: [\"Too Many Requests\"]",
			"allow_unauthenticated needs a role", "unauthenticated identities need a role", "aws_api_gateway_response.unauthorized has no template",
			"the quota must not exceed 5120",
			"Invalid value for variable|The name already exists in the list.",
			"Provider produced inconsistent result after apply|.status: was cty.StringVal(\"Service Unavailable\")",
			"error parsing ARN: not enough sections",
			"Plugin error|rpc error: code = ResourceExhausted desc = grpc: received message larger than max",
		},
		finding.CannotLoad: {
			"Failed to load plugin schemas|failed to instantiate provider: fork/exec p: exec format error",
			"Failed to load plugin schemas|Incompatible API version with\nplugin. Plugin version: 4",
		},
		finding.NoSchema:    {"Failed to load plugin schemas|Plugin did not respond to the plugin.(*GRPCProvider).GetResourceIdentitySchemas call"},
		finding.StateTooNew: {`failed to decode identity: unsupported attribute "region"`, "Resource instance managed by newer provider version", `Error acquiring the state lock|unsupported checkable object kind "check"`},
		finding.Unsupported: {"Invalid resource type", "Unsupported block type", "Missing newline after argument", "Optional object type attributes are experimental", "Error parsing my dir/main.tf: At 1:1: x"},
		finding.Configuring: {"Invalid provider configuration|It needs a region."},
	} {
		for _, message := range messages {
			summary, detail, _ := strings.Cut(message, "|")
			if got := complete(finding.Finding{Kind: finding.Error, Summary: summary, Detail: detail}, "").Class; got != want {
				t.Errorf("%q is of class %q, want %q", message, got, want)
			}
		}
	}
}

func TestAddressOfADiagnostic(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ detail, block, want string }{
		{"When expanding the plan for\nmodule.m[0].x_y.a[\"k\"] to include new values", "", `module.m[0].x_y.a["k"]`},
		{"When applying changes to module.m.x_y.a, provider", `resource "x_y" "a"`, "module.m.x_y.a"},
		{"The value of root_device.size is too small", `resource "x_y" "a"`, "x_y.a"},
		{"", `data "x_y" "a"`, "data.x_y.a"},
		{"changes to x_y.a", `provider "x"`, ""},
	} {
		if got := complete(finding.Finding{Kind: finding.Error, Detail: c.detail}, c.block).Address; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// The messages come from public issues, which the file names, and are model-labelled. Most bugs among them read just
// like trouble, which is why wording is only a hint.
func TestPassingTroubleInRealMessagesIsNoticed(t *testing.T) {
	t.Parallel()
	src, err := os.ReadFile("testdata/messages.tsv")
	if err != nil {
		t.Fatal(err)
	}
	const label, source, message = 0, 3, 4
	troubles := 0
	for line := range strings.Lines(string(src)) {
		if row := strings.Split(line, "\t"); row[label] == "trouble" {
			troubles++
			if class := complete(finding.Finding{Kind: finding.Error, Summary: row[message]}, "").Class; class != finding.Environment {
				t.Errorf("%s is of class %q: %s", row[source], class, row[message])
			}
		}
	}
	if troubles == 0 {
		t.Error("no message was read")
	}
}

func TestCrashBelongsToEveryResourceInFlight(t *testing.T) {
	t.Parallel()
	gone := func(address string) finding.Finding {
		return finding.Finding{Kind: finding.Error, Address: address, Summary: "Plugin did not respond"}
	}
	other := finding.Finding{Kind: finding.Error, Address: "z_y.c", Summary: "Refused"}
	got := absorb(finding.Finding{Kind: finding.Crash}, []finding.Finding{gone("x_y.b"), other, gone(""), gone("x_y.a")})
	if len(got) != 2 || !slices.Equal(got[0].Addresses(), []string{"x_y.a", "x_y.b"}) || got[0].Headline() != "crash with x_y.a, x_y.b in flight" {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkClassifyShortError(b *testing.B) {
	f := finding.Finding{Kind: finding.Error, Address: "acme_server.web", Summary: "Request refused", Detail: `the value "9f3a77c1" is not one that a server of this size can take`}
	b.SetBytes(int64(len(f.Text())))
	for b.Loop() {
		complete(f, "")
	}
}

func TestWordsNeverHideAMatch(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(strings.ToLower(wording)) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "[") {
			continue
		}
		p, matching := compile(line), rapid.StringMatching(line)
		for seed := range 20 {
			if text := matching.Example(seed); !p.matches(text) {
				t.Errorf("%s misses %q, with the words %q", line, text, p.words)
			}
		}
	}
}
