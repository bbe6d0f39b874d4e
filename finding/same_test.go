package finding

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// diagnostic reads "summary|detail".
func diagnostic(text string) Finding {
	summary, detail, _ := strings.Cut(text, "|")
	return Finding{Kind: Error, Summary: summary, Detail: detail}
}

func checkSame(t *testing.T, name string, a, b Finding, want bool) {
	t.Helper()
	if Same(a, b) != want || Same(b, a) != want {
		t.Errorf("%s: same is %v and %v, want %v\n%+v\n%+v", name, Same(a, b), Same(b, a), want, a, b)
	}
}

func TestSameDiagnostic(t *testing.T) {
	t.Parallel()
	const sdk2 = "operation error EC2: RunInstances, https response error StatusCode: 400, RequestID: 9f1c-77aa, api error "
	for name, pair := range map[string][2]string{
		"ids":               {"reading Instance (i-0a1b2c3d): couldn't find resource", "reading Instance (i-99ffee11): couldn't find resource"},
		"paths":             {"open /a/1/x.zip: permission denied", "open /b/2/x.zip: permission denied"},
		"wrapping":          {"Invalid value|The length must\nbe positive.", "Invalid value|The length must be\npositive."},
		"summary to detail": {"archive has no files to add", "Archive creation error|error creating archive: archive has no files to add"},
		"named attribute":   {"Invalid Attribute Value|Value must be at least 1, got: 0", "Invalid Attribute Value|Attribute length value must be at least 1, got: 0"},
		"quoted twice":      {`No match|Value must be one of: ["\"any_use\"" "\"signing\""], got: "x"`, `No match|value must be one of: ["any_use" "signing"], got: "x"`},
		"advice":            {"Bad size|The size must be even.", "Bad size|The size must be even. Try the next one up."},
		"aws sdk": {
			"Error launching source instance: InvalidParameterValue: Invalid availability zone for this subnet\n\tstatus code: 400, request id: 1a2b-3c4d",
			"creating EC2 Instance: " + sdk2 + "InvalidParameterValue: Invalid availability zone for this subnet",
		},
		"reworded prefix": {"Error creating Topic: googleapi: Error 400: Invalid label key, badRequest", "Unable to create PubSub Topic|googleapi: Error 400: Invalid label key, badRequest"},
		"azurerm": {
			`creating Account (Subscription: "0a1b-22" Resource Group Name: "rg-x1"): Code="InvalidSku" Message="The sku is not valid."`,
			`creating Account (Subscription: "77ff-31" Resource Group Name: "rg-y2"): Code="InvalidSku" Message="The sku is not valid."`,
		},
		"values": {
			`Provider produced inconsistent result after apply|.etag: was cty.StringVal("abc"), but now cty.StringVal("de f"). This is a bug in the provider, which should be reported.`,
			`Provider produced inconsistent result after apply|.etag: was cty.StringVal("xyz"), but now cty.StringVal("").`,
		},
	} {
		checkSame(t, name, diagnostic(pair[0]), diagnostic(pair[1]), true)
	}
	for name, pair := range map[string][2]string{
		"argument":         {`Unsupported argument|An argument named "a" is not expected here.`, `Unsupported argument|An argument named "b" is not expected here.`},
		"name with digits": {"Invalid value|destination_ipv6_cidr_block must be set", "Invalid value|destination_ipv4_cidr_block must be set"},
		"attribute prefix": {"min_size: the value must be one of the numbers that the API lists", "max_size: the value must be one of the numbers that the API lists"},
		"operation":        {"creating Queue: context deadline exceeded", "deleting Queue: context deadline exceeded"},
		"call":             {"reading ACL: AccessDenied: Access Denied", "reading policy: AccessDenied: Access Denied"},
		"aws code":         {"creating Instance: " + sdk2 + "InvalidAMIID: bad", "creating Instance: " + sdk2 + "InvalidSubnet: bad"},
		"aws envelope":     {"Bad AMI\n\tstatus code: 400, request id: 1a", "Bad subnet\n\tstatus code: 400, request id: 2b"},
		"quoted code":      {`creating Account: Code="InvalidSku" Message=""`, `creating Account: Code="InvalidLocation" Message=""`},
		"bracketed code":   {"An error occurred (AccessDenied) in the call", "An error occurred (NoSuchBucket) in the call"},
		"status":           {"googleapi: Error 403: no", "googleapi: Error 404: no"},
		"constant":         {`new element "LOG_ID" has appeared`, `new element "BUILD_ID" has appeared`},
		"longer sentence":  {"tags must be set", "tags must be set of strings"},
		"negation":         {"the list must be non-empty", "the list must be non-null"},
		"only ids":         {"/a/b", "42"},
		"named attributes": {"Invalid Attribute Value|Attribute length value must be at least 1, got: 0", "Invalid Attribute Value|Attribute size value must be at least 1, got: 0"},
		"bare summary":     {"Invalid value", "Invalid value|The length must be positive."},
		"attribute": {
			"Provider produced inconsistent result after apply|produced an unexpected new value: .etag: was null, but now cty.True.",
			"Provider produced inconsistent result after apply|produced an unexpected new value: .arn: was null, but now cty.True.",
		},
	} {
		checkSame(t, name, diagnostic(pair[0]), diagnostic(pair[1]), false)
	}
}

