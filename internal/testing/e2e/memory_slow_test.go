//go:build slow

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	psutil "github.com/shirou/gopsutil/v4/process"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
)

func TestSlowMemoryWhileInstallingAGigabyte(t *testing.T) {
	w := newWorld(t, 0, files{"main.tf": requires + thing})
	release, site := t.TempDir(), testregistry.New(t)
	w.must(os.Link(testcloud.ProviderBinary(t), filepath.Join(release, "terraform-provider-acme_v1.0.0")))
	w.must(os.WriteFile(filepath.Join(release, "ballast"), nil, 0o600))
	w.must(os.Truncate(filepath.Join(release, "ballast"), 1<<30))
	site.AddProvider("example/acme", "1.0.0", release)
	w.env, w.sources.Mirror = append(w.env, site.Env()...), ""
	p := w.start("run", "--plan-only")
	var most uint64
	w.until("the trial ends", func() bool {
		if memory, err := (&psutil.Process{Pid: int32(p.cmd.Process.Pid)}).MemoryInfo(); err == nil {
			most = max(most, memory.RSS)
		}
		return p.stdout.String() != "" || strings.Contains(p.stderr.String(), "tfbisect:")
	})
	p.wait().exits(0).says("is good")
	if t.Logf("at most %d MB resident", most/1e6); most == 0 || most > 100e6 {
		t.Error("the limit is 100 MB")
	}
}
