package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

func TestInstallerFillsTheStoreFromRegistries(t *testing.T) {
	server := testregistry.New(t)
	from := installer{env: append([]string{"HOME=" + t.TempDir()}, server.Env()...)}
	into := store.Store(t.TempDir())
	for r, name := range map[store.Release]string{
		random:                                "terraform-provider-random_v3.5.0",
		{Name: "terraform", Version: "1.8.5"}: store.Executable(release.Terraform.Command()),
		{Name: "opentofu", Version: "1.9.1"}:  store.Executable(release.OpenTofu.Command()),
	} {
		published := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(published, []byte(r.String()), 0o755); err != nil {
			t.Fatal(err)
		}
		if core, ok := r.Core(); ok {
			server.AddCore(core, string(r.Version), published)
		} else {
			server.AddProvider("hashicorp/"+r.Name, string(r.Version), filepath.Dir(published))
		}
		if err := fill(t.Context(), into, from.download, []store.Release{r}, io.Discard); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(into.Folder(r), name)); err != nil || string(got) != r.String() {
			t.Errorf("%s was stored as %q (%v)", r, got, err)
		}
	}
}
