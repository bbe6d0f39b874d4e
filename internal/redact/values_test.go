package redact

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
)

const script = "#!/bin/bash\nset -e\ndocker login -u deploy -p plumotter registry.example\nsystemctl start app\n"

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func TestOnlyPlainValuesAreShown(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"x", script},
		{"x", "db:\n  login: plumotter\n"},
		{"x", "net user admin plumotter"},
		{"x", "echo admin:plumotter|chpasswd"},
		{"description", "curl -u a:plumotter host"},
		{"user_data", "plumotter"},
		{`metadata["startup-script"]`, "Login plumotter"},
		{"container[0].args[2]", "plumotter"},
		{"x", base64.StdEncoding.EncodeToString([]byte("a:plumotter"))},
		{"source_hash", gzipped(script) + "\n" + gzipped(script)},
		{"x", base64.RawURLEncoding.EncodeToString([]byte(script))},
		{"x", "data:;base64," + gzipped(script)},
		{"x", hex.EncodeToString([]byte("a:plumotter"))},
		{"x", url.PathEscape(script)},
		{"x", url.QueryEscape("login -p plumotter")},
	} {
		got := Place{Path: c[0]}.Hide(c[1])
		if !hiddenText.MatchString(got) {
			t.Errorf("%s = %q is shown as %q", c[0], c[1], got)
		}
	}
	for _, c := range [][2]string{
		{"x", "arn:aws:iam::123456789012:role/aws-service-role/AWSServiceRoleForECS"},
		{"x", "/subscriptions/0a1b2c3d-1111-2222-3333-444455556666/resourceGroups/myGroup/providers/Microsoft.Network/virtualNetworks/a"},
		{"x", "https://host.example/a?b=1&c=2"},
		{"x", "terraform-20240131123456789000000001"},
		{"x", "2fd4e1c67a2d28fced849ee1bb76e7391b93eb12"},
		{"x", "Managed by Terraform"},
		{"x", "cron(0 12 * * ? *)"},
		{"x", "!#$%&*()<>;"},
		{"description", "allows port 443 from 10.0.0.0/8 (the office)"},
		{"source_code_hash", "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="},
		{"policy", "{\n  \"Sid\": \"Allow use of the key\",\n  \"Action\": [\"s3:Get*\"],\n  \"Resource\": \"arn:aws:s3:::b/${aws:username}\"\n}\n"},
	} {
		var r Redactor
		if got := r.Text(Place{Path: c[0]}.Hide(c[1])); got != c[1] {
			t.Errorf("%s = %q is shown as %q", c[0], c[1], got)
		}
	}
}

func TestEncodedTextIsHiddenInAnyCharacterSet(t *testing.T) {
	t.Parallel()
	const line = "net user bob plumotter"
	little := strings.Join(strings.Split(line, ""), "\x00") + "\x00"
	big := "\x00" + little[:len(little)-1]
	for _, text := range []string{little, big, "\xff\xfe" + little, "\xfe\xff" + big, "\ufeff" + line, line + " # für ✓"} {
		for _, encoded := range []string{base64.StdEncoding.EncodeToString([]byte(text)), hex.EncodeToString([]byte(text))} {
			if got := new(Redactor).Text("bad value " + encoded); got != "bad value "+finding.Masked {
				t.Errorf("a message shows %q as %s", text, got)
			}
			if got := (Place{Path: "x"}).Hide(encoded); !hiddenText.MatchString(got) {
				t.Errorf("a diff shows %q as %s", text, got)
			}
		}
	}
}

func TestAPathIsNoBlob(t *testing.T) {
	t.Parallel()
	const folder = "/tmp/TestAPinOfAModuleIsTriedAsItIsInTheUsersOwnFiles2871046391/001/"
	var r Redactor
	for _, path := range []string{folder, folder + "mirror", `C:\Temp\TestARunThatIsKilledInMidApplyLeavesNoThingAndNoLockFile2871046391\001`} {
		if got := r.Text(path); got != path {
			t.Errorf("%s became %s", path, got)
		}
	}
	for i := range 2000 {
		sum := sha512.Sum512(fmt.Append(nil, i))
		blob := base64.StdEncoding.EncodeToString(sum[:45])
		for _, text := range []string{blob, "/" + blob[:19] + "/" + blob[20:39] + "/" + blob[40:], folder + blob[:40]} {
			if got := r.Text(text); isRandom(text) && got != finding.Masked {
				t.Errorf("%s became %s", text, got)
			}
		}
	}
}

