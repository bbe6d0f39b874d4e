// Package testregistry serves, on loopback, a registry of providers and modules, a network mirror and the release sites of Terraform and
// OpenTofu. What it serves has real checksums and signatures, and any reply can be made to fail.
package testregistry

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// Server is all the sites in one. Its methods may be called while it serves.
type Server struct {
	t      testing.TB
	dir    string
	plain  *httptest.Server // for host blocks and release sites, since not every platform's core reads SSL_CERT_FILE
	secure *httptest.Server // for discovery and the mirror, which must have TLS

	mu       sync.Mutex
	replies  map[string]http.HandlerFunc // by path
	lists    map[string]object           // the entries of each list of releases, by version
	token    string
	faults   []*injection
	requests []Request
}

// Request is a request that the server has had.
type Request struct {
	Path   string
	Header http.Header
}

// New starts an empty server, which stops when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir(), replies: map[string]http.HandlerFunc{}, lists: map[string]object{}}
	s.publish("/.well-known/terraform.json", document(object{"providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/"}))
	s.plain, s.secure = httptest.NewServer(http.HandlerFunc(s.serve)), httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.secure.Config.ErrorLog = log.New(io.Discard, "", 0) // some tests mean the handshake to fail
	s.secure.StartTLS()
	t.Cleanup(func() {
		for _, server := range []*httptest.Server{s.plain, s.secure} {
			server.CloseClientConnections()
			server.Close()
		}
	})
	s.write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.secure.Certificate().Raw}))
	s.write("key.asc", []byte(s.key(Signed).armor))
	s.write("cli.tfrc", []byte(s.Config()))
	return s
}

// URL is the server's plain HTTP address, without a final slash.
func (s *Server) URL() string { return s.plain.URL }

// Host is the registry's own name, for provider addresses that are found by discovery.
func (s *Server) Host() string { return strings.TrimPrefix(s.secure.URL, "https://") }

// MirrorURL is the network mirror's address.
func (s *Server) MirrorURL() string { return s.secure.URL + "/mirror/" }

// Config is a CLI configuration that puts the server in the place of both public registries.
func (s *Server) Config() string {
	services := fmt.Sprintf(`{ "providers.v1" = "%s/v1/providers/", "modules.v1" = "%[1]s/v1/modules/" }`, s.URL())
	return fmt.Sprintf("host %q {\n  services = %s\n}\nhost %q {\n  services = %[2]s\n}\n", "registry.terraform.io", services, "registry.opentofu.org")
}

// Env points tfbisect, or a core, at the server for all its downloads. Append it to the rest of the environment.
func (s *Server) Env() []string {
	key := filepath.Join(s.dir, "key.asc")
	return []string{
		"TF_CLI_CONFIG_FILE=" + filepath.Join(s.dir, "cli.tfrc"),
		// The repositories that its providers name are made up.
		"GIT_ALLOW_PROTOCOL=file",
		"SSL_CERT_FILE=" + filepath.Join(s.dir, "cert.pem"),
		"TFBISECT_TERRAFORM_RELEASES_URL=" + s.URL(),
		"TFBISECT_TERRAFORM_KEY_FILE=" + key,
		"TFBISECT_OPENTOFU_RELEASES_URL=" + s.URL() + "/tofu",
		"TFBISECT_OPENTOFU_KEY_FILE=" + key,
	}
}

// RequireToken makes the registry's and the mirror's JSON answer 401 to requests without the token.
func (s *Server) RequireToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token = token
}

// Requests lists the requests so far whose path ends in suffix.
func (s *Server) Requests(suffix string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []Request
	for _, r := range s.requests {
		if strings.HasSuffix(r.Path, suffix) {
			found = append(found, r)
		}
	}
	return found
}

// serve notes a request, and answers it with a fault or else soundly.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.URL.Path, r.Header.Clone()})
	fault, reply := s.takeFault(r.URL.Path), s.soundReply(r)
	s.mu.Unlock()
	if fault != nil {
		fault(w, r, reply)
	} else {
		reply(w, r)
	}
}

// mirroredHost is the part of a mirror's paths that makes no difference here.
var mirroredHost = regexp.MustCompile(`^/mirror/[^/]+`)

func (s *Server) soundReply(r *http.Request) http.HandlerFunc {
	path := mirroredHost.ReplaceAllString(r.URL.Path, "/mirror")
	private := strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, "/mirror/")
	switch {
	case private && s.token != "" && r.Header.Get("Authorization") != "Bearer "+s.token:
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }
	case s.replies[path] == nil:
		return http.NotFound
	}
	return s.replies[path]
}

func (s *Server) publish(path string, reply http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies[path] = reply
}

func document(body object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // the client may have gone
	}
}

func file(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) }
}

func (s *Server) write(name string, data []byte) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(s.t, os.WriteFile(path, data, 0o644))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("test registry: %v", err)
	}
}

type object = map[string]any
