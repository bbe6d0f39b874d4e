package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

func packed(t *testing.T, mirror, version, target, content string) {
	t.Helper()
	zip := testregistry.Zip(t, testregistry.Text("terraform-provider-widget_v"+version, content))
	write(t, mirror, fmt.Sprintf("%s/terraform-provider-widget_%s_%s.zip", widget, version, target), read(t, zip))
}

func TestFolderMirror(t *testing.T) {
	t.Parallel()
	mirror := filepath.Join(t.TempDir(), "miroir é [1]")
	inPlace := unpacked(t, mirror, "1.0.0", "unpacked")
	packed(t, mirror, "1.0.0", platform, "packed too")
	packed(t, mirror, "1.1.0", "aix_ppc64", "")
	packed(t, mirror, "1.1.0", platform, "packed")
	packed(t, mirror, "1.2.0", "aix_ppc64", "")
	dir := filepath.Join(mirror, string(widget))
	must(t, os.Symlink(filepath.Dir(unpacked(t, t.TempDir(), "1.3.0", "linked version")), filepath.Join(dir, "1.3.0")))
	must(t, os.Mkdir(filepath.Join(dir, "v1.4.0"), 0o755))
	must(t, os.Symlink(unpacked(t, t.TempDir(), "1.4.0", "linked platform"), filepath.Join(dir, "v1.4.0", platform)))
	write(t, dir, "1.5.0/"+platform+"/README", "")
	write(t, dir, "terraform-provider-widget_1.6.0_"+platform+".zip", "not a zip")
	write(t, dir, "latest/README", "")
	write(t, dir, "index.json", "{}")

	c := open(t, Options{Mirror: mirror})
	got, err := c.ProviderReleases(t.Context(), widget)
	must(t, err)
	equal(t, got, Listing{
		Releases: []Release{
			{Version: "1.0.0", Cached: true}, {Version: "1.1.0", Cached: true}, {Version: "1.2.0", Unavailable: noBuild},
			{Version: "1.3.0", Cached: true}, {Version: "1.4.0", Cached: true},
			{Version: "1.5.0", Unavailable: "no executable terraform-provider-widget"}, {Version: "1.6.0", Cached: true},
		},
		Skipped: []Skipped{{"latest", "not a version"}},
	})

	path, err := c.InstallProvider(t.Context(), widget, "1.0.0")
	must(t, err)
	equal(t, path, inPlace)
	equal(t, installed(t, c, widget, "1.3.0"), "linked version")
	equal(t, installed(t, c, widget, "1.4.0"), "linked platform")
	equal(t, payload(t, c.CacheDir()), nil)
	equal(t, installed(t, c, widget, "1.1.0"), "packed")
	for v, words := range map[release.Version]string{"1.2.0": noBuild, "1.5.0": "no executable", "1.6.0": "damaged", "9.0.0": "no such release"} {
		_, err := c.InstallProvider(t.Context(), widget, v)
		wantError(t, err, ErrUnavailable, words)
	}
	_, err = c.ProviderReleases(t.Context(), "registry.opentofu.org/"+widgetSource)
	wantError(t, err, ErrUnknownProvider, "pass --core terraform")
}

func TestFolderMirrorIgnoresCase(t *testing.T) {
	t.Parallel()
	mirror := t.TempDir()
	write(t, mirror, "registry.terraform.io/Acme/Widget/1.0.0/"+platform+"/terraform-provider-widget_v1.0.0", "found")
	equal(t, installed(t, open(t, Options{Mirror: mirror}), widget, "1.0.0"), "found")
}

func TestOpenRefusesBadSources(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "none")
	for words, opts := range map[string]Options{
		"--mirror: " + missing + " is not a folder":   {Mirror: missing},
		"--mirror: a network mirror needs an https":   {Mirror: "http://me:" + secret + "@mirror.invalid/"},
		"--core-dir: " + missing + " is not a folder": {CoreDir: missing},
		"unknown core": {Core: "pulumi"},
		"TFBISECT_TERRAFORM_RELEASES_URL is not a URL": {Env: []string{"TFBISECT_TERRAFORM_RELEASES_URL=releases"}},
	} {
		opts.CacheDir, opts.Env = t.TempDir(), append([]string{}, opts.Env...)
		_, err := Open(opts)
		wantError(t, err, nil, words)
	}
}

func TestNetworkMirror(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0", "1.1.0", "1.2.0", "1.3.0")
	s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "2.0.0", Platform: "aix_ppc64"})
	c := open(t, Options{Env: s.Env(), Mirror: strings.TrimSuffix(s.MirrorURL(), "/")})
	equal(t, listed(t, c, widget), []release.Version{"1.0.0", "1.1.0", "1.2.0", "1.3.0", "2.0.0"})
	equal(t, installed(t, c, widget, "1.0.0"), "1.0.0")
	_, err := c.InstallProvider(t.Context(), widget, "2.0.0")
	wantError(t, err, ErrUnavailable, noBuild)
	_, err = c.InstallProvider(t.Context(), widget, "3.0.0")
	wantError(t, err, ErrUnavailable, "no such release")

	listHashes := func(v, hashes string) {
		const body = `{"archives": {%q: {"url": "/files/acme/widget/terraform-provider-widget_%s_%[1]s.zip", "hashes": [%[3]s]}}}`
		s.Inject(v+".json", 1, testregistry.Body(fmt.Sprintf(body, platform, v, hashes)))
	}
	listHashes("1.1.0", "")
	equal(t, installed(t, c, widget, "1.1.0"), "1.1.0")
	sums, err := originRegistry{c}.linkedFile(t.Context(), c.cores.(releaseSite).base, "/files/acme/widget/terraform-provider-widget_1.2.0_SHA256SUMS")
	must(t, err)
	listHashes("1.2.0", fmt.Sprintf(`"h9:new", "zh:%s"`, sums[:64]))
	equal(t, installed(t, c, widget, "1.2.0"), "1.2.0")
	listHashes("1.3.0", fmt.Sprintf(`"h1:AAAA", "zh:%s"`, sums[:64]))
	_, err = c.InstallProvider(t.Context(), widget, "1.3.0")
	wantError(t, err, ErrUnavailable, "matches no checksum")
	equal(t, len(s.Requests("/versions")), 0)
}

