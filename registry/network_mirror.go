package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"

	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/release"
)

// networkMirror speaks the provider network mirror protocol.
type networkMirror struct {
	c *Client
	endpoint
}

func (c *Client) openNetworkMirror(location string) (providerSource, error) {
	base, err := url.Parse(location)
	if err != nil || base.Host == "" || !isPrivate(base) {
		return nil, errors.New("a network mirror needs an https:// URL, since its packages carry no signatures")
	}
	c.tokens.rememberPassword(base)
	return &networkMirror{c, ownEndpoint(base)}, nil
}

func (m *networkMirror) origin() string { return display(m.base.JoinPath("/")) }

func (m *networkMirror) get(ctx context.Context, p release.Provider, file string, into any, absent error) (*url.URL, error) {
	host, err := svchost.ForComparison(p.Host())
	if err != nil {
		return nil, err
	}
	return m.c.getJSON(ctx, m.endpoint, path.Join(host.String(), p.Namespace(), p.Type(), file), into, absent)
}

func (m *networkMirror) list(ctx context.Context, name string) (Listing, error) {
	var index struct {
		Versions map[string]json.RawMessage `json:"versions"`
	}
	unknown := errorOf(ErrUnknownProvider, "the mirror %s does not have %s", m.origin(), name)
	if _, err := m.get(ctx, release.Provider(name), "index.json", &index, unknown); err != nil {
		return Listing{}, err
	}
	var listing Listing
	for version := range index.Versions {
		listing.add(version, Release{})
	}
	m.c.cache.markCached(&listing, name, m.origin())
	return listing, nil
}

type mirroredBuild struct {
	URL    string   `json:"url"`
	Hashes []string `json:"hashes"`
}

// builds lists a release's archives by platform, and gives the URL that their links start from.
func (m *networkMirror) builds(ctx context.Context, a artifact) (map[string]mirroredBuild, *url.URL, error) {
	var meta struct {
		Archives map[string]mirroredBuild `json:"archives"`
	}
	base, err := m.get(ctx, a.provider(), string(a.version)+".json", &meta, errorOf(errAbsent, "no such release in the mirror %s", m.origin()))
	return meta.Archives, base, err
}

func (m *networkMirror) install(ctx context.Context, a artifact) (string, error) {
	return m.c.installRemote(ctx, newSlot(a, m.origin()), func() (remoteArchive, error) {
		builds, base, err := m.builds(ctx, a)
		build, ok := builds[platform]
		if err != nil || !ok {
			return remoteArchive{}, cmp.Or(err, errorOf(errAbsent, "%s in the mirror %s", noBuild, m.origin()))
		}
		link, err := resolveLink(base, build.URL)
		return remoteArchive{url: link, verify: hasOneOf(build.Hashes, m.c.cache.maxSize)}, lasting(err)
	})
}

func (m *networkMirror) hashes(ctx context.Context, a artifact) (all []string, _ error) {
	builds, _, err := m.builds(ctx, a)
	for _, build := range builds {
		all = append(all, build.Hashes...)
	}
	return all, err
}
