package unit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPathsAreLedIntoACopy(t *testing.T) {
	t.Parallel()
	paths := Paths{"/app", "/app/live/a.zip", "/R&D/my repo/x"}
	for _, want := range []string{
		"COPY/app", "COPY/app/live/a.zip", `{"a":["COPY/app","COPY/app/live/a.zip"]}`, "cd COPY/app && zip --out=COPY/app/live/a.zip", `"a\nCOPY/app"`,
		"/bin:COPY/app:/usr/bin", "file://COPY/app", "COPY/R&D/my repo/x", `"COPY/R\u0026D/my repo/x"`,
		"/application", "/app/password", "/srv/app", "../../app", "https://example.com/app", "git::file:///app",
	} {
		if got := paths.Lead(strings.ReplaceAll(want, "COPY", ""), "COPY"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAStateAlsoHasTheFilesOfAFolderLed(t *testing.T) {
	t.Parallel()
	dir := filepath.ToSlash(t.TempDir())
	if err := os.WriteFile(filepath.Join(dir, "a.zip"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(`["COPY@","COPY@/a.zip","@/password"]`, "@", dir)
	if got := (Paths{dir}).LeadState([]byte(strings.ReplaceAll(want, "COPY", "")), "COPY"); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
