package registry

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/tfbisect/tfbisect/release"
)

const (
	tofuIndexURL    = "https://get.opentofu.org/tofu/api.json"
	tofuDownloadURL = "https://github.com/opentofu/opentofu/releases/download/"
)

// tofuKey signs OpenTofu's releases. It is published at https://get.opentofu.org/opentofu.asc.
//
//go:embed opentofu.asc
var tofuKey string

// tofuSite lists and downloads the releases of OpenTofu.
type tofuSite struct{ releaseSite }

func (s *tofuSite) indexURL() (*url.URL, error) {
	if s.base != nil {
		return s.base.JoinPath("api.json"), nil
	}
	return url.Parse(tofuIndexURL)
}

func (s *tofuSite) fileURL(v release.Version, name string) (*url.URL, error) {
	if s.base != nil {
		return s.base.JoinPath("v"+string(v), name), nil
	}
	return url.Parse(tofuDownloadURL + "v" + string(v) + "/" + name)
}

func tofuFile(v release.Version, suffix string) string {
	return fmt.Sprintf("tofu_%s_%s", v, suffix)
}

// tofuArchives are the names that a release's archive may have. OpenTofu 1.6.0 to 1.6.2 have only the zip.
func tofuArchives(v release.Version) []string {
	return []string{tofuFile(v, platform+".tar.gz"), tofuFile(v, platform+".zip")}
}

func parseTofuIndex(body []byte) (Listing, error) {
	var index struct {
		Versions []json.RawMessage `json:"versions"`
	}
	if json.Unmarshal(body, &index) != nil || len(index.Versions) == 0 {
		return Listing{}, errors.New("the release site does not answer with a list of releases")
	}
	var listing Listing
	for _, raw := range index.Versions {
		var entry struct {
			ID    string   `json:"id"`
			Files []string `json:"files"`
		}
		if json.Unmarshal(raw, &entry) != nil {
			listing.skip(cmp.Or(entry.ID, string(raw)), "malformed entry")
			continue
		}
		var r Release
		if !slices.ContainsFunc(tofuArchives(release.Version(entry.ID)), func(name string) bool { return slices.Contains(entry.Files, name) }) {
			r.Unavailable = noBuild
		}
		listing.add(entry.ID, r)
	}
	return listing, nil
}

func (s *tofuSite) list(ctx context.Context, name string) (Listing, error) {
	u, err := s.indexURL()
	if err != nil {
		return Listing{}, err
	}
	body, _, err := s.c.web.document(ctx, u, "", maxIndex)
	if err != nil {
		return Listing{}, s.explain(ctx, err)
	}
	listing, err := parseTofuIndex(body)
	s.c.cache.markCached(&listing, name, s.origin())
	return listing, s.explain(ctx, err)
}

func (s *tofuSite) install(ctx context.Context, a artifact) (string, error) {
	dir, err := s.c.cache.install(ctx, newSlot(a, s.origin()), func(scratch, dest string) error {
		name, checksum, err := s.trustedArchive(ctx, a.version)
		if err != nil {
			return err
		}
		u, err := s.fileURL(a.version, name)
		if err != nil {
			return err
		}
		packed, err := s.c.download(ctx, a, u, scratch)
		if err != nil {
			return err
		}
		if err := packed.verifyChecksum(checksum); err != nil {
			return err
		}
		if strings.HasSuffix(name, ".zip") {
			return unpackZip(ctx, packed.path, dest, s.c.cache.maxSize, nil)
		}
		return unpackTarball(ctx, packed.path, dest, s.c.cache.maxSize)
	})
	return dir, s.explain(ctx, err)
}

// trustedArchive names the archive for this platform, and its checksum, from the signed list.
func (s *tofuSite) trustedArchive(ctx context.Context, v release.Version) (name, checksum string, _ error) {
	key, err := s.key()
	if err != nil {
		return "", "", err
	}
	sums, err := s.file(ctx, v, "SHA256SUMS")
	if isNotFound(err) {
		return "", "", s.noSuchRelease()
	} else if err != nil {
		return "", "", lasting(err)
	}
	signature, err := s.file(ctx, v, "SHA256SUMS.gpgsig")
	if err != nil {
		return "", "", lasting(err)
	}
	if err := verifySignature([]string{cmp.Or(key, tofuKey)}, sums, signature, pgperrors.ErrKeyExpired); err != nil {
		return "", "", err
	}
	for _, name := range tofuArchives(v) {
		if checksum, err := listedChecksum(sums, name); err == nil {
			return name, checksum, nil
		}
	}
	return "", "", errorOf(ErrUnavailable, "%s: choose another release with --core-version", noBuild)
}

func (s *tofuSite) file(ctx context.Context, v release.Version, suffix string) ([]byte, error) {
	u, err := s.fileURL(v, tofuFile(v, suffix))
	if err != nil {
		return nil, err
	}
	body, _, err := s.c.web.document(ctx, u, "", maxSmallFile)
	return body, err
}
