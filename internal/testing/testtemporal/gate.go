package testtemporal

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
)

// Gate puts TLS and an API key in front of the server, which has neither. It returns the address to connect to, and
// the file of the certificate to trust.
func (s *Server) Gate(apiKey string) (address, authority string) {
	s.t.Helper()
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: s.Address}) },
		Transport: transport, ErrorLog: quiet,
		ModifyResponse: func(r *http.Response) error {
			// A gRPC error is all headers, and must not be flushed ahead of an empty body. It goes as trailers instead.
			for _, name := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
				if values := r.Header.Values(name); values != nil {
					r.Header.Del(name)
					if r.Trailer == nil {
						r.Trailer = http.Header{}
					}
					r.Trailer[name] = values
				}
			}
			return nil
		},
	}
	gate := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	gate.EnableHTTP2, gate.Config.ErrorLog = true, quiet
	gate.StartTLS()
	s.t.Cleanup(gate.Close)
	authority = filepath.Join(s.t.TempDir(), "authority.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gate.Certificate().Raw}), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return gate.Listener.Addr().String(), authority
}