func TestSameResource(t *testing.T) {
	t.Parallel()
	at := func(address, file string) Finding {
		f := Finding{Kind: Error, Address: address, Summary: "changes to " + address + " are wrong"}
		if file != "" {
			f.Source = &Source{File: file}
		}
		return f
	}
	checkSame(t, "instances", at(`x_y.a["one"]`, ""), at(`x_y.a["two"]`, ""), true)
	checkSame(t, "old core", at("module.m[0].x_y.a", "m/main.tf"), at("x_y.a", "m/main.tf"), true)
	checkSame(t, "module called data", at("module.data.x_y.a", ""), at("x_y.a", ""), true)
	checkSame(t, "namesake in the root", at("module.m.x_y.a", "m/main.tf"), at("x_y.a", "main.tf"), false)
	checkSame(t, "data source", at("data.x_y.a", ""), at("x_y.a", ""), false)
	checkSame(t, "other module", at("module.m.x_y.a", ""), at("module.n.x_y.a", ""), false)
	if address.IsData("module.data.x_y.a") || !address.IsData(`module.m["a.b"].data.x_y.a[0]`) {
		t.Error("IsData is misled by modules")
	}
}

func TestSameCrash(t *testing.T) {
	t.Parallel()
	crash := func(function string) Finding {
		return Finding{Kind: Crash, Summary: "panic: runtime error: invalid memory address or nil pointer dereference", Detail: "goroutine 7 [running]:\n" +
			function + "({0x1, 0x2}, 0x0)\n\tx.go:1 +0x1\ngithub.com/hashicorp/terraform-plugin-sdk/v2/helper/schema.(*Resource).create(0xc0)\n"}
	}
	checkSame(t, "moved", crash("example.com/p/aws.flattenRule"), crash("example.com/p/internal/s3.(*bucket).flattenRule.func1"), true)
	checkSame(t, "other function", crash("example.com/p/aws.flattenRule"), crash("example.com/p/aws.expandTags"), false)
	rare := func(function string) Finding {
		return Finding{Kind: Crash, Summary: "panic: runtime error: makeslice: len out of range", Detail: crash(function).Detail}
	}
	checkSame(t, "rewritten", rare("example.com/p.CreateID"), rare("example.com/p.(*idResource).Create"), true)
	checkSame(t, "other index", Finding{Kind: Crash, Summary: "panic: index out of range [3]"}, Finding{Kind: Crash, Summary: "panic: index out of range [4]"}, true)
	checkSame(t, "core", Finding{Kind: Crash, Summary: "panic: x"}, Finding{Kind: Crash, Summary: "panic: x", InCore: true}, false)
}

func TestSameChange(t *testing.T) {
	t.Parallel()
	change := func(action Action, reason string, paths ...string) Finding {
		f := Finding{Kind: Change, Address: "x_y.a", Action: action, Reason: reason}
		for _, p := range paths {
			f.Attributes = append(f.Attributes, Attribute{Path: strings.TrimSuffix(p, "!"), Forces: strings.HasSuffix(p, "!")})
		}
		return f
	}
	checkSame(t, "shared path", change(Update, "", "a", "b"), change(Update, "", "b"), true)
	checkSame(t, "inner path", change(Update, "", "tags"), change(Update, "", "tags.x"), true)
	checkSame(t, "longer name", change(Update, "", "tags"), change(Update, "", "tags_all"), false)
	checkSame(t, "other force", change(Replace, "", "a!", "id"), change(Replace, "", "b!", "id"), false)
	checkSame(t, "old core", change(Replace, "", "a"), change(Replace, "replace_because_cannot_update", "a!"), true)
	checkSame(t, "taint", change(Replace, "replace_because_tainted"), change(Replace, "replace_because_cannot_update", "a!"), false)
	checkSame(t, "other action", change(Create, ""), change(Delete, ""), false)
	if got := change(Replace, "", "a!", "id", "b!").Split(); len(got) != 2 || got[1].Line() != "x_y.a is replaced (b)" {
		t.Errorf("split into %+v", got)
	}
}

func TestPassed(t *testing.T) {
	t.Parallel()
	planned := Observation{Completed: 1, Planned: true}
	if !planned.Passed(Finding{Kind: Error, Applying: true}) || !planned.Passed(Finding{Kind: Error, Step: 1}) {
		t.Error("did not pass an earlier step, or its own plan")
	}
	if planned.Passed(Finding{Kind: Error, Step: 1, Applying: true}) || (Observation{Completed: 1}).Passed(Finding{Kind: Error, Step: 1}) {
		t.Error("passed the point at which it stopped")
	}
}

func TestRewriteLeavesTheOriginal(t *testing.T) {
	t.Parallel()
	o := Observation{Findings: []Finding{{Attributes: []Attribute{{Path: "p", Before: "b", After: Unknown}}}}}
	got := o.Rewrite(strings.ToUpper).Findings[0].Attributes[0]
	if got != (Attribute{Path: "p", Before: "B", After: Unknown}) || o.Findings[0].Attributes[0].Before != "b" {
		t.Errorf("got %+v from %+v", got, o)
	}
}

func FuzzSame(f *testing.F) {
	f.Add(`creating X (id-1): Code="AaBb"|must be set, here`, "reading Y: must be set, here")
	f.Fuzz(func(t *testing.T, x, y string) {
		if a, b := diagnostic(x), diagnostic(y); !Same(a, a) || Same(a, b) != Same(b, a) {
			t.Error("not reflexive and symmetric")
		}
	})
}
