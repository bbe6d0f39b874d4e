package registry

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/tfbisect/tfbisect/release"
)

const (
	tofuIndexURL    = "https://get.opentofu.org/tofu/"
	tofuDownloadURL = "https://github.com/opentofu/opentofu/releases/download/"
)

// tofuKey signs OpenTofu's releases. It is published at https://get.opentofu.org/opentofu.asc.
//
//go:embed opentofu.asc
var tofuKey string

// tofuArchives are the names that a release's archive may have. OpenTofu 1.6.0 to 1.6.2 have only the zip.
func tofuArchives(v release.Version) []string {
	stem := fmt.Sprintf("tofu_%s_%s", v, platform)
	return []string{stem + ".tar.gz", stem + ".zip"}
}

func parseTofuIndex(body []byte) (listing Listing, _ error) {
	var index struct {
		Versions []json.RawMessage `json:"versions"`
	}
	if json.Unmarshal(body, &index) != nil || len(index.Versions) == 0 {
		return listing, errNoIndex
	}
	for _, raw := range index.Versions {
		var entry struct {
			ID    string   `json:"id"`
			Files []string `json:"files"`
		}
		if json.Unmarshal(raw, &entry) != nil {
			listing.skip(cmp.Or(entry.ID, string(raw)), "malformed entry")
			continue
		}
		built := slices.ContainsFunc(tofuArchives(release.Version(entry.ID)), func(name string) bool { return slices.Contains(entry.Files, name) })
		listing.add(entry.ID, Release{Unavailable: unlessBuilt(built)})
	}
	return listing, nil
}

func (s releaseSite) tofuURL(v release.Version, file string) *url.URL {
	return s.url(tofuDownloadURL, "v"+string(v)+"/"+file)
}

// tofuArchive finds the archive for this platform in the signed list of checksums.
func (s releaseSite) tofuArchive(ctx context.Context, v release.Version, key string) (remoteArchive, error) {
	sumsFile := fmt.Sprintf("tofu_%s_SHA256SUMS", v)
	sums, _, err := s.c.web.document(ctx, s.tofuURL(v, sumsFile), "", maxSmallFile)
	if isNotFound(err) {
		return remoteArchive{}, errNoSuchRelease
	} else if err != nil {
		return remoteArchive{}, lasting(err)
	}
	signature, _, err := s.c.web.document(ctx, s.tofuURL(v, sumsFile+".gpgsig"), "", maxSmallFile)
	if err != nil {
		return remoteArchive{}, lasting(err)
	}
	if err := verifySignature([]string{cmp.Or(key, tofuKey)}, sums, signature, pgperrors.ErrKeyExpired); err != nil {
		return remoteArchive{}, err
	}
	for _, name := range tofuArchives(v) {
		if checksum, err := listedChecksum(sums, name); err == nil {
			return remoteArchive{url: s.tofuURL(v, name), tarball: strings.HasSuffix(name, ".tar.gz"), verify: hasChecksum(checksum)}, nil
		}
	}
	return remoteArchive{}, errNoCoreBuild
}
