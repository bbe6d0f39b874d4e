package e2e_test

import (
	"path/filepath"
	"testing"
)

func TestForwardAdvisesNoPinAndNamesThePatch(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"tls": {"3.1.0", "4.0.5"}})
	w.commits(commit{Lock: tlsAt("3.1.0"), Write: files{"main.tf": request(keyAlgorithm)}})
	patch := filepath.Join(t.TempDir(), "up.patch")
	w.run("check", "--plan-only", "--forward", "--report", patch).exits(2).
		says("Keep the new release", "The patch is in "+patch).hides("Pin the last", "Renovate", "FILE.patch")
}
