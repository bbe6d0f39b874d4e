package redact

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

func TestText(t *testing.T) {
	t.Parallel()
	const odd = `p@ss "w<rd>/${x}`
	var r Redactor
	r.Add(odd, "my long phrase", "cafe", "abc", "NONE", "overlapping1", "lapping1-more", "first line of a long key\r\nsecond line of a long key")
	r.AddEnv([]string{"AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI", "AWS_REGION=eu-west-1", "PWD=/some/where", "VAULT_TOKEN_FILE=/some/file"})
	const key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
	for text, want := range map[string]string{
		"is " + odd + ".":                  "is *.",
		strconv.Quote(odd):                 `"*"`,
		strconv.Quote(strconv.Quote(odd)):  `"\"*\""`,
		`p@ss \"w\u003crd\u003e/${x}`:      "*",
		`p@ss \"w<rd>/$${x}`:               "*",
		url.QueryEscape(odd):               "*",
		"said my\n  long\nphrase twice":    "said * twice",
		"wJalr\x1b[1mXUtnFEMI":             "*",
		"overlapping1-more":                "*",
		"at second line of a long key":     "at *",
		"a cafe, a cafeteria, abc, NONE":   "a *, a cafeteria, abc, NONE",
		"eu-west-1 /some/where /some/file": "eu-west-1 /some/where /some/file",
		"-----BEGIN PRIVATE KEY-----\n" + key + "\n-----END PRIVATE KEY----- ok": "* ok",
		`-----BEGIN PRIVATE KEY-----\n` + key + " is cut short":                  "* is cut short",
		"https://me:hunter2@host/x?access_token=abc&page=2":                      "https://me:*@host/x?access_token=*&page=2",
		"Authorization: Bearer ya29.a0AfH6":                                      "Authorization: Bearer *",
		"bearer authentication is required":                                      "bearer authentication is required",
		"a\x1b]0;title\x07b\r\u202ec\u009b\td":                                   "abc\td",
	} {
		want = strings.ReplaceAll(want, "*", "(sensitive)")
		if got := r.Text(text); got != want || r.Text(got) != want {
			t.Errorf("Text(%q) = %q, then %q; want %q", text, got, r.Text(got), want)
		}
	}
}

func TestSecretInsideBase64(t *testing.T) {
	t.Parallel()
	var r Redactor
	r.Add("correct-horse-battery")
	for _, before := range []string{"", "a", "ab", "abc"} {
		text := base64.StdEncoding.EncodeToString([]byte(before + "correct-horse-battery!"))
		if rest := strings.ReplaceAll(r.Text(text), "(sensitive)", ""); len(rest) > 12 {
			t.Errorf("after %q, %q is left of %q", before, rest, text)
		}
	}
}

func TestCredential(t *testing.T) {
	t.Parallel()
	for want, names := range map[bool]string{
		true:  "password PGPASSWORD clientSecret api-key TF_TOKEN_example_host GOOGLE_CREDENTIALS ARM_ACCESS_KEY private_key_pem",
		false: "name key keepers bypass author tokenizer password_length secret_id kms_key_id SSH_AUTH_SOCK public_key",
	} {
		for name := range strings.FieldsSeq(names) {
			if Credential(name) != want {
				t.Errorf("Credential(%q) is not %v", name, want)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a b\"c", "x\x1b[0m ", "\n")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		var r Redactor
		r.Add(secret, "Zq7-known-Zq7")
		got := r.Text(before + "\n Zq7-known-Zq7 " + after)
		if strings.Contains(got, "Zq7-known-Zq7") || strings.ContainsFunc(got, func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }) {
			t.Errorf("got %q", got)
		}
	})
}

// Network devices have an "enable password", so a verb in front says nothing.
func TestNameThatStartsWithAVerbMayBeACredential(t *testing.T) {
	for _, name := range []string{"enable_password", "enable_secret", "USE_TOKEN"} {
		if !Credential(name) {
			t.Errorf("%s is not masked", name)
		}
	}
}
