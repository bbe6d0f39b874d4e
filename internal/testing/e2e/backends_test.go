package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/run/readonly"
	"github.com/tfbisect/tfbisect/release"
)

// standIn is as little of each backend's API as reading a state takes. Only what is called prod exists.
func standIn(t *testing.T) *httptest.Server {
	prod := state("x", "v")
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	io.WriteString(zip, prod)
	_ = zip.Close()
	encode := base64.StdEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, query := r.URL.Path, r.URL.Query()
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("TFP-API-Version", "2.6")
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			t.Errorf("the backend got %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusForbidden)

		case path == "/api/v2/ping":
			w.WriteHeader(http.StatusNoContent)
		case strings.HasSuffix(path, "/entitlement-set"):
			io.WriteString(w, `{"data":{"id":"o","type":"entitlement-sets","attributes":{"operations":false}}}`)
		case strings.HasSuffix(path, "/workspaces"):
			io.WriteString(w, `{"data":[{"id":"ws-prod","type":"workspaces","attributes":{"name":"prod"}}]}`)
		case strings.HasSuffix(path, "/workspaces/prod"):
			io.WriteString(w, `{"data":{"id":"ws-prod","type":"workspaces","attributes":{"name":"prod","terraform-version":"latest","execution-mode":"local"}}}`)
		case strings.HasSuffix(path, "/ws-prod/current-state-version"):
			fmt.Fprintf(w, `{"data":{"id":"sv","type":"state-versions","attributes":{"serial":1,"hosted-state-download-url":"http://%s/prod"}}}`, r.Host)

		case path == "/storage/v1/b/bucket/o" && query.Get("prefix") == "named/":
			io.WriteString(w, `{"items":[{"name":"named/prod.tfstate"}]}`)
		case path == "/storage/v1/b/bucket/o":
			io.WriteString(w, `{}`)

		case strings.HasPrefix(path, "/v1/kv/") && query.Has("keys"):
			io.WriteString(w, `["app-env:prod"]`)
		case path == "/v1/kv/app-env:prod":
			fmt.Fprintf(w, `[{"Key":"app-env:prod","Value":%q}]`, encode([]byte(prod)))

		case strings.HasSuffix(path, "/secrets"):
			secret := ""
			if selector := query.Get("labelSelector"); strings.Contains(selector, "Suffix=prod,") || selector == "tfstate=true" {
				secret = fmt.Sprintf(`{"kind":"Secret","apiVersion":"v1","metadata":{"name":"tfstate-default-prod"},"data":{"tfstate":%q}}`, encode(packed.Bytes()))
			}
			fmt.Fprintf(w, `{"kind":"SecretList","apiVersion":"v1","items":[%s]}`, secret)

		case path == "/metadata/endpoints":
			cloud := `{"name":"stand-in","resourceManager":"https://azure.test/","graph":"https://azure.test/","microsoftGraphResourceId":"https://azure.test/",
"authentication":{"loginEndpoint":"https://azure.test/","audiences":["https://azure.test/"],"tenant":"common","identityProvider":"AAD"},
"suffixes":{"storage":"azure.test","keyVaultDns":"azure.test"}}`
			if query.Get("api-version") < "2022" {
				cloud = "[" + cloud + "]"
			}
			io.WriteString(w, cloud)
		case query.Get("comp") == "list":
			w.Header().Set("Content-Type", "application/xml")
			io.WriteString(w, `<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>`)

		case strings.Contains(path, "prod"):
			io.WriteString(w, prod)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// towards sends every request to one server.
type towards struct{ host string }

func (t towards) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL = &url.URL{Scheme: "http", Host: t.host, Path: r.URL.Path, RawQuery: r.URL.RawQuery}
	return http.DefaultTransport.RoundTrip(r)
}

// backendWorld is a module with a backend, in whose block URL and HOST stand for a [standIn]. So does every HTTPS host.
func backendWorld(t *testing.T, block string, more ...releases) *world {
	w := newWorld(t, 1, nil, more...)
	server := standIn(t)
	host := server.Listener.Addr().String()
	proxy, certificate, err := readonly.Intercept(func(string) bool { return false }, towards{host})
	w.must(err)
	t.Cleanup(proxy.Close)
	dir := t.TempDir()
	config := fmt.Sprintf("host \"tfe.test\" {\n  services = { \"tfe.v2\" = \"%s/api/v2/\" }\n}\ncredentials \"tfe.test\" {\n  token = \"made-up\"\n}\n", server.URL)
	w.must(os.WriteFile(filepath.Join(dir, "cli.tfrc"), []byte(config), 0o600))
	w.must(os.WriteFile(filepath.Join(dir, "ca.pem"), certificate, 0o600))
	kubeconfig := fmt.Sprintf(`{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":%q}}]}`, server.URL)
	w.must(os.WriteFile(filepath.Join(dir, "kubeconfig"), []byte(kubeconfig), 0o600))
	w.env = append(w.env, "TF_CLI_CONFIG_FILE="+filepath.Join(dir, "cli.tfrc"), "SSL_CERT_FILE="+filepath.Join(dir, "ca.pem"),
		"HTTPS_PROXY="+proxy.URL, "GCE_METADATA_HOST="+host, "KUBE_CONFIG_PATH="+filepath.Join(dir, "kubeconfig"))
	block = strings.NewReplacer("URL", server.URL, "HOST", host, "; ", "\n", "{ ", "{\n", " }", "\n}").Replace(block)
	w.write(files{"main.tf": "terraform {\n" + block + "\n}\n" + requires + thing})
	w.cloud.Put("x", "v")
	return w
}

const (
	gcsBlock    = `backend "gcs" { bucket = "bucket"; access_token = "made-up"; storage_custom_endpoint = "URL/storage/v1/"; prefix = %q }`
	azureBlock  = `backend "azurerm" { metadata_host = "azure.test"; environment = "stand-in"; storage_account_name = "account"; container_name = "states"; access_key = "bWFkZS11cA=="; key = %q }`
	kubeBlock   = `backend "kubernetes" { secret_suffix = %q }`
	remoteBlock = `backend "remote" { hostname = "tfe.test"; organization = "org"; workspaces { name = %q } }`
	cloudBlock  = `cloud { hostname = "tfe.test"; organization = "org"; workspaces { name = %q } }`
	noState     = "the backend holds no state"
)

func TestAStateIsReadAndNoneIsCreated(t *testing.T) {
	for name, block := range map[string]string{"gcs": gcsBlock, "azurerm": azureBlock, "kubernetes": kubeBlock, "remote": remoteBlock, "cloud": cloudBlock} {
		t.Run(name+" with a state", func(t *testing.T) { backendWorld(t, fmt.Sprintf(block, "prod")).works() })
		t.Run(name+" without", func(t *testing.T) {
			backendWorld(t, fmt.Sprintf(block, "staging")).run("run").exits(1).says(noState)
		})
	}
}

func TestAWorkspaceIsReadWithNoLockAndNoDefaultState(t *testing.T) {
	for name, block := range map[string]string{"gcs": fmt.Sprintf(gcsBlock, "named"), "consul": `backend "consul" { address = "HOST"; path = "app" }`} {
		t.Run(name, func(t *testing.T) {
			w := backendWorld(t, block)
			w.works("--workspace", "prod")
			w.run("run", "--workspace", "staging").exits(1).says(`no workspace "staging"`)
		})
	}
}

func TestAStateThatHasGoneSinceInitIsNotCreatedAgain(t *testing.T) {
	for name, block := range map[string]string{"gcs": gcsBlock, "kubernetes": kubeBlock} {
		t.Run(name, func(t *testing.T) {
			w := backendWorld(t, fmt.Sprintf(block, "prod"))
			w.plain(release.Terraform, core, "init")
			w.works()
			record, err := os.ReadFile(filepath.Join(w.dir, ".terraform", "terraform.tfstate"))
			w.must(err)
			w.write(files{".terraform/terraform.tfstate": strings.ReplaceAll(string(record), `"prod"`, `"gone"`)})
			w.run("run").exits(1).says(noState)
		})
	}
}

func TestABackendThatCannotBeReadWithoutAWriteIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		block, says string
		args        []string
	}{
		"a missing tag": {`cloud { hostname = "tfe.test"; organization = "org"; workspaces { tags = ["app"] } }`, "/relationships/tags", []string{"--workspace", "prod"}},
		"no guard":      {`backend "etcdv3" { endpoints = ["URL"] }`, "an empty state", nil},
		"unknown":       {`backend "new" { address = "URL" }`, "does not know", nil},
		"an old core":   {fmt.Sprintf(kubeBlock, "prod"), "before Terraform 1.6.0", []string{"--core-version", "1.3.9"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := backendWorld(t, c.block, releases{"terraform": {"1.3.9", core}})
			w.run(append([]string{"run"}, c.args...)...).exits(1).says(c.says, "--state -")
		})
	}
}
