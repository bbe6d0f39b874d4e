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
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"

	"github.com/tfbisect/tfbisect/release"
)

// noDeadline replaces hc-install's timeouts, which would end a slow download after 30 s. The fetcher ends stalled ones.
const noDeadline = 24 * time.Hour

// terraformSite gets Terraform through hc-install.
//
// hc-install loses every error that arises once it reads the zip, sets no limits, and fails on a whole index for one bad
// entry. So its requests go to a relay that fetches and checks each file in full first, and keeps the cause of a failure.
type terraformSite struct{ releaseSite }

// relay is an http.RoundTripper that answers from a function.
// It adds the site's user and password, which hc-install is not given because it quotes URLs in errors.
type relay struct {
	user   *url.Userinfo
	answer func(*url.URL) (*http.Response, error)
	err    error
}

func (s *terraformSite) relay(answer func(*url.URL) (*http.Response, error)) *relay {
	r := &relay{answer: answer}
	if s.base != nil {
		r.user = s.base.User
	}
	return r
}

func (r *relay) RoundTrip(req *http.Request) (*http.Response, error) {
	u := *req.URL
	u.User = r.user
	resp, err := r.answer(&u)
	r.err = err
	return resp, err
}

func reply(contentType string, size int64, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, ContentLength: size, Body: body}
}

func documentReply(body []byte) *http.Response {
	return reply("application/json", int64(len(body)), io.NopCloser(bytes.NewReader(body)))
}

// terraformRelease is an entry in the site's index.
type terraformRelease struct {
	Version string   `json:"version"`
	Builds  []target `json:"builds"`
}

// terraformIndex is the site's index without its malformed entries.
type terraformIndex struct {
	Versions map[release.Version]terraformRelease `json:"versions"`
}

func parseTerraformIndex(body []byte) (index terraformIndex, skipped Listing, err error) {
	var raw struct {
		Versions map[string]json.RawMessage `json:"versions"`
	}
	if json.Unmarshal(body, &raw) != nil || len(raw.Versions) == 0 {
		return index, skipped, errors.New("the release site does not answer with a list of releases")
	}
	index.Versions = map[release.Version]terraformRelease{}
	for name, text := range raw.Versions {
		var entry terraformRelease
		if v, err := release.ParseVersion(name); err != nil {
			skipped.skip(name, "not a version")
		} else if json.Unmarshal(text, &entry) != nil {
			skipped.skip(name, "malformed entry")
		} else {
			index.Versions[v] = terraformRelease{string(v), entry.Builds}
		}
	}
	return index, skipped, nil
}

func (s *terraformSite) list(ctx context.Context, name string) (Listing, error) {
	var index terraformIndex
	var listing Listing
	relay := s.relay(func(u *url.URL) (*http.Response, error) {
		body, _, err := s.c.web.document(ctx, u, "", maxIndex)
		if err == nil {
			index, listing, err = parseTerraformIndex(body)
		}
		if err == nil {
			body, err = json.Marshal(index)
		}
		if err != nil {
			return nil, err
		}
		return documentReply(body), nil
	})
	lister := releases.Versions{Product: product.Terraform, ListTimeout: noDeadline, ApiBaseURL: s.origin(), HTTPClient: &http.Client{Transport: relay}}
	found, err := lister.List(ctx)
	if relay.err != nil {
		err = relay.err
	}
	if err != nil {
		return Listing{}, s.explain(ctx, err)
	}
	for _, item := range found {
		if exact, ok := item.(*releases.ExactVersion); ok {
			v := exact.Version.String()
			var r Release
			if !slices.ContainsFunc(index.Versions[release.Version(v)].Builds, target.isHere) {
				r.Unavailable = noBuild
			}
			listing.add(v, r)
		}
	}
	s.c.cache.markCached(&listing, name, s.origin())
	return listing, nil
}

func (s *terraformSite) install(ctx context.Context, a artifact) (string, error) {
	dir, err := s.c.cache.install(ctx, newSlot(a, s.origin()), func(scratch, dest string) error {
		return (&terraformInstall{site: s, artifact: a, scratch: scratch}).run(ctx, dest)
	})
	return dir, s.explain(ctx, err)
}

