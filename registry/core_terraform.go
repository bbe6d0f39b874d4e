package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"

	"github.com/tfbisect/tfbisect/release"
)

const (
	terraformSiteURL = "https://releases.hashicorp.com/"
	// noDeadline replaces hc-install's timeout of 30 s, which would cut retries short. The fetcher ends stalled requests.
	noDeadline = 24 * time.Hour
)

// terraformRelease is an entry in the site's index.
type terraformRelease struct {
	Version string   `json:"version"`
	Builds  []target `json:"builds"`
}

// parseTerraformIndex does not use hc-install, which fails on a whole index for one bad entry and names no platforms.
func parseTerraformIndex(body []byte) (listing Listing, _ error) {
	var index struct {
		Versions map[string]json.RawMessage `json:"versions"`
	}
	if json.Unmarshal(body, &index) != nil || len(index.Versions) == 0 {
		return listing, errNoIndex
	}
	for name, raw := range index.Versions {
		var entry terraformRelease
		if json.Unmarshal(raw, &entry) != nil {
			listing.skip(name, "malformed entry")
		} else if !strings.Contains(name, "+") { // such as +ent, which is another edition
			listing.add(name, Release{Unavailable: unlessBuilt(slices.ContainsFunc(entry.Builds, target.isHere))})
		}
	}
	return listing, nil
}

// terraformArchive has hc-install find a release's zip and check the signature of its checksums, with HashiCorp's key
// if key is empty. It is stopped when it asks for the zip, since it sets no limits and loses every error from there on.
func (s releaseSite) terraformArchive(ctx context.Context, v release.Version, key string) (remoteArchive, error) {
	exact, err := version.NewVersion(string(v))
	if err != nil {
		return remoteArchive{}, err
	}
	seen := &relay{site: s, version: v}
	installer := releases.ExactVersion{
		Product: product.Terraform, Version: exact, Timeout: noDeadline,
		ApiBaseURL: s.origin(), ArmoredPublicKey: key, HTTPClient: &http.Client{Transport: seen},
		InstallDir: s.c.cache.dir, // it never gets to write there, but would make a temporary folder without one
	}
	_, err = installer.Install(ctx)
	if errors.Is(err, pgperrors.ErrKeyExpired) {
		// The checksums have a sound signature from a key that has lapsed since. The zip is still held to them.
		installer.SkipChecksumVerification = true
		_, err = installer.Install(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return remoteArchive{}, ctx.Err()
	case seen.err != nil:
		return remoteArchive{}, seen.err
	case seen.zip == nil: // every file came, and hc-install refused one
		return remoteArchive{}, errorOf(ErrUnavailable, "%s", printable(fmt.Sprint(err)))
	}
	// The signed name, not the site's word, says which release this is.
	checksum, err := listedChecksum(seen.sums, fmt.Sprintf("terraform_%s_%s.zip", v, platform))
	return remoteArchive{url: seen.zip, verify: hasChecksum(checksum)}, err
}

// relay answers hc-install's requests through the fetcher, and keeps what it has seen.
type relay struct {
	site    releaseSite
	version release.Version

	sums []byte
	zip  *url.URL // hc-install asks for it only after it has checked the signature of sums
	err  error
}

func (r *relay) RoundTrip(req *http.Request) (*http.Response, error) {
	u := *req.URL
	if r.site.base != nil {
		u.User = r.site.base.User // hc-install is not given the password, because it quotes URLs in errors
	}
	if strings.HasSuffix(u.Path, ".zip") {
		r.zip = &u
		return nil, errors.ErrUnsupported
	}
	var body []byte
	if body, r.err = r.fetch(req.Context(), &u); r.err != nil {
		return nil, r.err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func (r *relay) fetch(ctx context.Context, u *url.URL) ([]byte, error) {
	name := path.Base(u.Path)
	body, _, err := r.site.c.web.document(ctx, u, "", maxSmallFile)
	switch {
	case name == "index.json" && isNotFound(err):
		return nil, errNoSuchRelease
	case err != nil:
		return nil, lasting(err)
	case name == "index.json":
		var entry terraformRelease
		if json.Unmarshal(body, &entry) != nil || entry.Version != string(r.version) {
			return nil, fmt.Errorf("%s does not describe that release", display(u))
		}
		// hc-install would panic on a build that is null.
		if slices.Contains(entry.Builds, target{}) || !slices.ContainsFunc(entry.Builds, target.isHere) {
			return nil, errNoCoreBuild
		}
	case !strings.HasSuffix(name, ".sig"):
		r.sums = body
	}
	return body, nil
}