func TestChangeSaysHowMuchDiffers(t *testing.T) {
	t.Parallel()
	q := strconv.Quote
	for _, c := range [][4]string{
		{q("#!/bin/bash\nset -e\n"), q(script), q("(hidden: 2 lines, 19 bytes)"), q("(hidden: 4 lines, 92 bytes; 2 lines added, 0 removed)")},
		{"null", q("a b\nc d"), "null", q("(hidden: 2 lines, 7 bytes)")},
		{q("aa\nb\n"), q("b\naa\n"), q("(hidden: 2 lines, 5 bytes)"), q("(hidden: 2 lines, 5 bytes; lines in another order)")},
		{
			q(`{"n": 1, "a": "x -p 11", "b": "x -p 33"}`), q(`{"n": 2, "a": "x -p 22", "b": "x -p 33"}`),
			q(`{"n": 1, "a": "(hidden: 1 line, 7 bytes)", "b": "(hidden: 1 line, 7 bytes)"}`),
			q(`{"n": 2, "a": "(hidden: 1 line, 7 bytes; 1 line added, 1 removed)", "b": "(hidden: 1 line, 7 bytes)"}`),
		},
		{"", `{"a":(sensitive),"b":["db","-p","kiwi"]}`, "", `{"a":(sensitive),"b":["db","(hidden: 1 line, 2 bytes)","(hidden: 1 line, 4 bytes)"]}`},
		{`"cut\nshort`, finding.Unknown, q("(hidden: 1 line, 11 bytes)"), finding.Unknown},
	} {
		f := finding.Finding{Attributes: []finding.Attribute{{Path: "x", Before: c[0], After: c[1]}}}
		for range 2 {
			f = new(Mask).Finding(f)
			if got := f.Attributes[0]; got.Before != c[2] || got.After != c[3] {
				t.Errorf("%s → %s became %s → %s", c[0], c[1], got.Before, got.After)
			}
		}
	}
}

func TestMessageQuotesNoScript(t *testing.T) {
	t.Parallel()
	var r Redactor
	r.AddScripts(Place{Path: "x"}.Scripts(`{"start":"` + gzipped(script) + `"}`)...)
	r.AddScripts(Place{Path: "args[1]"}.Scripts("kiwi4471x")...)
	r.AddScripts(Place{Path: "error_message"}.Scripts("the name must\nbe in lower case")...)
	for _, quote := range []string{
		script, strconv.Quote(script), strconv.Quote(strconv.Quote(script)), url.QueryEscape(script), script[:51] + "...",
		strings.ReplaceAll(script, " ", "\n  "), "docker login -u deploy -p plumotter", "kiwi4471x",
		gzipped(script), base64.StdEncoding.EncodeToString([]byte("x" + script)), hex.EncodeToString([]byte(script)),
	} {
		got := r.Text("invalid value " + quote + " for the host")
		rest := strings.TrimSuffix(strings.TrimPrefix(got, "invalid value "), " for the host")
		if !strings.Contains(rest, finding.Masked) || len(rest) > len(finding.Masked)+10 || strings.Contains(rest, "plum") {
			t.Errorf("%q became %q", quote, got)
		}
	}
	for _, text := range []string{"the name must be in lower case", "cannot reach registry.example", "docker login failed"} {
		if got := r.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestTracesOfASecret(t *testing.T) {
	t.Parallel()
	var r Redactor
	r.Add("hunter2", "x7z")
	sum, other := sha256.Sum256([]byte("hunter2")), sha256.Sum256([]byte("other"))
	got := r.Text(fmt.Sprintf(`%x %s "x7z" x7z %x`, sum, base64.StdEncoding.EncodeToString(sum[:]), other))
	if want := fmt.Sprintf(`(sensitive) (sensitive) "(sensitive)" x7z %x`, other); got != want {
		t.Errorf("got %s", got)
	}
}

func TestNotEvenTheSizeOfASecretIsShown(t *testing.T) {
	t.Parallel()
	var r Redactor
	r.Add("plum&Walrus<7391")
	for value, want := range map[string]string{
		`"plum&Walrus<7391"`:                              `"(sensitive)"`,
		`"{\"phrase\":\"plum\\u0026Walrus\\u003c7391\"}"`: `"{\"phrase\":\"(sensitive)\"}"`,
	} {
		change := finding.Finding{Attributes: []finding.Attribute{{Path: "values", Before: value, After: value}}}
		if got := r.HideFinding(change).Attributes[0]; got.Before != want || got.After != want {
			t.Errorf("%s: got %s and %s", value, got.Before, got.After)
		}
	}
}
