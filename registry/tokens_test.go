package registry

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

func credentials(host, token string) string {
	return fmt.Sprintf("credentials %q {\n  token = %q\n}\n", host, token)
}

// authorized lists the last parts of the paths that were requested with a token.
func authorized(s *testregistry.Server) []string {
	var names []string
	for _, r := range s.Requests("") {
		if r.Header.Get("Authorization") != "" {
			names = append(names, r.Path[strings.LastIndex(r.Path, "/")+1:])
		}
	}
	return names
}

func TestTokenOrder(t *testing.T) {
	t.Parallel()
	needsShell(t)
	const (
		host   = "registry.terraform.io"
		helper = "credentials_helper \"vault\" {\n  args = [\"--store\"]\n}\n"
		script = "#!/bin/sh\n[ \"$*\" = \"--store get " + host + "\" ] && echo \"{\\\"token\\\": \\\"$VAULTED\\\"}\"\n"
	)
	for name, tc := range map[string]struct {
		rc, json, env string
		want          []string
	}{
		"environment first": {credentials(host, "other") + helper, "", "TF_TOKEN_registry_terraform_io=" + secret, []string{"other", secret}},
		"block":             {credentials("Registry.Terraform.IO", secret) + helper, "", "TF_TOKEN_else__where_io=other", []string{"other", secret}},
		"login's file":      {helper, `{"credentials": {"` + host + `": {"token": "` + secret + `"}}}`, "", []string{secret}},
		"helper last":       {helper, "", "VAULTED=" + secret, []string{secret}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, home := site(t, "1.0.0"), t.TempDir()
			s.RequireToken(secret)
			write(t, home, ".terraformrc", s.Config()+tc.rc)
			write(t, home, ".terraform.d/credentials.tfrc.json", tc.json)
			writeScript(t, home, ".terraform.d/plugins/terraform-credentials-vault_v1.0.0", script)
			c := open(t, Options{Env: []string{"HOME=" + home, tc.env}})
			equal(t, listed(t, c, widget), []release.Version{"1.0.0"})
			equal(t, c.Tokens(), tc.want)
		})
	}
}

func TestFailingHelperIsNotQuoted(t *testing.T) {
	t.Parallel()
	needsShell(t)
	s, home := site(t, "1.0.0"), t.TempDir()
	write(t, home, ".terraformrc", s.Config()+`credentials_helper "vault" {}`)
	writeScript(t, home, ".terraform.d/plugins/terraform-credentials-vault", "#!/bin/sh\necho "+secret+"; echo "+secret+" >&2; exit 1\n")
	_, err := open(t, Options{Env: []string{"HOME=" + home}}).ProviderReleases(t.Context(), widget)
	wantError(t, err, nil, "get registry.terraform.io")
}

func TestRefusedTokenSaysWhatToType(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	s.RequireToken("another")
	env := withConfig(t, s, strings.ReplaceAll(s.Config(), "registry.opentofu.org", "my-registry.invalid"), "TF_TOKEN_my__registry_invalid="+secret)
	_, err := open(t, Options{Env: env}).InstallProvider(t.Context(), "my-registry.invalid/"+widgetSource, "1.0.0")
	wantError(t, err, nil, `401 Unauthorized: run "terraform login my-registry.invalid" or set TF_TOKEN_my__registry_invalid`)
	equal(t, s.Requests("")[0].Header.Get("Authorization"), "Bearer "+secret)
}

func TestTokenGoesOnlyWithTheProtocolsJSON(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	s.RequireToken(secret)
	env := withConfig(t, s, credentials(s.Host(), secret))
	p := release.Provider(s.Host() + "/" + widgetSource)
	for _, mirror := range []string{"", s.MirrorURL()} {
		c := open(t, Options{Env: env, Mirror: mirror})
		listed(t, c, p)
		installed(t, c, p, "1.0.0")
	}
	_, arch, _ := strings.Cut(platform, "_")
	equal(t, authorized(s), []string{"terraform.json", "versions", arch, "index.json", "1.0.0.json"})
}

func TestMirrorGetsNoTokenOfTheRegistry(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	c := open(t, Options{Env: append(s.Env(), "TF_TOKEN_registry_terraform_io="+secret), Mirror: s.MirrorURL()})
	installed(t, c, widget, "1.0.0")
	equal(t, authorized(s), nil)
}

// The two servers differ only in their ports, across which net/http would hand the token on.
func TestTokenStaysWithItsHost(t *testing.T) {
	t.Parallel()
	for name, divert := range map[string]func(own, other *testregistry.Server){
		"redirect": func(own, other *testregistry.Server) {
			own.Inject("/versions", 1, testregistry.Status(http.StatusFound, "Location", "https://"+other.Host()+"/v1/providers/acme/widget/versions"))
		},
		"discovery": func(own, other *testregistry.Server) {
			own.Inject("/terraform.json", 1, testregistry.Body(`{"providers.v1": "https://`+other.Host()+`/v1/providers/"}`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own, other := site(t), site(t, "2.0.0")
			divert(own, other)
			c := open(t, Options{Env: withConfig(t, own, credentials(own.Host(), secret))})
			equal(t, listed(t, c, release.Provider(own.Host()+"/"+widgetSource)), []release.Version{"2.0.0"})
			equal(t, authorized(own)[0], "terraform.json")
			equal(t, authorized(other), nil)
			equal(t, other.Requests("")[0].Header.Get("Referer"), "")
		})
	}
}

func TestTokenFollowsARedirectWithinItsHost(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	s.RequireToken(secret)
	s.Inject("/gadget/versions", 1, testregistry.Status(http.StatusMovedPermanently, "Location", "../widget/versions"))
	c := open(t, Options{Env: append(s.Env(), "TF_TOKEN_registry_terraform_io="+secret)})
	equal(t, listed(t, c, "registry.terraform.io/acme/gadget"), []release.Version{"1.0.0"})
}

func TestPasswordInAMirrorsURLIsNotShown(t *testing.T) {
	t.Parallel()
	s := site(t)
	c := open(t, Options{Env: s.Env(), Mirror: strings.Replace(s.MirrorURL(), "//", "//me:"+secret+"@", 1)})
	_, err := c.ProviderReleases(t.Context(), widget)
	wantError(t, err, ErrUnknownProvider, s.MirrorURL())
	equal(t, c.Tokens(), []string{secret})
	equal(t, authorized(s), []string{"index.json"})
}
