package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/release"
)

// ProviderReleases lists the releases that the provider's sources have. The error wraps [ErrUnknownProvider] if there is none.
// A source that cannot be reached is an error even when the cache has releases: a list with gaps would blame the wrong one.
func (c *Client) ProviderReleases(ctx context.Context, p release.Provider) (Listing, error) {
	return c.listOnce(ctx, string(p), func() (Listing, error) {
		sources, warnings, err := c.sourcesOf(p)
		if err != nil {
			return Listing{}, err
		}
		all := Listing{Warnings: warnings}
		var misses []string
		for _, s := range sources {
			l, err := s.list(ctx, string(p))
			if errors.Is(err, ErrUnknownProvider) {
				misses = append(misses, err.Error())
			} else if err != nil {
				return Listing{}, fmt.Errorf("listing the releases of %s: %w", p.Short(c.core), err)
			}
			all.Releases = append(all.Releases, l.Releases...)
			all.Skipped = append(all.Skipped, l.Skipped...)
			all.Warnings = append(all.Warnings, l.Warnings...)
		}
		if len(all.Releases) == 0 {
			if len(misses) == 0 {
				misses = []string{"its source lists no valid version"}
			}
			return Listing{}, errorOf(ErrUnknownProvider, "found no release of %s: %s", p.Short(c.core), strings.Join(slices.Concat(misses, warnings), "; "))
		}
		return all, nil
	})
}

// InstallProvider gives the absolute folder of the unpacked release, downloading it if need be.
// The folder must not be changed, and stays until [Client.Close]. See [ErrUnavailable] for the kinds of failure.
func (c *Client) InstallProvider(ctx context.Context, p release.Provider, v release.Version) (dir string, err error) {
	return c.installOnce(ctx, string(p), p.Short(c.core), v, func(a artifact) (dir string, err error) {
		if dir := c.borrow(ctx, a); dir != "" {
			return dir, nil
		}
		sources, _, err := c.sourcesOf(p)
		for _, s := range sources {
			if dir, err = s.install(ctx, a); !errors.Is(err, errAbsent) {
				break
			}
		}
		return dir, err
	})
}

// method is a source of providers, and the providers that it is asked for.
type method struct {
	// kind, location and filter are those of a block in provider_installation. The location is a mirror's path or URL.
	kind, location string
	filter         filter

	source providerSource
	// name is the method as the CLI configuration would have it, without credentials.
	name    string
	implied bool // a folder that the core searches unasked; if it has a provider, the registry is not asked
}

func (c *Client) providerMethods(mirror string) ([]method, error) {
	if mirror != "" {
		s, err := c.openMirror(mirror)
		if err != nil {
			return nil, fmt.Errorf("--mirror: %w", err)
		}
		return []method{{source: s, name: "the mirror " + withoutUser(mirror)}}, nil
	}
	var methods []method
	if c.config.installation == nil {
		for _, dir := range c.env.impliedMirrors(c.core, c.moduleDir) {
			methods = append(methods, method{source: &folderMirror{c, dir}, name: "the folder " + dir, implied: true})
		}
		return append(methods, method{source: originRegistry{c}, name: "direct"}), nil
	}
	for _, m := range c.config.installation {
		m.name = strings.TrimSpace(m.kind + " " + withoutUser(m.location))
		if len(m.filter.include)+len(m.filter.exclude) > 0 {
			m.name += fmt.Sprintf(" (include %v, exclude %v)", m.filter.include, m.filter.exclude)
		}
		switch m.kind {
		case "direct":
			m.source = originRegistry{c}
		case "filesystem_mirror":
			dir := m.location
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(c.moduleDir, dir)
			}
			m.source = &folderMirror{c, dir}
		case "network_mirror":
			var err error
			if m.source, err = c.openNetworkMirror(m.location); err != nil {
				return nil, fmt.Errorf("network_mirror in the CLI configuration: %w", err)
			}
		}
		methods = append(methods, m) // oci_mirror has no source, which matters only to providers that it covers
	}
	return methods, nil
}

