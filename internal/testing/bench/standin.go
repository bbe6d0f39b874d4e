package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
)

// standInCore prints the errors that are on file for the provider's release. It puts its own process id in each, as a
// cloud does that of the request, so that no trial can use what was worked out for another.
const standInCore = `#!/bin/sh
case $1 in
version) echo '{"terraform_version":"1.8.5"}' ;;
providers) echo '{}' ;;
validate) echo '{"format_version":"1.0","valid":true}' ;;
plan)
  errors=$STAND_IN/$(sed -n 's/.*version *= "\(.*\)"/\1/p' .terraform.lock.hcl)
  [ -s "$errors" ] || exit 0
  sed "s/REQUEST/$$/" "$errors"
  exit 1 ;;
esac
`

// standIn has a script for a core, so that a run costs little but what tfbisect itself does.
type standIn struct {
	*bench
	// printed is the folder of what the core prints for each release.
	printed string
}

// newStandIn offers 1.0.0 and the minor releases after it of one provider, of which none fails yet.
func newStandIn(t *testing.T, releases int) standIn {
	sources := testreleases.Sources{Mirror: t.TempDir(), CoreDir: t.TempDir()}
	s := standIn{bench: &bench{T: t, Sources: sources, dir: t.TempDir()}, printed: t.TempDir()}
	s.env = append(os.Environ(), "STAND_IN="+s.printed)
	install := func(dir, name string) {
		s.must(os.MkdirAll(dir, 0o700))
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(standInCore), 0o700))
	}
	install(filepath.Join(s.CoreDir, "terraform/1.8.5"), "terraform")
	for i := range releases {
		install(filepath.Join(s.Mirror, "registry.terraform.io/hashicorp/acme", minor(i), store.Platform), "terraform-provider-acme")
	}
	// Each known secret and script is one more thing to look for in a message.
	s.write("main.tf", `resource "acme_server" "web" {
  password  = "correct-horse-battery"
  user_data = "#!/bin/sh\nmount the disks and start the server\n"
}
`)
	return s
}

func minor(i int) string { return fmt.Sprintf("1.%d.0", i) }

// failWith has a release fail with these lines of output.
func (s standIn) failWith(release int, lines string) {
	s.must(os.WriteFile(filepath.Join(s.printed, minor(release)), []byte(lines), 0o600))
}

// run runs a command that searches the releases.
func (s standIn) run(args ...string) (c cost, result bisect.Result) {
	c = s.measure(s.search(append(args, "--plan-only", "--provider", "acme", "--core-version", "1.8.5")...))
	s.must(json.Unmarshal(c.stdout, &result))
	return c, result
}

// errorLine is an error as the core prints it.
func errorLine(address, detail string) string {
	const summary = "creating the server"
	line, _ := json.Marshal(map[string]any{
		"@level": "error", "@message": "Error: " + summary, "@module": "terraform.ui", "@timestamp": "2026-01-01T00:00:00.000000Z", "type": "diagnostic",
		"diagnostic": map[string]any{"severity": "error", "summary": summary, "address": address, "detail": "request REQUEST: " + detail},
	})
	return string(line) + "\n"
}

// spelt is a number as a word, since errors that differ only in a number are the same.
func spelt(n int) string {
	return strings.Map(func(digit rune) rune { return 'k' + digit - '0' }, fmt.Sprintf("%05d", n))
}
