package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/release"
)

const providersService = "providers.v1"

// originRegistry speaks the provider registry protocol to the host in each provider's address.
type originRegistry struct {
	c         *Client
	endpoints memo[svchost.Hostname, endpoint]
}

// discover finds a host's provider API. The disco package would do it with no context, log to the standard logger,
// and send the token wherever the answer points.
func (r *originRegistry) discover(ctx context.Context, p release.Provider) (endpoint, error) {
	absent := errorOf(ErrUnknownProvider, "%s is not a provider registry: check the provider's source, or pass --mirror", p.Host())
	return r.service(ctx, p.Host(), providersService, absent)
}

// service finds the one API that this originRegistry is used for, or returns absent if the host does not have it.
func (r *originRegistry) service(ctx context.Context, hostname, service string, absent error) (endpoint, error) {
	hostname, err := r.c.realHost(hostname)
	if err != nil {
		return endpoint{}, err
	}
	host, err := svchost.ForComparison(hostname)
	if err != nil {
		return endpoint{}, err
	}
	return r.endpoints.do(ctx, host, func() (endpoint, error) {
		root := &url.URL{Scheme: "https", Host: host.String(), Path: "/.well-known/"}
		if services, ok := r.c.config.services[host]; ok {
			base, err := resolveLink(root, services[service])
			if err != nil {
				return endpoint{}, fmt.Errorf("the host block for %s in the CLI configuration needs a URL for %q", hostname, service)
			}
			return endpoint{base, host}, nil // the user has said that this URL is that host
		}
		var services map[string]any
		final, err := r.c.getJSON(ctx, ownEndpoint(root), &services, "terraform.json")
		if err != nil && !isNotFound(err) {
			return endpoint{}, err
		}
		link, ok := services[service].(string)
		if !ok {
			return endpoint{}, absent
		}
		base, err := resolveLink(final, link)
		if err != nil {
			return endpoint{}, err
		}
		return ownEndpoint(base), nil
	})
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

func (reply versionsReply) listing() Listing {
	var listing Listing
	for _, raw := range reply.Versions {
		var entry struct {
			Version   string   `json:"version"`
			Protocols []string `json:"protocols"`
			Platforms []target `json:"platforms"`
		}
		if json.Unmarshal(raw, &entry) != nil {
			if entry.Version == "" {
				entry.Version = string(raw)
			}
			listing.skip(entry.Version, "malformed entry")
			continue
		}
		var r Release
		for _, protocol := range entry.Protocols {
			major, _, _ := strings.Cut(protocol, ".")
			if n, err := strconv.Atoi(major); err == nil && !slices.Contains(r.Protocols, n) {
				r.Protocols = append(r.Protocols, n)
			}
		}
		slices.Sort(r.Protocols)
		if len(entry.Platforms) > 0 && !slices.ContainsFunc(entry.Platforms, target.isHere) {
			r.Unavailable = noBuild
		}
		listing.add(entry.Version, r)
	}
	for _, warning := range reply.Warnings {
		listing.Warnings = append(listing.Warnings, printable(warning))
	}
	return listing
}

func (r *originRegistry) list(ctx context.Context, name string) (Listing, error) {
	p := release.Provider(name)
	api, err := r.discover(ctx, p)
	if err != nil {
		return Listing{}, err
	}
	var reply versionsReply
	if _, err := r.c.getJSON(ctx, api, &reply, p.Namespace(), p.Type(), "versions"); isNotFound(err) {
		return Listing{}, errorOf(ErrUnknownProvider, "%s does not know it: check its source in required_providers", p.Host())
	} else if err != nil {
		return Listing{}, err
	}
	listing := reply.listing()
	r.c.cache.markCached(&listing, name, "")
	return listing, nil
}

type downloadReply struct {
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

	base *url.URL
}

func (d *downloadReply) link(link string) (*url.URL, error) {
	u, err := resolveLink(d.base, link)
	if err != nil {
		return nil, errorOf(ErrUnavailable, "%v", err)
	}
	return u, nil
}

// describe asks where a release for this platform is to be had.
func (r *originRegistry) describe(ctx context.Context, a artifact) (*downloadReply, error) {
	p := a.provider()
	api, err := r.discover(ctx, p)
	if err != nil {
		return nil, err
	}
	meta := &downloadReply{}
	meta.base, err = r.c.getJSON(ctx, api, meta, p.Namespace(), p.Type(), string(a.version), "download", runtime.GOOS, runtime.GOARCH)
	if isNotFound(err) {
		return nil, errorOf(errAbsent, "%s has no such release for %s", p.Host(), platform)
	}
	return meta, err
}

func (r *originRegistry) install(ctx context.Context, a artifact) (string, error) {
	return r.c.cache.install(ctx, newSlot(a, ""), func(scratch, dest string) error {
		meta, err := r.describe(ctx, a)
		if err != nil {
			return err
		}
		checksum, err := r.trustedChecksum(ctx, a.provider(), meta)
		if err != nil {
			return err
		}
		link, err := meta.link(meta.DownloadURL)
		if err != nil {
			return err
		}
		zip, err := r.c.download(ctx, a, link, scratch)
		if err != nil {
			return err
		}
		if err := zip.verifyChecksum(checksum); err != nil {
			return err
		}
		return unpackZip(ctx, zip.path, dest, r.c.cache.maxSize, nil)
	})
}

// trustedChecksum gives the archive's checksum, on which the registry and the publisher's signed list must agree.
func (r *originRegistry) trustedChecksum(ctx context.Context, p release.Provider, meta *downloadReply) (string, error) {
	sums, err := r.linkedFile(ctx, meta, meta.SumsURL)
	if err != nil {
		return "", err
	}
	if err := r.checkSignature(ctx, p, meta, sums); err != nil {
		return "", err
	}
	checksum, err := listedChecksum(sums, meta.Filename)
	if err == nil && !strings.EqualFold(checksum, meta.SHASum) {
		return "", errorOf(ErrUnavailable, "the registry and the publisher give different checksums for it")
	}
	return checksum, err
}

// checkSignature follows the rules of the core in use. Both accept expired keys, without which few old releases would install.
func (r *originRegistry) checkSignature(ctx context.Context, p release.Provider, meta *downloadReply, sums []byte) error {
	var keys []string
	for _, key := range meta.SigningKeys.Keys {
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
	signature, err := r.linkedFile(ctx, meta, meta.SignatureURL)
	if err != nil {
		return err
	}
	return verifySignature(keys, sums, signature, tolerated...)
}

func (r *originRegistry) linkedFile(ctx context.Context, meta *downloadReply, link string) ([]byte, error) {
	u, err := meta.link(link)
	if err != nil {
		return nil, err
	}
	return r.c.releaseFile(ctx, u)
}
