package redact

import (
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
