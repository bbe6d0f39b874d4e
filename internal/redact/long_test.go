package redact

import (
	"strconv"
	"strings"
	"testing"
)

func TestNoPartOfASecretSurvivesACut(t *testing.T) {
	t.Parallel()
	const limit = 200
	known := "known " + strings.Repeat("Zq7 ", margin)
	for secret, text := range map[string]string{
		"Zq7":  known,
		"QQQQ": "AKIA" + strings.Repeat("Q", 16),
		"Zq9":  `password = "` + strings.Repeat("Zq9 ", 10) + `"`,
		"Zq8":  "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("Zq8\n", margin) + "-----END PRIVATE KEY-----",
	} {
		var r Redactor
		r.Add(known)
		middle := strings.Repeat(" and so on", margin/2)
		for shift := limit / 4; shift < limit/2; shift += 8 {
			edge := strings.Repeat(". ", shift/2)
			got := r.Text(r.Shorten("first "+edge+text+middle+" "+text+" "+edge+" last", limit))
			if strings.Contains(got, secret) || !strings.HasPrefix(got, "first ") || !strings.HasSuffix(got, " last") || len(got) > 2*limit {
				t.Fatalf("with %s after %d bytes: %s", secret, shift, got)
			}
		}
	}
}

func TestALongTextIsMaskedAsAShortOneIs(t *testing.T) {
	t.Parallel()
	padding, words := strings.Repeat("and so on, ", margin), strings.Repeat("hunter2 ", margin)
	for known, text := range map[string]string{
		"secret":    `{"client_secret":"hunter2xyz9"} ` + padding,
		"password":  padding + " password=hunter2xyz9",
		"prodpart1": "Authorization: Bearer prodpart1.hunter2xyz9\n" + padding,
		"quoted":    padding + `password = "` + words + `" and no more`,
		"a line":    padding + "\npassword: " + words + "\nand no more",
	} {
		var r Redactor
		r.Add(known)
		if got := r.Text(r.Shorten(text, 200)); strings.Contains(got, "hunter2") || strings.Contains(r.Text(text), "hunter2") {
			t.Errorf("with %s: %s", known, got)
		}
	}
	if got, want := new(Redactor).Shorten("abc def ghi jkl", 6), "abc … (9 bytes left out) … jkl"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongSecretIsMaskedInOnePiece(t *testing.T) {
	t.Parallel()
	for _, piece := range []string{"a", "Password=", "größer ", "one\n\t  two "} {
		for _, n := range []int{maxPiece / len(piece), maxPiece/len(piece) + 1, 3 * maxPiece} {
			secret := "<" + strings.Repeat(piece, n) + ">"
			var r Redactor
			r.Add(secret)
			if got := r.Find("is " + secret + " here"); len(got) != 1 || got[0] != secret {
				t.Errorf("of %d times %q, %d parts are found", n, piece, len(got))
			}
		}
	}
}

func TestValuesWithinOneWordAreLearntOnce(t *testing.T) {
	t.Parallel()
	var word strings.Builder
	for i := range 2000 {
		word.WriteString("password=v" + strconv.Itoa(i) + ",")
	}
	secrets := Secrets(word.String())
	if size := len(strings.Join(secrets, "")); size > 4*word.Len() {
		t.Errorf("%d bytes are learnt from %d", size, word.Len())
	}
	var r Redactor
	r.Add(secrets...)
	_, value, _ := strings.Cut(word.String(), "v999,password=")
	if got := r.Find(value); len(got) != 1 || got[0] != value {
		t.Errorf("%d parts of a value are found", len(got))
	}
}
