package registry

import (
	"context"
	"errors"

	svchost "github.com/hashicorp/terraform-svchost"
)

// aliasHost stands, in a source, for the host of the module's cloud or remote backend.
const aliasHost = "localterraform.com"

// realHost resolves the alias, unless the CLI configuration has its own host block for it.
func (c *Client) realHost(hostname string) (string, error) {
	if _, configured := c.config.services[aliasHost]; hostname != aliasHost || configured {
		return hostname, nil
	}
	if c.backendHost == "" {
		return "", errors.New(aliasHost + " stands for the host of a cloud or remote backend, and the module has neither: write the host in the source")
	}
	return c.backendHost, nil
}

// AliasConfig is what a core needs, beside [Client.ModuleConfig], to fetch modules from localterraform.com without
// the backend that gives that name its meaning. It holds a secret, and is empty without [Options.BackendHost].
func (c *Client) AliasConfig(ctx context.Context) string {
	if host, err := c.realHost(aliasHost); err != nil || host == aliasHost {
		return ""
	}
	// If this fails, the core says so for any module that needs it.
	api, err := c.modules.service(ctx, aliasHost, modulesService, errors.ErrUnsupported)
	if err != nil {
		return ""
	}
	config := newConfig()
	config.services[aliasHost] = map[string]string{modulesService: api.base.String()}
	if token, _ := c.tokens.token(ctx, api.tokenHost); token != "" {
		config.tokens[svchost.Hostname(aliasHost)] = token
	}
	return config.moduleConfig()
}
