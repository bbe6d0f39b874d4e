package registry

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	svchost "github.com/hashicorp/terraform-svchost"
)

// backendServices are the names under which cores look for the API of a cloud or remote backend.
var backendServices = []string{"tfe.v2", "tfe.v2.1"}

// BackendAPI finds the API of a cloud or remote backend's host.
func (c *Client) BackendAPI(ctx context.Context, hostname string) (_ *url.URL, err error) {
	absent := fmt.Errorf("%s is neither HCP Terraform nor Terraform Enterprise", hostname)
	for _, service := range backendServices {
		var api endpoint
		api, err = (&originRegistry{c: c}).service(ctx, hostname, service, absent)
		if err == nil {
			return api.base, nil
		}
	}
	return nil, err
}

// BackendConfig is [Client.ModuleConfig], but sends the core to another URL for the API of a backend's host.
func (c *Client) BackendConfig(hostname, api string) (string, error) {
	host, err := svchost.ForComparison(hostname)
	if err != nil {
		return "", err
	}
	config := *c.config
	config.services = maps.Clone(config.services)
	config.services[host] = map[string]string{}
	for _, service := range backendServices {
		config.services[host][service] = api
	}
	return config.moduleConfig(), nil
}

// NewTransport makes an HTTP transport that follows the proxies and trusts the certificates that env names.
func NewTransport(env []string) *http.Transport { return newTransport(env) }
