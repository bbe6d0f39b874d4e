package testcloud

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

// Versions returns n versions: 1.0.0, 1.1.0 and so on.
func Versions(n int) []release.Version {
	versions := make([]release.Version, n)
	for i := range versions {
		versions[i] = release.Version(fmt.Sprintf("1.%d.0", i))
	}
	return versions
}

// ProviderBinary returns the provider's executable. It runs only under a name such as
// terraform-provider-acme_v1.0.0, from which it learns its type and version.
func ProviderBinary(t testing.TB) string {
	t.Helper()
	return testreleases.Build(t, "internal/testing/testcloud/provider")
}

// Offer adds releases of registry.terraform.io/example/<typ> to the mirror.
// When the sources hold OpenTofu, they appear under its registry's host as well.
func (*Cloud) Offer(t testing.TB, sources testreleases.Sources, typ string, versions ...release.Version) {
	t.Helper()
	hosts := []string{release.Terraform.Host()}
	if _, err := os.Stat(filepath.Join(sources.CoreDir, string(release.OpenTofu))); err == nil {
		hosts = append(hosts, release.OpenTofu.Host())
	}
	binary := ProviderBinary(t)
	for _, host := range hosts {
		for _, v := range versions {
			name := store.Executable(fmt.Sprintf("terraform-provider-%s_v%s", typ, v))
			file := filepath.Join(sources.Mirror, host, "example", typ, string(v), store.Platform, name)
			if err := linkOrCopy(binary, file); err != nil {
				t.Fatal(err)
			}
			// The mirror may be on another file system than the build, and then one copy is enough.
			binary = file
		}
	}
}

func linkOrCopy(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	// Writing to a name that exists would write through its hard link, to the build that all tests share.
	if err := os.Link(from, to); err == nil || os.IsExist(err) {
		return nil
	}
	return tree.CopyFile(from, filepath.Dir(to), filepath.Base(to))
}
