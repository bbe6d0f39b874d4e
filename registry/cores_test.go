package registry

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

func eachCore(t *testing.T, test func(*testing.T, release.Core)) {
	for _, core := range []release.Core{release.Terraform, release.OpenTofu} {
		t.Run(string(core), func(t *testing.T) {
			t.Parallel()
			test(t, core)
		})
	}
}

func coreContent(t *testing.T, c *Client, v release.Version) string {
	t.Helper()
	executable, err := c.InstallCore(t.Context(), v)
	must(t, err)
	return read(t, executable)
}

func TestReleaseSites(t *testing.T) {
	t.Parallel()
	eachCore(t, func(t *testing.T, core release.Core) {
		s := site(t)
		for _, r := range []testregistry.Core{
			{Version: "1.10.0"}, {Version: "1.9.0"}, {Version: "1.10.0-rc1"}, {Version: "nightly"},
			{Version: "1.0.0", Platform: "aix_ppc64"}, {Version: "1.1.0", Signing: testregistry.WrongKey},
		} {
			r.Core = core
			s.PublishCore(r)
		}
		c := open(t, Options{Core: core, Env: s.Env()})
		equal(t, coreContent(t, c, "1.9.0"), "1.9.0")
		got, err := c.CoreReleases(t.Context())
		must(t, err)
		equal(t, got, Listing{
			Releases: []Release{{Version: "1.0.0", Unavailable: noBuild}, {Version: "1.1.0"}, {Version: "1.9.0", Cached: true}, {Version: "1.10.0-rc1"}, {Version: "1.10.0"}},
			Skipped:  []Skipped{{"nightly", "not a version"}},
		})
		for v, words := range map[release.Version]string{"1.0.0": noBuild, "1.1.0": "signature", "7.0.0": "--core-version"} {
			_, err := c.InstallCore(t.Context(), v)
			wantError(t, err, ErrUnavailable, words)
		}

		keyFile := "TFBISECT_" + strings.ToUpper(string(core)) + "_KEY_FILE="
		_, err = open(t, Options{Core: core, Env: append(s.Env(), keyFile)}).InstallCore(t.Context(), "1.10.0")
		wantError(t, err, ErrUnavailable, "unknown entity") // the built-in key did not sign it
		_, err = open(t, Options{Core: core, Env: append(s.Env(), keyFile+write(t, t.TempDir(), "key", "junk"))}).InstallCore(t.Context(), "1.10.0")
		wantError(t, err, nil, "_KEY_FILE needs")

		s.Inject(".json", testregistry.Always, testregistry.Status(http.StatusServiceUnavailable))
		_, err = open(t, Options{Core: core, Env: s.Env()}).CoreReleases(t.Context())
		wantError(t, err, nil, "--core-dir")
	})
}

func TestCoreSignedByAKeyThatHasExpired(t *testing.T) {
	t.Parallel()
	eachCore(t, func(t *testing.T, core release.Core) {
		s := site(t)
		s.PublishCore(testregistry.Core{Core: core, Version: "1.0.0", Signing: testregistry.ExpiredKey})
		opts := Options{Core: core, Env: append(s.Env(), "TFBISECT_"+strings.ToUpper(string(core))+"_KEY_FILE="+s.KeyFile(testregistry.ExpiredKey))}
		equal(t, coreContent(t, open(t, opts), "1.0.0"), "1.0.0")

		s.Inject(".zip", 1, testregistry.Alter())
		s.Inject(".tar.gz", 1, testregistry.Alter())
		_, err := open(t, opts).InstallCore(t.Context(), "1.0.0")
		wantError(t, err, ErrUnavailable, "checksum")
	})
}

func TestTerraformIndexWithBrokenEntries(t *testing.T) {
	t.Parallel()
	s := site(t)
	s.Inject("/index.json", 1, testregistry.Body(`{"versions": {"1.0.0": null, "1.1.0": {"builds": 3}, "1.2.0": {"version": "?"}, "1.3.0+ent": {}}}`))
	got, err := open(t, Options{Env: s.Env()}).CoreReleases(t.Context())
	must(t, err)
	equal(t, got, Listing{
		Releases: []Release{{Version: "1.0.0", Unavailable: noBuild}, {Version: "1.2.0", Unavailable: noBuild}},
		Skipped:  []Skipped{{"1.1.0", "malformed entry"}},
	})
}

func TestOpenTofusOwnAddresses(t *testing.T) {
	t.Parallel()
	equal(t, releaseSite{}.url(tofuIndexURL, "api.json").String(), "https://get.opentofu.org/tofu/api.json")
	u := releaseSite{}.tofuURL("1.9.1", "tofu_1.9.1_SHA256SUMS")
	equal(t, u.String(), "https://github.com/opentofu/opentofu/releases/download/v1.9.1/tofu_1.9.1_SHA256SUMS")
}

