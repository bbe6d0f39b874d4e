package registry

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestAReleaseOnThisMachineIsReusedOnlyIfItsHashIsLocked(t *testing.T) {
	for name, c := range map[string]struct{ inPluginCache, vouched bool }{
		"in .terraform": {false, true}, "in the plugin cache": {true, true}, "changed since it was locked": {false, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, dataDir, pluginCache := site(t, "1.0.0"), t.TempDir(), t.TempDir()
			lender := dataDir + "/providers"
			if c.inPluginCache {
				lender = pluginCache
			}
			dir := unpacked(t, lender, "1.0.0", "lent")
			hash, err := hashFolder(dir)
			must(t, err)
			if !c.vouched {
				write(t, dir, "terraform-provider-widget_v1.0.0", "lent, and changed")
			}
			client := open(t, Options{Env: append(s.Env(), "TF_PLUGIN_CACHE_DIR="+pluginCache)})
			client.Reuse(dataDir, func(release.Provider, release.Version) []string { return []string{hash} })
			equal(t, installed(t, client, widget, "1.0.0") == "lent", c.vouched)
			equal(t, len(s.Requests(".zip")) == 0, c.vouched)
		})
	}
}
