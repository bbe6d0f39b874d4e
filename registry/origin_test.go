package registry

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

func TestRegistryListsAndInstalls(t *testing.T) {
	t.Parallel()
	s := site(t, "1.10.0", "1.2.0", "2.0.0-beta1")
	s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "0.9.0", Platform: "plan9_mips", Protocols: []string{"5.1", "4", "5.0"}})
	var progress []Download
	c := open(t, Options{Env: s.Env(), Progress: func(d Download) { progress = append(progress, d) }})

	equal(t, installed(t, c, widget, "1.2.0"), "1.2.0")
	if last := progress[len(progress)-1]; !last.Done || last.Bytes == 0 || last.Bytes != last.Total || last.Name != string(widget) || last.Version != "1.2.0" {
		t.Errorf("the last report is %+v", last)
	}
	want := Listing{Releases: []Release{
		{Version: "0.9.0", Protocols: []int{4, 5}, Unavailable: noBuild},
		{Version: "1.2.0", Protocols: []int{5}, Cached: true},
		{Version: "1.10.0", Protocols: []int{5}},
		{Version: "2.0.0-beta1", Protocols: []int{5}},
	}}
	for range 2 {
		got, err := c.ProviderReleases(t.Context(), widget)
		must(t, err)
		equal(t, got, want)
		got.Releases[0].Protocols[0] = 99
	}
	equal(t, len(s.Requests("/versions")), 1)

	_, err := c.InstallProvider(t.Context(), widget, "0.9.0")
	wantError(t, err, ErrUnavailable, "no such release for "+platform)
	_, err = c.ProviderReleases(t.Context(), widget+"s")
	wantError(t, err, ErrUnknownProvider, "check its source")
}

func TestCachedReleaseNeedsNoNetworkButAListDoes(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0", "1.1.0")
	first := open(t, Options{Env: s.Env()})
	installed(t, first, widget, "1.0.0")
	s.Inject("", testregistry.Always, testregistry.Status(http.StatusBadGateway))

	c := open(t, Options{Env: s.Env(), CacheDir: first.CacheDir()})
	equal(t, installed(t, c, widget, "1.0.0"), "1.0.0")
	_, err := c.ProviderReleases(t.Context(), widget)
	wantError(t, err, nil, "502 Bad Gateway")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = open(t, Options{Env: s.Env(), CacheDir: first.CacheDir()}).InstallProvider(cancelled, widget, "1.0.0")
	must(t, err)
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	p := release.Provider(s.Host() + "/" + widgetSource)
	c := open(t, Options{Env: s.Env()})
	equal(t, listed(t, c, p), []release.Version{"1.0.0"})
	equal(t, installed(t, c, p, "1.0.0"), "1.0.0")
	equal(t, len(s.Requests("/terraform.json")), 1)
	entries, err := ListCache(c.CacheDir())
	must(t, err)
	equal(t, entries[0].Name, string(p))

	_, err = open(t, Options{}).ProviderReleases(t.Context(), p)
	wantError(t, err, nil, "SSL_CERT_FILE")

	s.Inject("/terraform.json", 1, testregistry.Body(`{"modules.v1": "/m/"}`))
	_, err = open(t, Options{Env: s.Env()}).ProviderReleases(t.Context(), p)
	wantError(t, err, ErrUnknownProvider, "is not a provider registry")

	s.Inject("/terraform.json", 1, testregistry.Body(`<html>Log in to the hotel's network</html>`))
	_, err = open(t, Options{Env: s.Env()}).ProviderReleases(t.Context(), p)
	wantError(t, err, nil, "does not answer with the JSON")
}

func TestProxyComesFromOptions(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	env := []string{"HTTPS_PROXY=" + strings.Replace(proxy.URL, "//", "//user:"+secret+"@", 1)}
	_, err := open(t, Options{Env: env}).ProviderReleases(t.Context(), "registry.invalid/"+widgetSource)
	wantError(t, err, nil, "--mirror")
	equal(t, len(asked), 4)
	equal(t, <-asked, "CONNECT registry.invalid:443")
}

func TestMalformedEntriesAreSkipped(t *testing.T) {
	t.Parallel()
	s := site(t)
	s.Inject("/versions", 1, testregistry.Body(`{"warnings": ["moved\u001b[2J"], "versions": [
		{"version": "v1.0"}, {"version": "1.0.0"}, {"version": "../../x"}, {"version": 7}, {"version": "2.0.0", "platforms": "all"}]}`))
	got, err := open(t, Options{Env: s.Env()}).ProviderReleases(t.Context(), widget)
	must(t, err)
	equal(t, got, Listing{
		Releases: []Release{{Version: "1.0.0"}},
		Skipped:  []Skipped{{"../../x", "not a version"}, {"2.0.0", "malformed entry"}, {`{"version": 7}`, "malformed entry"}},
		Warnings: []string{"moved [2J"},
	})
}

