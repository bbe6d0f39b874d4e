package registry

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/release"
)

// lender is a folder in which the core has unpacked providers, with what vouches for them.
type lender struct {
	dir    string
	hashes func(release.Provider, release.Version) []string
}

// Reuse spares the download of a provider that lies in a module's .terraform folder, which is dataDir, or in the user's
// plugin cache. Its files must match one of the hashes that the function gives, such as those of the lock file.
func (c *Client) Reuse(dataDir string, hashes func(release.Provider, release.Version) []string) {
	c.lending.Lock()
	defer c.lending.Unlock()
	c.lenders = append(c.lenders, lender{filepath.Join(dataDir, "providers"), hashes})
	if shared := cmp.Or(c.env.get("TF_PLUGIN_CACHE_DIR"), os.Expand(c.config.pluginCache, c.env.get)); shared != "" {
		c.lenders = append(c.lenders, lender{shared, hashes})
	}
}

// borrow copies a release from a lender into the cache. It gives no folder if none has it, or if it needs no download.
func (c *Client) borrow(ctx context.Context, a artifact) string {
	c.lending.Lock()
	lenders := slices.Clone(c.lenders)
	c.lending.Unlock()
	for _, l := range lenders {
		from := filepath.Join(l.dir, a.name, string(a.version), platform)
		if !a.isIn(from) || c.atHand(ctx, a) {
			continue
		}
		vouching := slices.DeleteFunc(l.hashes(a.provider(), a.version), func(hash string) bool { return !strings.HasPrefix(hash, "h1:") })
		if len(vouching) == 0 {
			continue
		}
		// A lock file is not the publisher's word, so the copy serves only a lock file with the same hashes.
		dir, err := c.cache.install(ctx, newSlot(a, strings.Join(vouching, " ")), func(_, dest string) error {
			if err := tree.Copy(from, dest, "."); err != nil {
				return err
			}
			if hash, err := hashFolder(dest); err != nil || !slices.Contains(vouching, hash) {
				return cmp.Or(err, errAbsent)
			}
			return nil
		})
		if err == nil {
			return dir
		}
	}
	return ""
}

func (c *Client) atHand(ctx context.Context, a artifact) bool {
	listing, _ := c.ProviderReleases(ctx, a.provider())
	return slices.ContainsFunc(listing.Releases, func(r Release) bool { return r.Version == a.version && r.Cached })
}
