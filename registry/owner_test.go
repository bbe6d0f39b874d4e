package registry

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

func TestAnOpenTofuThatIsOnlyAZipInstalls(t *testing.T) {
	t.Parallel()
	s := testregistry.New(t)
	s.PublishCore(testregistry.Core{Core: release.OpenTofu, Version: "1.6.2", Archive: testregistry.Zip(t, testregistry.Text(executableName(release.OpenTofu), "zipped"))})
	c := open(t, Options{Core: release.OpenTofu, Env: s.Env()})
	listing, err := c.CoreReleases(t.Context())
	must(t, err)
	equal(t, listing.Releases, []Release{{Version: "1.6.2"}})
	equal(t, coreContent(t, c, "1.6.2"), "zipped")
}

func TestAnArchiveGetsTheNetrcLoginOfItsOwnHostOnly(t *testing.T) {
	t.Parallel()
	netrc := write(t, t.TempDir(), "netrc", "machine files.test login me password made-up\ndefault login any password other\n")
	c := open(t, Options{Env: []string{"NETRC=" + netrc}})
	for link, want := range map[string]string{
		"https://files.test/a.zip": "me:made-up", "https://files.test:8443/a.zip": "me:made-up", "http://files.test/a.zip": "", "https://elsewhere.test/a.zip": "",
	} {
		u, err := url.Parse(link)
		must(t, err)
		equal(t, c.withNetrc(u).User.String(), want)
	}
	equal(t, c.Tokens(), []string{"made-up"})
}

func TestOpenTofuKeepsItsOCICredentials(t *testing.T) {
	t.Parallel()
	const blocks = `oci_credentials "example.com/team" {
  username = "me"
  password = "made-up"
}
oci_default_credentials {
  discover_ambient_credentials = false
  docker_style_config_files = ["a.json"]
}
`
	env := []string{"TF_CLI_CONFIG_FILE=" + write(t, t.TempDir(), "tofurc", blocks)}
	c := open(t, Options{Core: release.OpenTofu, Env: env})
	equal(t, c.ModuleConfig(), blocks)
	equal(t, c.Tokens(), []string{"made-up"})
	equal(t, open(t, Options{Env: env}).ModuleConfig(), "")
}

func TestHashesAreThoseThatInitRecords(t *testing.T) {
	t.Parallel()
	s := testregistry.New(t)
	s.AddProvider("hashicorp/null", "3.2.4", testreleases.Provider(t, "null", "3.2.4"))
	dir := t.TempDir()
	write(t, dir, "main.tf", `resource "null_resource" "a" {}`)
	init := exec.CommandContext(t.Context(), testreleases.Core(t, release.Terraform, "1.8.5"), "init")
	init.Dir, init.Env = dir, append(s.Env(), "CHECKPOINT_DISABLE=1")
	if out, err := init.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	hashes, err := open(t, Options{Env: s.Env()}).ProviderHashes(t.Context(), "registry.terraform.io/hashicorp/null", "3.2.4")
	must(t, err)
	equal(t, hashes, regexp.MustCompile(`(h1|zh):[^"]+`).FindAllString(read(t, filepath.Join(dir, ".terraform.lock.hcl")), -1))
}
