package registry

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/release"
)

// repositoryTimeout is short, since a link is not worth holding up the answer for.
const repositoryTimeout = 3 * time.Second

// Repository is the https URL of the provider's source code. The protocol does not carry it, so it comes from an
// endpoint that some registries have beside the protocol, or else is a guess by the naming convention.
func (c *Client) Repository(ctx context.Context, p release.Provider) string {
	return cmp.Or(c.NamedRepository(ctx, p), UsualRepository(p))
}

// NamedRepository is the URL that the provider's own registry names. It is empty if the provider comes from a mirror.
func (c *Client) NamedRepository(ctx context.Context, p release.Provider) string {
	sources, _, _ := c.sourcesOf(p)
	for _, s := range sources {
		if origin, ok := s.(*originRegistry); ok {
			return origin.repository(ctx, p)
		}
	}
	return ""
}

// UsualRepository is where the naming convention puts a provider's source code.
func UsualRepository(p release.Provider) string {
	return "https://github.com/" + p.Namespace() + "/" + providerPrefix + p.Type()
}

func (r *originRegistry) repository(ctx context.Context, p release.Provider) string {
	ctx, cancel := context.WithTimeout(ctx, repositoryTimeout)
	defer cancel()
	var reply struct {
		Source string `json:"source"`
		Link   string `json:"link"`
	}
	var err error
	if _, moved := r.c.config.services[svchost.Hostname(p.Host())]; p.Host() == release.OpenTofu.Host() && !moved {
		docs := endpoint{base: &url.URL{Scheme: "https", Host: "api.opentofu.org", Path: "/registry/docs/providers/"}}
		_, err = r.c.getJSON(ctx, docs, &reply, p.Namespace(), p.Type(), "index.json")
	} else {
		var api endpoint
		if api, err = r.discover(ctx, p); err == nil {
			_, err = r.c.getJSON(ctx, api, &reply, p.Namespace(), p.Type())
		}
	}
	if err != nil {
		return ""
	}
	u, err := url.Parse(cmp.Or(reply.Source, reply.Link))
	if err != nil || u.Scheme != "https" || u.Host == "" {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(display(u), "/"), ".git")
}
