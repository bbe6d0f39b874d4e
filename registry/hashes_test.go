package registry_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/registry"
)

func TestTheBuildsThatAMirrorGivesNoHashOfAreHashed(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "1.0.0.json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"archives": {"plan9_386": {"url": "bare.zip"}, "plan9_arm": {"url": "listed.zip", "hashes": ["h1:x"]}}}`)
		case "bare.zip":
			archive := zip.NewWriter(w)
			_, _ = archive.Create("terraform-provider-acme")
			_ = archive.Close()
		default:
			t.Errorf("%s was fetched", r.URL.Path)
		}
	}))
	defer mirror.Close()
	client, err := registry.Open(registry.Options{CacheDir: t.TempDir(), Mirror: mirror.URL, Env: []string{"HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	hashes, err := client.UnlistedHashes(t.Context(), "registry.terraform.io/example/acme", "1.0.0")
	if err != nil || len(hashes) != 1 || !strings.HasPrefix(hashes[0], "h1:") {
		t.Errorf("got %v, %v", hashes, err)
	}
}