func TestOneOriginsCopyNeverPassesForAnothers(t *testing.T) {
	t.Parallel()
	s, mirror, cacheDir := site(t, "1.0.0"), t.TempDir(), t.TempDir()
	for _, build := range []string{"patched", "patched again"} {
		packed(t, mirror, "1.0.0", platform, build)
		equal(t, installed(t, open(t, Options{Mirror: mirror, CacheDir: cacheDir}), widget, "1.0.0"), build)
	}
	c := open(t, Options{Env: s.Env(), CacheDir: cacheDir})
	equal(t, installed(t, c, widget, "1.0.0"), "1.0.0")
	installed(t, c, "registry.opentofu.org/"+widgetSource, "1.0.0")
	equal(t, len(s.Requests(".zip")), 2)
}

func TestProviderInstallation(t *testing.T) {
	t.Parallel()
	const folder = `filesystem_mirror {` + "\n" + `path = "vendor"` + "\n"
	for name, tc := range map[string]struct {
		methods string
		want    map[release.Version]string // the content of each release
		kind    error
		words   string
	}{
		"merged, the first wins": {methods: folder + "}\ndirect {}", want: map[release.Version]string{"1.0.0": "local", "1.1.0": "local", "2.0.0": "2.0.0"}},
		"falls through":          {methods: "direct {}\n" + folder + "}", want: map[release.Version]string{"1.0.0": "local", "1.1.0": "1.1.0", "2.0.0": "2.0.0"}},
		"exclude beats include":  {methods: folder + "include = [\"ACME/*\"]\nexclude = [\"*/*/widget\"]\n}\ndirect {}", want: map[release.Version]string{"1.1.0": "1.1.0", "2.0.0": "2.0.0"}},
		"direct excluded":        {methods: folder + "}\ndirect { exclude = [\"*/*\"] }", want: map[release.Version]string{"1.0.0": "local", "1.1.0": "local"}},
		"network mirror":         {methods: `network_mirror { url = "MIRROR" }` + "\n" + `oci_mirror { include = ["other/*"] }`, want: map[release.Version]string{"1.1.0": "1.1.0", "2.0.0": "2.0.0"}},
		"not covered":            {methods: `direct { include = ["example.com/*/*"] }`, kind: ErrUnknownProvider, words: "no provider_installation method"},
		"missing folder":         {methods: `filesystem_mirror { path = "none" }` + "\ndirect {}", words: "correct filesystem_mirror"},
		"oci":                    {methods: "oci_mirror {}", words: "pass --mirror"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, module := site(t, "1.1.0", "2.0.0"), t.TempDir()
			unpacked(t, filepath.Join(module, "vendor"), "1.0.0", "local")
			unpacked(t, filepath.Join(module, "vendor"), "1.1.0", "local")
			config := s.Config() + "provider_installation {\n" + strings.Replace(tc.methods, "MIRROR", s.MirrorURL(), 1) + "\n}\n"
			c := open(t, Options{ModuleDir: module, Env: withConfig(t, s, config)})
			if tc.want == nil {
				_, err := c.ProviderReleases(t.Context(), widget)
				wantError(t, err, tc.kind, tc.words)
				return
			}
			got := map[release.Version]string{}
			for _, v := range listed(t, c, widget) {
				got[v] = installed(t, c, widget, v)
			}
			equal(t, got, tc.want)
		})
	}
}

func TestImpliedMirrors(t *testing.T) {
	t.Parallel()
	s, module, home := site(t, "2.0.0"), t.TempDir(), t.TempDir()
	s.PublishProvider(testregistry.Provider{Source: "acme/gadget", Version: "3.0.0"})
	unpacked(t, filepath.Join(module, "terraform.d/plugins"), "1.0.0", "")
	unpacked(t, filepath.Join(home, ".terraform.d/plugins"), "1.1.0", "")
	c := open(t, Options{ModuleDir: module, Env: append(s.Env(), "HOME="+home)})
	equal(t, listed(t, c, widget), []release.Version{"1.0.0", "1.1.0"})
	equal(t, listed(t, c, "registry.terraform.io/acme/gadget"), []release.Version{"3.0.0"})
	l, err := c.ProviderReleases(t.Context(), widget)
	must(t, err)
	if len(l.Warnings) != 2 || !strings.Contains(l.Warnings[0], "the registry is not asked") {
		t.Errorf("the warnings are %q", l.Warnings)
	}
}
