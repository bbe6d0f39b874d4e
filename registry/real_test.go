package registry

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// initWith runs a real core's init on a module that needs one provider.
func initWith(t *testing.T, executable, source, version string, env []string, args ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "main.tf", fmt.Sprintf("terraform {\n  required_providers {\n    p = { source = %q, version = %q }\n  }\n}\n", source, version))
	cmd := exec.CommandContext(t.Context(), executable, append([]string{"init", "-no-color"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(env, "HOME="+dir, "CHECKPOINT_DISABLE=1")
	out, err := cmd.CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " "), err
}

// A real core and this package must accept and refuse the same releases of the test registry.
func TestRealTerraformAgrees(t *testing.T) {
	t.Parallel()
	terraform := testreleases.Core(t, release.Terraform, "1.8.5")
	for name, tc := range map[string]struct {
		signing            testregistry.Signing
		alter              string
		discovered, mirror bool
		refusal            string
	}{
		"host block":      {},
		"discovery":       {discovered: true},
		"network mirror":  {mirror: true},
		"expired key":     {signing: testregistry.ExpiredKey},
		"wrong key":       {signing: testregistry.WrongKey, refusal: "unknown issuer"},
		"no key":          {signing: testregistry.Unsigned, refusal: "Failed to install provider"},
		"altered archive": {alter: ".zip", refusal: "incorrect checksum"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if (tc.discovered || tc.mirror) && runtime.GOOS != "linux" {
				t.Skip("Terraform reads SSL_CERT_FILE only on Linux")
			}
			s, p := site(t), widget
			s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "1.0.0", Signing: tc.signing})
			s.RequireToken(secret)
			if tc.alter != "" {
				s.Inject(tc.alter, testregistry.Always, testregistry.Alter())
			}
			if tc.discovered {
				p = release.Provider(s.Host() + "/" + widgetSource)
			}
			var methods string
			if tc.mirror {
				methods = fmt.Sprintf("provider_installation {\n  network_mirror { url = %q }\n}\n", s.MirrorURL())
			}
			c := open(t, Options{Env: withConfig(t, s, s.Config()+credentials(s.Host(), secret)+credentials(widget.Host(), secret)+methods)})
			_, ours := c.InstallProvider(t.Context(), p, "1.0.0")

			// Terraform gets the tokens and host blocks by way of ModuleConfig, which proves that it can read them.
			out, theirs := initWith(t, terraform, string(p), "1.0.0", withConfig(t, s, c.ModuleConfig()+methods))
			if accept := tc.refusal == ""; (ours == nil) != accept || (theirs == nil) != accept || !strings.Contains(out, tc.refusal) {
				t.Errorf("tfbisect: %v\nterraform: %v: %s", ours, theirs, out)
			}
		})
	}
}

func TestRealReleasesFromSiteToExport(t *testing.T) {
	t.Parallel()
	for core, version := range map[release.Core]release.Version{release.Terraform: "1.8.5", release.OpenTofu: "1.9.1"} {
		t.Run(string(core), func(t *testing.T) {
			t.Parallel()
			s := site(t)
			s.AddCore(core, string(version), testreleases.Core(t, core, version))
			s.AddProvider("hashicorp/random", "3.6.0", testreleases.Provider(t, "random", "3.6.0"))
			c := open(t, Options{Core: core, Env: s.Env()})
			executable, err := c.InstallCore(t.Context(), version)
			must(t, err)
			_, err = c.InstallProvider(t.Context(), release.Provider(core.Host()+"/hashicorp/random"), "3.6.0")
			must(t, err)
			if out, err := initWith(t, executable, "hashicorp/random", "3.6.0", s.Env()); err != nil || !strings.Contains(out, "signed, key ID") {
				t.Errorf("init from the test registry: %v: %s", err, out)
			}

			dest := t.TempDir()
			_, err = ExportCache(c.CacheDir(), dest)
			must(t, err)
			executable, err = open(t, Options{Core: core, CoreDir: dest}).InstallCore(t.Context(), version)
			must(t, err)
			if out, err := initWith(t, executable, "hashicorp/random", "3.6.0", s.Env(), "-plugin-dir="+dest); err != nil {
				t.Errorf("init from the export: %v: %s", err, out)
			}
			got, _ := open(t, Options{Core: core, Env: []string{"HOME=" + t.TempDir(), "PATH=" + filepath.Dir(executable)}}).UsualCore(t.Context())
			equal(t, got, version)
		})
	}
}

func TestOldTerraformOnPath(t *testing.T) {
	t.Parallel()
	bin, home := filepath.Dir(testreleases.Core(t, release.Terraform, "0.11.14")), t.TempDir()
	write(t, home, "main.tf", "locals { syntax = [for newer in [] : newer] }")
	got, _ := open(t, Options{ModuleDir: home, Env: []string{"HOME=" + home, "PATH=" + bin}}).UsualCore(t.Context())
	equal(t, got, "0.11.14")
	equal(t, payload(t, home), []string{"main.tf"})
}
