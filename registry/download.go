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

// archive is a downloaded file.
type archive struct {
	path   string
	sha256 string // in lower-case hex
}

// download streams a release's archive into the scratch folder. As in the cores, no token goes with the request.
func (c *Client) download(ctx context.Context, a artifact, u *url.URL, scratch string) (archive, error) {
	got := archive{path: filepath.Join(scratch, "archive")}
	meter := &meter{report: c.progress, state: Download{Name: a.name, Version: a.version}}
	defer meter.finish()
	limit := c.cache.maxSize
	err := c.web.get(ctx, c.withNetrc(u), "", func(resp *http.Response) error {
		if resp.ContentLength > limit {
			return tooLarge(limit)
		}
		f, err := os.Create(got.path)
		if err != nil {
			return err
		}
		meter.state.Bytes, meter.state.Total = 0, max(resp.ContentLength, 0)
		hash := sha256.New()
		n, err := io.Copy(io.MultiWriter(f, hash, meter), io.LimitReader(resp.Body, limit+1))
		if n > limit {
			err = tooLarge(limit)
		}
		got.sha256 = hex.EncodeToString(hash.Sum(nil))
		return errors.Join(err, f.Close())
	})
	return got, lasting(err)
}

// releaseFile fetches a release's checksums or signature.
func (c *Client) releaseFile(ctx context.Context, u *url.URL) ([]byte, error) {
	body, _, err := c.web.document(ctx, c.withNetrc(u), "", maxSmallFile)
	return body, lasting(err)
}

// lasting marks those failures to fetch a file of a release that another try will not mend.
func lasting(err error) error {
	if isNotFound(err) || errors.Is(err, errTooLarge) {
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