func TestCoreDir(t *testing.T) {
	t.Parallel()
	needsShell(t)
	dir, elsewhere, bin := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, dir, "terraform/1.5.7/terraform", "plain")
	write(t, elsewhere, "terraform", "linked")
	must(t, os.Symlink(elsewhere, filepath.Join(dir, "terraform/v1.10.0")))
	write(t, dir, "terraform/1.6.0/README", "")
	writeScript(t, bin, "terraform", "#!/bin/sh\necho Terraform v1.9.0\n")

	c := open(t, Options{CoreDir: dir, Env: []string{"PATH=" + bin}})
	got, err := c.CoreReleases(t.Context())
	must(t, err)
	equal(t, got.Releases, []Release{{Version: "1.5.7", Cached: true}, {Version: "1.6.0", Unavailable: "no executable terraform in its folder"}, {Version: "1.10.0", Cached: true}})
	equal(t, coreContent(t, c, "1.10.0"), "linked")
	_, found := c.UsualCore(t.Context())
	equal(t, found, false)
	_, err = c.InstallCore(t.Context(), "1.9.0")
	wantError(t, err, ErrUnavailable, "--core-version")
	_, err = open(t, Options{Core: release.OpenTofu, Env: []string{"TFBISECT_CORE_DIR=" + dir}}).CoreReleases(t.Context())
	wantError(t, err, nil, "has no opentofu/<version>/tofu")
}

func TestCoreOnPath(t *testing.T) {
	t.Parallel()
	needsShell(t)
	for name, tc := range map[string]struct {
		script   string
		want     release.Version
		download bool
	}{
		"plain":         {`[ "$CHECKPOINT_DISABLE$TF_CLI_ARGS" = 1 ] && printf 'Terraform v1.9.0\non linux_amd64\n'`, "1.9.0", false},
		"other release": {"echo Terraform v0.11.14; exit 1", "0.11.14", true},
		"other program": {"echo OpenTofu v1.9.0", "", true},
		// A trial runs outside the module's folder, where this shim would run another release.
		"shim": {"if [ -f .tool-versions ]; then echo Terraform v1.9.0; else echo Terraform v1.5.7; fi", "1.9.0", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, bin, module := site(t), t.TempDir(), t.TempDir()
			s.PublishCore(testregistry.Core{Version: "1.9.0"})
			write(t, module, ".tool-versions", "")
			onPath := writeScript(t, bin, "terraform", "#!/bin/sh\n"+tc.script+"\n")
			c := open(t, Options{ModuleDir: module, Env: append(s.Env(), "PATH=.:"+bin, "TMPDIR="+t.TempDir(), "TF_CLI_ARGS=-x")})
			got, found := c.UsualCore(t.Context())
			equal(t, got, tc.want)
			equal(t, found, tc.want != "")
			executable, err := c.InstallCore(t.Context(), "1.9.0")
			must(t, err)
			equal(t, executable != onPath, tc.download)
		})
	}
}

func TestCoreOnPathIsTakenFromBehindItsWrapper(t *testing.T) {
	t.Parallel()
	needsShell(t)
	bin := t.TempDir()
	writeScript(t, bin, "terraform", "#!/bin/sh\n\"$0-bin\" \"$@\"\n")
	wrapped := writeScript(t, bin, "terraform-bin", "#!/bin/sh\necho Terraform v1.9.0\n")
	executable, err := open(t, Options{Env: append(site(t).Env(), "PATH="+bin)}).InstallCore(t.Context(), "1.9.0")
	must(t, err)
	equal(t, executable, wrapped)
}

// The index of a release is not signed, so what it calls the checksums and the zip must not get round the signature.
func TestTerraformIndexCannotSkipTheSignature(t *testing.T) {
	t.Parallel()
	const zip, sums = "terraform_1.0.0_" + platform + ".zip", "terraform_1.0.0_SHA256SUMS"
	for _, tc := range []struct{ shasums, url string }{{zip, zip}, {sums + ".sig", zip}, {sums, sums}} {
		s := site(t)
		s.PublishCore(testregistry.Core{Version: "1.0.0", Signing: testregistry.WrongKey})
		const index = `{"name": "terraform", "version": "1.0.0", "shasums": %q, "shasums_signature": "%s.sig",
			"builds": [{"os": %q, "arch": %q, "filename": %q, "url": "/terraform/1.0.0/%s"}]}`
		s.Inject("/index.json", testregistry.Always, testregistry.Body(fmt.Sprintf(index, tc.shasums, sums, runtime.GOOS, runtime.GOARCH, zip, tc.url)))
		_, err := open(t, Options{Env: s.Env()}).InstallCore(t.Context(), "1.0.0")
		wantError(t, err, ErrUnavailable, "checksums")
		equal(t, len(s.Requests(".zip")), 0)
	}
}
