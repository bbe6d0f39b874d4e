package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	svchost "github.com/hashicorp/terraform-svchost"
)

const (
	providersService = "providers.v1"
	modulesService   = "modules.v1"
	// aliasHost stands, in a source, for the host of the module's cloud or remote backend.
	aliasHost = "localterraform.com"
)

// backendServices are the names under which cores look for the API of a cloud or remote backend.
var backendServices = []string{"tfe.v2", "tfe.v2.1"}

// endpoint is the base URL of a JSON API, and the host whose token goes there, if any does.
type endpoint struct {
	base      *url.URL
	tokenHost svchost.Hostname
}

// ownEndpoint sends a server the token of that very server, and only where nobody can listen in.
func ownEndpoint(base *url.URL) endpoint {
	host, err := svchost.ForComparison(svchost.ForDisplay(base.Host))
	if err != nil || !isPrivate(base) {
		return endpoint{base: base}
	}
	return endpoint{base, host}
}

func isPrivate(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address, which is not loopback
	return u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || u.Hostname() == "localhost")
}

// getJSON decodes a document below the endpoint, and gives the URL on which its relative links rest.
// If there is no such document, the error is absent.
func (c *Client) getJSON(ctx context.Context, e endpoint, path string, into any, absent error) (*url.URL, error) {
	var token string
	if e.tokenHost != "" {
		var err error
		if token, err = c.tokens.token(ctx, e.tokenHost); err != nil {
			return nil, err
		}
	}
	u := e.base.JoinPath(path)
	body, final, err := c.web.document(ctx, u, token, maxIndex)
	_, answered := errors.AsType[*statusError](err)
	switch {
	case isNotFound(err):
		return nil, absent
	case isDenied(err) && e.tokenHost != "":
		return nil, fmt.Errorf("%w: %s", err, c.tokens.advice(e.tokenHost))
	case err != nil && !answered && ctx.Err() == nil:
		return nil, fmt.Errorf("%w; check the network and HTTPS_PROXY, or work offline with --mirror DIR", err)
	case err != nil:
		return nil, err
	case json.Unmarshal(body, into) != nil:
		return nil, fmt.Errorf("%s does not answer with the JSON that the protocol asks for", display(u))
	}
	return final, nil
}

// discover finds one of a host's APIs, or returns absent if the host does not have it. The disco package would do it
// with no context, log to the standard logger, and send the token wherever the answer points.
func (c *Client) discover(ctx context.Context, hostname, service string, absent error) (endpoint, error) {
	if c.isAlias(hostname) {
		if c.backendHost == "" {
			return endpoint{}, errors.New(aliasHost + " stands for the host of a cloud or remote backend, and the module has neither: write the host in the source")
		}
		hostname = c.backendHost
	}
	host, err := svchost.ForComparison(hostname)
	if err != nil {
		return endpoint{}, err
	}
	return c.endpoints.do(ctx, host.String()+" "+service, func() (endpoint, error) {
		root := &url.URL{Scheme: "https", Host: host.String(), Path: "/.well-known/"}
		if services, ok := c.config.services[host]; ok {
			base, err := resolveLink(root, services[service])
			if err != nil {
				return endpoint{}, fmt.Errorf("the host block for %s in the CLI configuration needs a URL for %q", hostname, service)
			}
			return endpoint{base, host}, nil // the user has said that this URL is that host
		}
		var services map[string]any
		final, err := c.getJSON(ctx, ownEndpoint(root), "terraform.json", &services, absent)
		link, ok := services[service].(string)
		if err != nil || !ok {
			return endpoint{}, cmp.Or(err, absent)
		}
		base, err := resolveLink(final, link)
		if err != nil {
			return endpoint{}, err
		}
		return ownEndpoint(base), nil
	})
}

// isAlias is false for localterraform.com too, if the CLI configuration has its own host block for it.
func (c *Client) isAlias(hostname string) bool {
	_, configured := c.config.services[aliasHost]
	return hostname == aliasHost && !configured
}

// BackendAPI finds the API of a cloud or remote backend's host.
func (c *Client) BackendAPI(ctx context.Context, hostname string) (_ *url.URL, err error) {
	absent := fmt.Errorf("%s is neither HCP Terraform nor Terraform Enterprise", hostname)
	for _, service := range backendServices {
		var api endpoint
		if api, err = c.discover(ctx, hostname, service, absent); err == nil {
			return api.base, nil
		}
	}
	return nil, err
}
