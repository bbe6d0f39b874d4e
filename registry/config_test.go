package registry

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tfbisect/tfbisect/release"
)

const fullConfig = `# a comment
plugin_cache_dir = "$HOME/plugins"
credentials "app.example.com" { token = "abc" }
credentials_helper "vault" {
  args = ["--store", "x y"]
}
host "registry.terraform.io" {
  services = {
    "modules.v1" = "https://m.example.com/"
  }
}
provider_installation {
  dev_overrides { "acme/widget" = "/src" }
  filesystem_mirror {
    path    = "/m"
    include = ["acme/*"]
  }
  direct {}
}
`

const fullConfigJSON = `{
  "credentials": {"app.example.com": {"token": "abc"}},
  "credentials_helper": {"vault": {"args": ["--store", "x y"]}},
  "host": {"registry.terraform.io": {"services": {"modules.v1": "https://m.example.com/"}}},
  "provider_installation": [{"filesystem_mirror": [{"path": "/m", "include": ["acme/*"]}], "direct": [{}]}]
}`

func TestConfigInEveryForm(t *testing.T) {
	t.Parallel()
	const want = `credentials "app.example.com" {
  token = "abc"
}
credentials_helper "vault" {
  args = ["--store", "x y"]
}
host "registry.terraform.io" {
  services = {
    "modules.v1" = "https://m.example.com/"
  }
}
`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullConfig)
	must(t, err)
	for name, text := range map[string]string{
		"plain":        fullConfig,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(fullConfig, "\n", "\r\n"),
		"UTF-16":       utf16,
		"JSON":         fullConfigJSON,
		"JSON and BOM": "\ufeff" + fullConfigJSON,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := open(t, Options{Env: []string{"TF_CLI_CONFIG_FILE=" + write(t, t.TempDir(), "rc", text)}})
			equal(t, c.ModuleConfig(), want)
			if m := c.config.installation; len(m) != 2 || m[0].location != "/m" || len(m[0].filter.include) != 1 || m[1].kind != "direct" {
				t.Errorf("the methods are %+v", m)
			}
		})
	}
}

func TestBrokenConfig(t *testing.T) {
	t.Parallel()
	for text, words := range map[string]string{
		"\ncredentials \"a.io\" { token \"" + secret + "\" }":                    "line 2 is not valid HCL",
		`{"credentials": "` + secret:                                             "not valid HCL or JSON",
		`credentials { token = "` + secret + `" }`:                               "needs a host name",
		`provider_installation { filesystem_mirror {} }`:                         "needs a path",
		`provider_installation { mirror {} }`:                                    `"mirror" is not`,
		`provider_installation { direct { include = "a/b" } }`:                   "include needs a list",
		`provider_installation { direct { exclude = ["aws"] } }`:                 `"aws" is not a provider pattern`,
		`provider_installation { network_mirror { url = "http://m.invalid/" } }`: "needs an https:// URL",
		"a = " + strings.Repeat("[", 1e6):                                        "more than 5000 blocks",
		strings.Repeat("#", maxSmallFile+1):                                      "limit of 1 MiB",
	} {
		_, err := Open(Options{CacheDir: t.TempDir(), Env: []string{"TF_CLI_CONFIG_FILE=" + write(t, t.TempDir(), "rc", text)}})
		wantError(t, err, nil, words)
	}
}

func TestWhichConfigFilesAreRead(t *testing.T) {
	t.Parallel()
	if onWindows {
		t.Skip("Windows has other places")
	}
	const login, xdgRC, xdgLogin = ".terraform.d/credentials.tfrc.json", "xdg/opentofu/tofurc", "xdg/opentofu/credentials.tfrc.json"
	for name, tc := range map[string]struct {
		core        release.Core
		named       string
		files, want []string
	}{
		"terraform":          {release.Terraform, "", []string{".terraformrc", ".tofurc", login, ".terraform.d/x.txt", xdgRC}, []string{login, ".terraformrc"}},
		"tofu's own":         {release.OpenTofu, "", []string{".terraformrc", ".tofurc", login, xdgLogin}, []string{login, ".tofurc"}},
		"tofu falls back":    {release.OpenTofu, "", []string{".terraformrc", xdgRC}, []string{".terraformrc"}},
		"tofu with XDG":      {release.OpenTofu, "", []string{xdgRC, xdgLogin}, []string{xdgLogin, xdgRC}},
		"a named file alone": {release.Terraform, "own", []string{"own", ".terraformrc", login}, []string{"own"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			for i, file := range tc.files {
				write(t, home, file, credentials(strings.Repeat("a", i+1)+".io", file))
			}
			env := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, "xdg")}
			if tc.named != "" {
				env = append(env, "TF_CLI_CONFIG_FILE="+filepath.Join(home, tc.named))
			}
			equal(t, open(t, Options{Core: tc.core, Env: env}).Tokens(), tc.want)
		})
	}
}

func TestMissingConfigIsAWarning(t *testing.T) {
	t.Parallel()
	mirror := t.TempDir()
	unpacked(t, mirror, "1.0.0", "")
	missing := filepath.Join(mirror, "none")
	l, err := open(t, Options{Mirror: mirror, Env: []string{"TF_CLI_CONFIG_FILE=" + missing}}).ProviderReleases(t.Context(), widget)
	must(t, err)
	equal(t, l.Warnings, []string{"the CLI configuration " + filepath.Base(missing) + " that the environment names does not exist, so the defaults apply"})
}

func TestCacheDirComesFromOptions(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("other systems have other places")
	}
	for env, want := range map[string]string{
		"HOME=/h":                    "/h/.cache/tfbisect",
		"HOME=/h XDG_CACHE_HOME=/x":  "/x/tfbisect",
		"HOME=/h XDG_CACHE_HOME=rel": "/h/.cache/tfbisect",
		"HOME=/h TFBISECT_CACHE_DIR=/a TFBISECT_CACHE_DIR=/b": "/b",
	} {
		c, err := Open(Options{Env: strings.Fields(env)})
		must(t, err)
		equal(t, c.CacheDir(), want)
	}
	_, err := Open(Options{Env: []string{}})
	wantError(t, err, nil, "--cache-dir")
}