// terraformInstall is one download, and what its relay has seen.
type terraformInstall struct {
	site     *terraformSite
	artifact artifact
	scratch  string

	sums []byte
	size int64 // of the executable, by the zip; zero until the zip has passed its checks
}

func (t *terraformInstall) run(ctx context.Context, dest string) error {
	key, err := t.site.key()
	if err != nil {
		return err
	}
	v, err := version.NewVersion(string(t.artifact.version))
	if err != nil {
		return err
	}
	relay := t.site.relay(func(u *url.URL) (*http.Response, error) { return t.answer(ctx, u) })
	installer := releases.ExactVersion{
		Product: product.Terraform, Version: v, InstallDir: dest, Timeout: noDeadline,
		ApiBaseURL: t.site.origin(), ArmoredPublicKey: key, HTTPClient: &http.Client{Transport: relay},
	}
	_, err = installer.Install(ctx)
	if errors.Is(err, pgperrors.ErrKeyExpired) {
		// The checksums have a sound signature from a key that has lapsed since. The relay still holds the zip to them.
		installer.SkipChecksumVerification = true
		_, err = installer.Install(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case relay.err != nil:
		return relay.err
	case err != nil && t.size == 0: // every file came, and hc-install refused one
		return errorOf(ErrUnavailable, "%s", printable(err.Error()))
	}
	return t.finish(filepath.Join(dest, executableName(release.Terraform)))
}

// finish catches what hc-install keeps quiet about, such as a full disk.
func (t *terraformInstall) finish(executable string) error {
	if info, err := os.Stat(executable); err != nil || info.Size() != t.size {
		return fmt.Errorf("unpacking failed: check the free space in %s and %s", os.TempDir(), t.site.c.cache.dir)
	}
	f, err := os.OpenFile(executable, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close(), os.Chmod(executable, 0o755))
}

func (t *terraformInstall) answer(ctx context.Context, u *url.URL) (*http.Response, error) {
	name := path.Base(u.Path)
	if strings.HasSuffix(name, ".zip") {
		return t.answerZip(ctx, u)
	}
	body, _, err := t.site.c.web.document(ctx, u, "", maxSmallFile)
	switch {
	case name == "index.json" && isNotFound(err):
		return nil, t.site.noSuchRelease()
	case err != nil:
		return nil, lasting(err)
	case name == "index.json":
		var entry terraformRelease
		if json.Unmarshal(body, &entry) != nil || entry.Version != string(t.artifact.version) {
			return nil, fmt.Errorf("%s does not describe that release", display(u))
		}
		// hc-install would panic on a build that is null.
		if slices.Contains(entry.Builds, target{}) || !slices.ContainsFunc(entry.Builds, target.isHere) {
			return nil, errorOf(ErrUnavailable, "%s: choose another release with --core-version", noBuild)
		}
	case !strings.HasSuffix(name, ".sig"):
		t.sums = body
	}
	return documentReply(body), nil
}

// answerZip runs only after hc-install has checked the signature of the checksums.
func (t *terraformInstall) answerZip(ctx context.Context, u *url.URL) (*http.Response, error) {
	// The signed name, not the site's word, says which release this is.
	checksum, err := listedChecksum(t.sums, fmt.Sprintf("terraform_%s_%s.zip", t.artifact.version, platform))
	if err != nil {
		return nil, err
	}
	zip, err := t.site.c.download(ctx, t.artifact, u, t.scratch)
	if err != nil {
		return nil, err
	}
	if err := zip.verifyChecksum(checksum); err != nil {
		return nil, err
	}
	r, err := openZip(zip.path, t.site.c.cache.maxSize)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for _, f := range r.File {
		if f.Name == executableName(release.Terraform) {
			t.size = f.FileInfo().Size()
		}
	}
	if t.size == 0 {
		return nil, errNoExecutable
	}
	info, err := os.Stat(zip.path)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(zip.path)
	if err != nil {
		return nil, err
	}
	return reply("application/zip", info.Size(), f), nil
}