// Sources names the places that providers and the core come from, in the order in which they are asked.
func (c *Client) Sources() (providers []string, core string) {
	for _, m := range c.methods {
		providers = append(providers, m.name)
	}
	if dir, ok := c.cores.(coreFolder); ok {
		return providers, "the folder " + string(dir)
	}
	return providers, cmp.Or(c.cores.(releaseSite).origin(), "its makers' site")
}

func (c *Client) openMirror(location string) (providerSource, error) {
	if strings.Contains(location, "://") {
		return c.openNetworkMirror(location)
	}
	dir, err := filepath.Abs(location)
	if err != nil || !isDir(dir) {
		return nil, fmt.Errorf("%s is not a folder: name a filesystem mirror, or a network mirror's https:// URL", location)
	}
	return &folderMirror{c, dir}, nil
}

// sourcesOf gives at least one source, in the order in which they are asked, and what the user should know about the choice.
func (c *Client) sourcesOf(p release.Provider) (sources []providerSource, warnings []string, err error) {
	if !canonicalName(string(p)) || p.Host() == "" {
		return nil, nil, fmt.Errorf("%q is not a provider's full address, such as %s/hashicorp/aws", p, c.core.Host())
	}
	warnings = slices.Clone(c.config.warnings)
	local := false
	for _, m := range c.methods {
		switch folder, _ := m.source.(*folderMirror); {
		case !m.filter.allows(p, c.core):
		case m.source == nil:
			return nil, nil, fmt.Errorf("the CLI configuration takes %s from an oci_mirror, which tfbisect cannot read: pass --mirror DIR or --mirror URL", p.Short(c.core))
		case m.implied:
			if packages, _, _ := folder.scan(p); len(packages) > 0 {
				local = true
				sources = append(sources, folder)
				warnings = append(warnings, fmt.Sprintf("%s has %s, so the registry is not asked: to search all releases, move it away", folder.dir, p.Short(c.core)))
			}
		case !local:
			sources = append(sources, m.source)
		}
	}
	if len(sources) == 0 {
		return nil, nil, errorOf(ErrUnknownProvider, "no provider_installation method in the CLI configuration covers %s: add one, or pass --mirror", p)
	}
	return sources, warnings, nil
}

// filter is a method's include and exclude lists.
type filter struct{ include, exclude []pattern }

func (f filter) allows(p release.Provider, core release.Core) bool {
	matches := func(pt pattern) bool { return pt.matches(p, core) }
	return (len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}

// pattern is an address in which parts may be "*". An empty host is the core's default registry.
type pattern struct{ host, namespace, name string }

func parsePattern(s string) (pattern, error) {
	bad := fmt.Errorf(`%q is not a provider pattern, such as "hashicorp/*" or "example.com/*/*"`, s)
	var pt pattern
	parts := strings.Split(strings.ToLower(s), "/")
	if len(parts) == 3 {
		if pt.host, parts = parts[0], parts[1:]; pt.host != "*" {
			host, err := svchost.ForComparison(pt.host)
			if err != nil {
				return pattern{}, bad
			}
			pt.host = host.ForDisplay()
		}
	}
	if len(parts) != 2 || slices.ContainsFunc(parts, func(part string) bool { return part == "" || part != "*" && strings.Contains(part, "*") }) {
		return pattern{}, bad
	}
	pt.namespace, pt.name = parts[0], parts[1]
	return pt, nil
}

func (pt pattern) matches(p release.Provider, core release.Core) bool {
	if pt.host == "" {
		pt.host = core.Host()
	}
	fits := func(want, got string) bool { return want == "*" || want == got }
	return fits(pt.host, p.Host()) && fits(pt.namespace, p.Namespace()) && fits(pt.name, p.Type())
}

// withoutUser takes the credentials out of a location that is a URL.
func withoutUser(location string) string {
	if u, err := url.Parse(location); err == nil && u.Host != "" {
		return display(u)
	}
	return location
}
