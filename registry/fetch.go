package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/net/http/httpproxy"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
)

const (
	maxSmallFile = 1 << 20  // a configuration, a key, a checksum list
	maxIndex     = 32 << 20 // a list of releases
	maxRedirects = 10
	maxAttempts  = 4
	minWait      = 500 * time.Millisecond
	maxWait      = 2 * time.Minute // a longer Retry-After ends the attempt
)

var (
	errStalled  = errors.New("the server stopped sending")
	errTooLarge = errors.New("it is larger than the limit")
	errBadLink  = errors.New("a link that is not an HTTP URL")
)

// fetcher makes GET requests, and repeats those that fail at any point up to the last byte of the body.
type fetcher struct {
	client func() *http.Client // made on first use: loading certificates takes a while
	used   atomic.Bool
	stall  time.Duration // the longest silence, before or within a reply
	sleep  func(context.Context, time.Duration) error
}

func newFetcher(env environment) *fetcher {
	client := func() *http.Client { return &http.Client{Transport: NewTransport(env), CheckRedirect: checkRedirect} }
	return &fetcher{client: sync.OnceValue(client), stall: 30 * time.Second, sleep: sleep}
}

// NewTransport makes an HTTP transport that follows the proxies and trusts the certificates that env names.
func NewTransport(env []string) *http.Transport {
	either := func(name string) string {
		return cmp.Or(environ.Get(env, name), environ.Get(env, strings.ToLower(name)))
	}
	proxy := (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	return &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:       (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:   &tls.Config{RootCAs: trustedRoots(env), MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2: true,
		IdleConnTimeout:   time.Minute,
		// Without pings, retries would be sent down a dead HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
	}
}

// trustedRoots adds SSL_CERT_FILE and SSL_CERT_DIR to the system's certificates. Nil means the system's alone.
func trustedRoots(env environment) *x509.CertPool {
	var files []string
	if file := env.get("SSL_CERT_FILE"); file != "" {
		files = append(files, file)
	}
	for _, dir := range filepath.SplitList(env.get("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir) // as in crypto/x509, what cannot be read is passed over
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, file := range files {
		if pem, err := os.ReadFile(file); err == nil {
			pool.AppendCertsFromPEM(pem)
		}
	}
	return pool
}

// checkRedirect is stricter than net/http, which hands a token on to other ports, to subdomains and to plain HTTP.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	next.Header.Del("Referer") // it would carry a signed query along
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// statusError is a reply other than 200.
type statusError struct{ code int }

func (e *statusError) Error() string { return fmt.Sprintf("%d %s", e.code, http.StatusText(e.code)) }

func hasStatus(err error, a, b int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && (status.code == a || status.code == b)
}

func isNotFound(err error) bool { return hasStatus(err, http.StatusNotFound, http.StatusGone) }
func isDenied(err error) bool   { return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden) }

// get calls read with a successful reply and its body of at most limit bytes, anew on each attempt.
func (f *fetcher) get(ctx context.Context, u *url.URL, token string, limit int64, read func(*http.Response, io.Reader) error) error {
	f.used.Store(true)
	for attempt := 0; ; attempt++ {
		resp, again, err := f.try(ctx, u, token, limit, read) //nolint:bodyclose // try closes it
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err = fmt.Errorf("%s: %w", display(u), err)
		if !again {
			return err
		}
		if attempt+1 == maxAttempts {
			return fmt.Errorf("%w (tried %d times)", err, maxAttempts)
		}
		wait := retryablehttp.DefaultBackoff(minWait, maxWait, attempt, resp)
		if wait > maxWait {
			return fmt.Errorf("%w (the server asks to try again in %s)", err, wait.Round(time.Second))
		}
		if err := f.sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// try makes one attempt. The reply that it returns is closed, and serves for its Retry-After.
func (f *fetcher) try(parent context.Context, u *url.URL, token string, limit int64, read func(*http.Response, io.Reader) error) (_ *http.Response, again bool, _ error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	watchdog := time.AfterFunc(f.stall, func() { cancel(errStalled) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), http.NoBody)
	if err != nil {
		return nil, false, withoutQueries(err)
	}
	req.Header.Set("User-Agent", "tfbisect")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := f.client().Do(req)
	again, _ = retryablehttp.DefaultRetryPolicy(parent, resp, err)
	if err == nil {
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return resp, again, &statusError{resp.StatusCode}
		}
		tooLarge := fmt.Errorf("%w of %d MiB", errTooLarge, limit>>20)
		if resp.ContentLength > limit {
			return resp, false, tooLarge
		}
		body := http.MaxBytesReader(nil, resp.Body, limit)
		err = read(resp, readerFunc(func(p []byte) (int, error) {
			watchdog.Reset(f.stall)
			return body.Read(p)
		}))
		if _, overran := errors.AsType[*http.MaxBytesError](err); overran {
			return resp, false, tooLarge
		}
		if _, local := errors.AsType[*fs.PathError](err); err == nil || local {
			return resp, false, err
		}
		again = true
	}
	if errors.Is(context.Cause(ctx), errStalled) {
		return nil, true, fmt.Errorf("%w for %s", errStalled, f.stall)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return nil, false, errors.New("its certificate is not trusted: set SSL_CERT_FILE to a file with its authority's certificate")
	}
	return nil, again, withoutQueries(err)
}

// document fetches something small into memory. It also gives the URL after redirects, on which relative links rest.
func (f *fetcher) document(ctx context.Context, u *url.URL, token string, limit int64) (body []byte, final *url.URL, err error) {
	err = f.get(ctx, u, token, limit, func(resp *http.Response, r io.Reader) (err error) {
		final = resp.Request.URL
		body, err = io.ReadAll(r)
		return err
	})
	return body, final, err
}

// display is a URL without the parts that can hold a secret.
func display(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

var queryPattern = regexp.MustCompile(`\?[^\s"]*`)

// withoutQueries rewrites an error of net/http, which quotes whole URLs, signed ones included.
func withoutQueries(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(printable(queryPattern.ReplaceAllString(err.Error(), "")))
}

// resolveLink reads a link in a server's reply.
func resolveLink(base *url.URL, link string) (*url.URL, error) {
	u, err := base.Parse(link)
	if err != nil || link == "" || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%s gives %w", display(base), errBadLink)
	}
	return u, nil
}
