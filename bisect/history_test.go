package bisect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func historyOf(t *testing.T, content string) (*history, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return readHistory(path)
}

// Users have files like this. They must open in every later release.
func TestHistoryFormat1Opens(t *testing.T) {
	h, err := historyOf(t, `{"format":1,"modules":{"stacks/a":{"last_good":{"h/n/p":"1.1.0"},
"regressions":[{"provider":"h/n/p","last_good":"1.1.0","first_bad":"1.2.0","summary":"error","since":"2026-12-01"}]}}}`)
	if err != nil || h.lastGood("./stacks/a/")["h/n/p"] != "1.1.0" {
		t.Fatalf("%v, %+v", err, h)
	}
	for works, fixed := range map[release.Version]int{"": 0, "1.1.0": 0, "1.3.0": 1} {
		c := &Checked{}
		if works != "" {
			c.Working = map[release.Provider]release.Version{"h/n/p": works}
		}
		if next := h.Modules["stacks/a"].after(c, "today"); len(c.Fixed) != fixed || len(next.Regressions) != 1-fixed || next.LastGood["h/n/p"] == "" {
			t.Errorf("when %q works: fixed %v, next %+v", works, c.Fixed, next)
		}
	}
}

func TestNewerHistoryIsRefused(t *testing.T) {
	if _, err := historyOf(t, `{"format":2,"modules":{}}`); err == nil || !strings.Contains(err.Error(), "newer tfbisect") {
		t.Errorf("got %v", err)
	}
}
