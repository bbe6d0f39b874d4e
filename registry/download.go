package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const progressInterval = 100 * time.Millisecond

// remoteArchive is where a source has a release.
type remoteArchive struct {
	url     *url.URL
	tarball bool // otherwise it is a zip
	verify  verifier
}

// installRemote gives a release's folder in the cache. Only if the release is not there is locate called.
func (c *Client) installRemote(ctx context.Context, s slot, locate func() (remoteArchive, error)) (string, error) {
	return c.cache.install(ctx, s, func(scratch, dest string) error {
		remote, err := locate()
		if err != nil {
			return err
		}
		file := filepath.Join(scratch, "archive")
		checksum, err := c.download(ctx, s.artifact, remote.url, file)
		if err != nil {
			return err
		}
		if err := remote.verify(file, checksum); err != nil {
			return err
		}
		if remote.tarball {
			return unpackTarball(ctx, file, dest, c.cache.maxSize)
		}
		return unpackZip(ctx, file, dest, c.cache.maxSize)
	})
}

// download streams a release's archive into a file. As in the cores, no token goes with the request.
func (c *Client) download(ctx context.Context, a artifact, u *url.URL, file string) (checksum string, err error) {
	meter := &meter{report: c.progress, state: Download{Name: a.name, Version: a.version}}
	defer meter.finish()
	err = c.web.get(ctx, c.withNetrc(u), "", c.cache.maxSize, func(resp *http.Response, body io.Reader) error {
		f, err := os.Create(file)
		if err != nil {
			return err
		}
		meter.state.Bytes, meter.state.Total = 0, max(resp.ContentLength, 0)
		hash := sha256.New()
		_, err = io.Copy(io.MultiWriter(f, hash, meter), body)
		checksum = hex.EncodeToString(hash.Sum(nil))
		return errors.Join(err, f.Close())
	})
	return checksum, lasting(err)
}

// lasting marks those failures to fetch a file of a release that another try will not mend.
func lasting(err error) error {
	if isNotFound(err) || errors.Is(err, errTooLarge) || errors.Is(err, errBadLink) {
		return errorOf(ErrUnavailable, "%v", err)
	}
	return err
}

// meter counts the bytes written to it, and reports now and then.
type meter struct {
	report func(Download)
	state  Download
	last   time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.state.Bytes += int64(len(p))
	if m.report != nil && time.Since(m.last) >= progressInterval {
		m.last = time.Now()
		m.report(m.state)
	}
	return len(p), nil
}

func (m *meter) finish() {
	if !m.last.IsZero() {
		m.state.Done = true
		m.report(m.state)
	}
}
