package registry

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
)

func TestTheAliasStandsForTheBackendsHost(t *testing.T) {
	t.Parallel()
	const module = aliasHost + "/acme/app/aws"
	s := site(t, "1.0.0")
	s.AddModule("acme/app/aws", "2.0.0")
	s.RequireToken(secret)
	env := withConfig(t, s, credentials(s.Host(), secret))

	c := open(t, Options{Env: env, BackendHost: s.Host()})
	equal(t, installed(t, c, aliasHost+"/"+widgetSource, "1.0.0"), "1.0.0")
	got, err := c.ModuleReleases(t.Context(), module)
	must(t, err)
	equal(t, got.Releases, []Release{{Version: "2.0.0"}})
	_, err = c.ModuleReleases(t.Context(), module+"x")
	wantError(t, err, nil, "has no module acme/app/awsx")
	if config := c.AliasConfig(t.Context()); !strings.HasPrefix(config, credentials(aliasHost, secret)) || !strings.Contains(config, s.Host()+"/v1/modules/") {
		t.Errorf("the configuration is %s", config)
	}

	c = open(t, Options{Env: env})
	_, err = c.ModuleReleases(t.Context(), module)
	wantError(t, err, nil, "write the host in the source")
	equal(t, c.AliasConfig(t.Context()), "")
}

func TestBackendAPI(t *testing.T) {
	t.Parallel()
	s := site(t)
	c := open(t, Options{Env: s.Env()})
	_, err := c.BackendAPI(t.Context(), s.Host())
	wantError(t, err, nil, "neither HCP Terraform nor Terraform Enterprise")

	s.Inject("/terraform.json", testregistry.Always, testregistry.Body(`{"tfe.v2.1": "/api/v2/"}`))
	api, err := c.BackendAPI(t.Context(), s.Host())
	must(t, err)
	equal(t, api.String(), "https://"+s.Host()+"/api/v2/")
}
