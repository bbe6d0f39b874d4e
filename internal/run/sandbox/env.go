package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

func baseEnv(cfg Config) (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Scenario.Env)) {
		if environ.SteersCore(name) || name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("env cannot set %q, which tfbisect keeps from trials to isolate them: leave it out", name)
		}
	}
	env := map[string]string{}
	for _, pair := range environ.Unattended(slices.Concat(cfg.Sources.Env, cfg.Credentials)) {
		// A module has no business with the key that lets its holder run code on a fleet.
		if name, value, _ := strings.Cut(pair, "="); name != "" && !environ.SteersCore(name) && name != "TFBISECT_FLEET_KEY" {
			env[name] = value
		}
	}
	env["CHECKPOINT_DISABLE"] = "1"
	// Cores and providers live for seconds, and spend a quarter of them collecting garbage otherwise.
	env["GOGC"] = cmp.Or(env["GOGC"], "400")
	return env, nil
}

// credentialsDigest nearly always changes when the credentials in an environment do.
func credentialsDigest(salt string, env []string) string {
	credentials := map[string]string{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if redact.Credential(name) && !slices.Contains([]string{"PWD", "OLDPWD"}, name) && !strings.HasPrefix(name, "TF_VAR_") {
			credentials[name] = value
		}
	}
	sum := sha256.Sum256(fmt.Append(nil, salt, credentials))
	return hex.EncodeToString(sum[:2])
}

func pairs(env map[string]string) []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}

// sourceEnv lists the variables that say where releases come from, with paths made absolute.
// A URL with credentials in it is left out, since those are never kept.
func sourceEnv(env []string) (kept []string) {
	for _, name := range []string{"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "TFBISECT_TERRAFORM_RELEASES_URL", "TFBISECT_TERRAFORM_KEY_FILE",
		"TFBISECT_OPENTOFU_RELEASES_URL", "TFBISECT_OPENTOFU_KEY_FILE", "TFBISECT_CORE_DIR"} {
		value := environ.Get(env, name)
		if hasUser := strings.Contains(value, "://") && strings.Contains(value, "@"); value != "" && !hasUser {
			kept = append(kept, name+"="+absolute(value))
		}
	}
	return kept
}

// encryption is the variable by which OpenTofu can be given an encryption block.
const encryption = "TF_ENCRYPTION"

// hasPlainState reports whether OpenTofu is given a state that is not encrypted, as state pull prints it.
func (s *Sandbox) hasPlainState() bool {
	return s.cfg.State.exists() && !s.state.encrypted && s.cfg.Scenario.Core == release.OpenTofu
}

func (t *workdir) env() map[string]string {
	env := maps.Clone(t.s.env)
	for name, value := range t.s.cfg.Scenario.Env {
		env[name] = value.Expand(t.placeholders)
		// Fetching modules and reading the backend come before there is a whole copy.
		if t.variant != nil {
			env[name] = t.s.files.Lead(env[name], t.copyDir())
		}
	}
	// Only a trial has the copy of the state. Reading the backend, which comes first, needs the keys.
	if t.variant != nil && env[encryption] != "" && t.s.hasPlainState() {
		env[encryption] = module.WithoutEncryption(env[encryption])
	}
	name, owner, _ := strings.Cut(t.mark.Env(), "=")
	maps.Copy(env, map[string]string{
		name: owner, "PWD": t.workDir(), "TMPDIR": t.temp, "TMP": t.temp, "TEMP": t.temp, "TF_CLI_CONFIG_FILE": t.cliConfig(),
	})
	return env
}
