//go:build slow

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

func TestSlowCredentialsFromSigningInAreInNoFileOfTheRun(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		script := filepath.Join(w.TempDir(), "sign-in")
		w.must(os.WriteFile(script, []byte("#!/bin/sh\n"+`echo '{"envs": {"ENTRY": "made-up-7305", "AWS_REGION": "north-9"}}'`), 0o755))
		w.env = append(w.env, "TG_AUTH_PROVIDER_CMD="+script, "TERRAGRUNT_AUTH_PROVIDER_CMD="+script)
		w.must(repo.Replay(commit{Write: files{"live/app/main.tf": requires + unitModule, "live/app/terragrunt.hcl": `inputs = { name = "x", value = "v" }`}}))
		// The run's folder has the ledger, and the scenario and the snapshot that a fleet would get.
		const look = `files() { grep -rl "$1" "${PWD%%/trials/*}" | grep -c .; }
echo "$ENTRY has ${#ENTRY} bytes and is in $(files "$ENTRY") files, the region in $(files "$AWS_REGION")"; exit 1`
		w.run("run", "--plan-only", "--fail-on", "exec", "--exec", "sh", "--exec=-c", "--exec", look).
			says("has 12 bytes and is in 0 files, the region in 1").hides("made-up-7305")
	})
}
