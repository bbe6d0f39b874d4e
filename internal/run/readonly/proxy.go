// Package readonly stands between a core and a backend's HTTP API, and lets only reads through.
package readonly

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"
)

var (
	// ErrAbsent means that the core was told that something does not exist, and at once tried to write.
	ErrAbsent = errors.New("the core tried to create what it did not find")
	// ErrWrite means that the core tried any other write.
	ErrWrite = errors.New("the core tried to write")
)

// Proxy is a server on loopback. It has no credentials of its own: the core sends them.
type Proxy struct {
	// URL is what the core is to be given.
	URL string

	server  *http.Server
	forward *httputil.ReverseProxy

	mu           sync.Mutex
	lastNotFound bool
	stopped      error
	// reads are the requests that were passed on.
	reads []*http.Request
}

// StandIn starts a proxy whose URL takes the place of an API's base URL.
func StandIn(api *url.URL, transport http.RoundTripper) (*Proxy, error) {
	p := newProxy(transport)
	return p, p.serve(api.Path, func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme, r.URL.Host, r.Host = api.Scheme, api.Host, api.Host
		p.passReads(w, r)
	})
}

var quiet = log.New(io.Discard, "", 0)

func newProxy(transport http.RoundTripper) *Proxy {
	p := &Proxy{}
	p.forward = &httputil.ReverseProxy{
		Transport: transport, ErrorLog: quiet,
		// A request may be signed, so its query must stay as it is.
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ModifyResponse: func(reply *http.Response) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.lastNotFound = reply.StatusCode == http.StatusNotFound
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			p.stop(w, fmt.Errorf("%s cannot be reached: %w", r.URL.Host, err))
		},
	}
	return p
}

// serve starts the server, and sets its URL, which ends in path.
func (p *Proxy) serve(path string, handler http.HandlerFunc) error {
	p.server = &http.Server{Handler: handler, ErrorLog: quiet, ReadHeaderTimeout: time.Minute}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.URL = (&url.URL{Scheme: "http", Host: listener.Addr().String(), Path: path}).String()
	go func() { _ = p.server.Serve(listener) }()
	return nil
}

func (p *Proxy) passReads(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		p.noteRead(r)
		p.forward.ServeHTTP(w, r)
		return
	}
	p.mu.Lock()
	reason := ErrWrite
	if p.lastNotFound {
		reason = ErrAbsent
	}
	p.mu.Unlock()
	p.stop(w, fmt.Errorf("%w (%s %s)", reason, r.Method, r.URL.Path))
}

func (p *Proxy) noteRead(r *http.Request) {
	header := http.Header{"Authorization": r.Header.Values("Authorization"), "Accept": r.Header.Values("Accept")}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reads = append(p.reads, &http.Request{Method: http.MethodGet, URL: new(*r.URL), Header: header})
}

// LastRead is a request that repeats the core's latest read of a matching path, with its credentials. It may be nil.
func (p *Proxy) LastRead(path *regexp.Regexp) *http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, read := range slices.Backward(p.reads) {
		if path.MatchString(read.URL.Path) {
			return read
		}
	}
	return nil
}

// stop answers with a status that no backend's client retries, or takes for a missing state.
func (p *Proxy) stop(w http.ResponseWriter, reason error) {
	p.mu.Lock()
	if p.stopped == nil {
		p.stopped = reason
	}
	p.mu.Unlock()
	http.Error(w, reason.Error(), http.StatusBadRequest)
}

// Stopped says why the first request since the last call did not get through. It is nil if all did.
func (p *Proxy) Stopped() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	reason := p.stopped
	p.stopped = nil
	return reason
}

// Close stops the proxy.
func (p *Proxy) Close() { _ = p.server.Close() }