func TestNamesCannotLeaveTheCache(t *testing.T) {
	t.Parallel()
	c := open(t, Options{Env: site(t).Env()})
	_, err := c.InstallProvider(t.Context(), widget, "../1.0.0")
	wantError(t, err, nil, "is not a version")
	for _, p := range []release.Provider{"../acme/widget", "registry.terraform.io/../widget", "widget", "terraform"} {
		_, err = c.InstallProvider(t.Context(), p, "1.0.0")
		wantError(t, err, nil, "full address")
	}
}

func TestSignatureRules(t *testing.T) {
	t.Parallel()
	const tofuWidget = "registry.opentofu.org/" + widgetSource
	for name, tc := range map[string]struct {
		signing  testregistry.Signing
		core     release.Core
		provider release.Provider
		env      string
		refusal  string
	}{
		"expired key":                {testregistry.ExpiredKey, release.Terraform, widget, "", ""},
		"wrong key":                  {testregistry.WrongKey, release.Terraform, widget, "", "unknown entity"},
		"no key":                     {testregistry.Unsigned, release.Terraform, tofuWidget, "", "lists no key"},
		"tofu, expired key":          {testregistry.ExpiredKey, release.OpenTofu, tofuWidget, "", ""},
		"tofu, expiry enforced":      {testregistry.ExpiredKey, release.OpenTofu, tofuWidget, "OPENTOFU_ENFORCE_GPG_EXPIRATION=true", "key expired"},
		"tofu, wrong key":            {testregistry.WrongKey, release.OpenTofu, tofuWidget, "", "unknown entity"},
		"tofu, no key":               {testregistry.Unsigned, release.OpenTofu, tofuWidget, "", ""},
		"tofu, no key, enforced":     {testregistry.Unsigned, release.OpenTofu, tofuWidget, "OPENTOFU_ENFORCE_GPG_VALIDATION=true", "lists no key"},
		"tofu, no key, another host": {testregistry.Unsigned, release.OpenTofu, widget, "", "lists no key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site(t)
			s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "1.0.0", Signing: tc.signing})
			c := open(t, Options{Core: tc.core, Env: append(s.Env(), tc.env)})
			if tc.refusal == "" {
				equal(t, installed(t, c, tc.provider, "1.0.0"), "1.0.0")
				return
			}
			_, err := c.InstallProvider(t.Context(), tc.provider, "1.0.0")
			wantError(t, err, ErrUnavailable, tc.refusal)
			equal(t, len(s.Requests(".zip")), 0)
		})
	}
}

func TestExpiredKeyExcusesNoForgery(t *testing.T) {
	t.Parallel()
	s := site(t)
	s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "1.0.0", Signing: testregistry.ExpiredKey})
	s.Inject("SHA256SUMS", 1, testregistry.Alter())
	_, err := open(t, Options{Env: s.Env()}).InstallProvider(t.Context(), widget, "1.0.0")
	wantError(t, err, ErrUnavailable, "signature of its checksums is not valid")
}

func TestGoroutinesShareOneDownload(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	c := open(t, Options{Env: s.Env()})
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			if _, err := c.InstallProvider(t.Context(), widget, "1.0.0"); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	equal(t, len(s.Requests(".zip")), 1)
}

func TestCancelledCallerDoesNotFailAnother(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	s.Inject(".zip", 1, testregistry.Stall())
	begun := make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	c := open(t, Options{Env: s.Env(), Progress: func(Download) { begin() }})

	ctx, cancel := context.WithCancel(t.Context())
	first, second := make(chan error), make(chan error)
	go func() { _, err := c.InstallProvider(ctx, widget, "1.0.0"); first <- err }()
	select {
	case <-begun:
	case err := <-first:
		t.Fatalf("the download never began: %v", err)
	}
	go func() { _, err := c.InstallProvider(t.Context(), widget, "1.0.0"); second <- err }()
	cancel()
	if err := <-first; !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
		t.Errorf("the cancelled caller got %v", err)
	}
	must(t, <-second)
}

func TestRepository(t *testing.T) {
	t.Parallel()
	equal(t, UsualRepository(widget), "https://github.com/acme/terraform-provider-widget")
	unconfigured := open(t, Options{Env: []string{"HOME=" + t.TempDir()}})
	equal(t, unconfigured.NamedRepository(t.Context(), "registry.opentofu.org/acme/widget"), UsualRepository(widget))
	s := site(t, "1.0.0")
	equal(t, open(t, Options{Env: s.Env(), Mirror: s.MirrorURL()}).NamedRepository(t.Context(), widget), "")
	equal(t, len(s.Requests("")), 0)

	c := open(t, Options{Env: s.Env()})
	equal(t, c.NamedRepository(t.Context(), widget), "https://git.example.com/acme/widget")
	s.Inject("/widget", 1, testregistry.Body(`{"source": "https://me:pw@git.example.com/x.git?key=1"}`))
	equal(t, c.NamedRepository(t.Context(), widget), "https://git.example.com/x")
	s.Inject("/widget", 1, testregistry.Body(`{"source": "javascript:alert(1)"}`))
	equal(t, c.NamedRepository(t.Context(), widget), "")
	s.Inject("/widget", 1, testregistry.Status(http.StatusNotFound))
	equal(t, c.NamedRepository(t.Context(), widget), "")
}
