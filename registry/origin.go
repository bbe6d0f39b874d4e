package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/release"
)

// originRegistry speaks the provider registry protocol to the host in each provider's address.
type originRegistry struct{ c *Client }

// get is [Client.getJSON] for a document about one provider.
func (r originRegistry) get(ctx context.Context, p release.Provider, document string, into any, absent error) (*url.URL, error) {
	noRegistry := errorOf(ErrUnknownProvider, "%s is not a provider registry: check the provider's source, or pass --mirror", p.Host())
	api, err := r.c.discover(ctx, p.Host(), providersService, noRegistry)
	if err != nil {
		return nil, err
	}
	return r.c.getJSON(ctx, api, path.Join(p.Namespace(), p.Type(), document), into, absent)
}

type versionsReply struct {
	Versions []json.RawMessage `json:"versions"` // raw, so that one malformed entry does not spoil the rest
	Warnings []string          `json:"warnings"`
}

type target struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

func (t target) isHere() bool { return t.OS == runtime.GOOS && t.Arch == runtime.GOARCH }

func (reply versionsReply) listing() (listing Listing) {
	for _, raw := range reply.Versions {
		var entry struct {
			Version   string   `json:"version"`
			Protocols []string `json:"protocols"`
			Platforms []target `json:"platforms"`
		}
		if json.Unmarshal(raw, &entry) != nil {
			listing.skip(cmp.Or(entry.Version, string(raw)), "malformed entry")
			continue
		}
		r := Release{Unavailable: unlessBuilt(len(entry.Platforms) == 0 || slices.ContainsFunc(entry.Platforms, target.isHere))}
		for _, protocol := range entry.Protocols {
			major, _, _ := strings.Cut(protocol, ".")
			if n, err := strconv.Atoi(major); err == nil && !slices.Contains(r.Protocols, n) {
				r.Protocols = append(r.Protocols, n)
			}
		}
		slices.Sort(r.Protocols)
		listing.add(entry.Version, r)
	}
	for _, warning := range reply.Warnings {
		listing.Warnings = append(listing.Warnings, printable(warning))
	}
	return listing
}

func (r originRegistry) list(ctx context.Context, name string) (Listing, error) {
	p := release.Provider(name)
	unknown := errorOf(ErrUnknownProvider, "%s does not know it: check its source in required_providers", p.Host())
	var reply versionsReply
	if _, err := r.get(ctx, p, "versions", &reply, unknown); err != nil {
		return Listing{}, err
	}
	listing := reply.listing()
	r.c.cache.markCached(&listing, name, "")
	return listing, nil
}

// ModuleReleases lists the versions of a module in a registry, which is named as HOST/NAMESPACE/NAME/SYSTEM. It sends
// the same token as for that host's providers. A mirror has no modules, so it always asks the host.
func (c *Client) ModuleReleases(ctx context.Context, module string) (Listing, error) {
	return c.listOnce(ctx, module, func() (Listing, error) {
		host, name, _ := strings.Cut(module, "/")
		api, err := c.discover(ctx, host, modulesService, fmt.Errorf("%s is not a module registry: check the module's source", host))
		if err != nil {
			return Listing{}, err
		}
		unknown := fmt.Errorf("%s has no module %s: check its source", host, name)
		var reply struct {
			Modules []versionsReply `json:"modules"`
		}
		_, err = c.getJSON(ctx, api, name+"/versions", &reply, unknown)
		if err != nil || len(reply.Modules) == 0 {
			return Listing{}, cmp.Or(err, unknown)
		}
		return reply.Modules[0].listing(), nil
	})
}

// build is what the registry says of a release for this platform.
type build struct {
	Filename     string `json:"filename"`
	DownloadURL  string `json:"download_url"`
	SHASum       string `json:"shasum"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	SigningKeys  struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`

	base *url.URL // of the links
	sums []byte   // the publisher's list of checksums
}

// signedBuild fetches a release's description and its list of checksums, and checks the signature of that list.
func (r originRegistry) signedBuild(ctx context.Context, a artifact) (b build, err error) {
	p := a.provider()
	absent := errorOf(errAbsent, "%s has no such release for %s", p.Host(), platform)
	b.base, err = r.get(ctx, p, path.Join(string(a.version), "download", runtime.GOOS, runtime.GOARCH), &b, absent)
	if err != nil {
		return b, err
	}
	if b.sums, err = r.linkedFile(ctx, b.base, b.SumsURL); err != nil {
		return b, err
	}
	return b, r.checkSignature(ctx, p, b)
}

