package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	svchost "github.com/hashicorp/terraform-svchost"
)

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
func (c *Client) getJSON(ctx context.Context, e endpoint, into any, path ...string) (*url.URL, error) {
	var token string
	if e.tokenHost != "" {
		var err error
		if token, err = c.tokens.token(ctx, e.tokenHost); err != nil {
			return nil, err
		}
	}
	u := e.base.JoinPath(path...)
	body, final, err := c.web.document(ctx, u, token, maxIndex)
	_, answered := errors.AsType[*statusError](err)
	switch {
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