func (r originRegistry) install(ctx context.Context, a artifact) (string, error) {
	return r.c.installRemote(ctx, newSlot(a, ""), func() (remoteArchive, error) {
		b, err := r.signedBuild(ctx, a)
		if err != nil {
			return remoteArchive{}, err
		}
		checksum, err := listedChecksum(b.sums, b.Filename)
		if err != nil {
			return remoteArchive{}, err
		}
		if !strings.EqualFold(checksum, b.SHASum) {
			return remoteArchive{}, errorOf(ErrUnavailable, "the registry and the publisher give different checksums for it")
		}
		link, err := resolveLink(b.base, b.DownloadURL)
		return remoteArchive{url: link, verify: hasChecksum(checksum)}, lasting(err)
	})
}

func (r originRegistry) hashes(ctx context.Context, a artifact) (all []string, _ error) {
	b, err := r.signedBuild(ctx, a)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(b.sums)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			all = append(all, "zh:"+strings.ToLower(fields[0]))
		}
	}
	return all, nil
}

// checkSignature follows the rules of the core in use. Both accept expired keys, without which few old releases would install.
func (r originRegistry) checkSignature(ctx context.Context, p release.Provider, b build) error {
	var keys []string
	for _, key := range b.SigningKeys.Keys {
		keys = append(keys, key.Armor)
	}
	tolerated := []error{pgperrors.ErrKeyExpired}
	if r.c.core == release.OpenTofu {
		// OpenTofu's registry has many providers whose publishers never gave it a key.
		if len(keys) == 0 && p.Host() == release.OpenTofu.Host() && r.c.env.get("OPENTOFU_ENFORCE_GPG_VALIDATION") != "true" {
			return nil
		}
		tolerated = append(tolerated, pgperrors.ErrSignatureExpired)
		if r.c.env.get("OPENTOFU_ENFORCE_GPG_EXPIRATION") == "true" {
			tolerated = nil
		}
	}
	if len(keys) == 0 {
		return errorOf(ErrUnavailable, "the registry lists no key to check its signature with")
	}
	signature, err := r.linkedFile(ctx, b.base, b.SignatureURL)
	if err != nil {
		return err
	}
	return verifySignature(keys, b.sums, signature, tolerated...)
}

// linkedFile fetches a release's checksums or signature.
func (r originRegistry) linkedFile(ctx context.Context, base *url.URL, link string) ([]byte, error) {
	u, err := resolveLink(base, link)
	if err != nil {
		return nil, lasting(err)
	}
	body, _, err := r.c.web.document(ctx, r.c.withNetrc(u), "", maxSmallFile)
	return body, lasting(err)
}

// repositoryTimeout is short, since a link is not worth holding up the answer for.
const repositoryTimeout = 3 * time.Second

// NamedRepository is the https URL of the provider's source code, if its own registry names one. The protocol does not
// carry it, so it comes from an endpoint that some registries have beside it. A provider from a mirror has none.
func (c *Client) NamedRepository(ctx context.Context, p release.Provider) string {
	origin := originRegistry{c}
	sources, _, _ := c.sourcesOf(p)
	if !slices.Contains(sources, providerSource(origin)) {
		return ""
	}
	// OpenTofu's registry names no repository, since it takes each provider from the usual one.
	if _, moved := c.config.services[svchost.Hostname(p.Host())]; p.Host() == release.OpenTofu.Host() && !moved {
		return UsualRepository(p)
	}
	ctx, cancel := context.WithTimeout(ctx, repositoryTimeout)
	defer cancel()
	var reply struct {
		Source string `json:"source"`
	}
	if _, err := origin.get(ctx, p, "", &reply, errors.ErrUnsupported); err != nil {
		return ""
	}
	u, err := url.Parse(reply.Source)
	if err != nil || u.Scheme != "https" || u.Host == "" {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(display(u), "/"), ".git")
}

// UsualRepository is where the naming convention puts a provider's source code.
func UsualRepository(p release.Provider) string {
	return "https://github.com/" + p.Namespace() + "/" + providerPrefix + p.Type()
}
