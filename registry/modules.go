package registry

import (
	"context"
	"fmt"
	"strings"
)

const modulesService = "modules.v1"

// ModuleReleases lists the versions of a module in a registry, which is named as HOST/NAMESPACE/NAME/SYSTEM. It sends
// the same token as for that host's providers. A mirror has no modules, so it always asks the host.
func (c *Client) ModuleReleases(ctx context.Context, module string) (Listing, error) {
	listing, err := c.listings.do(ctx, module, func() (listing Listing, _ error) {
		host, name, _ := strings.Cut(module, "/")
		api, err := c.modules.service(ctx, host, modulesService, fmt.Errorf("%s is not a module registry: check the module's source", host))
		if err != nil {
			return listing, err
		}
		var reply struct {
			Modules []versionsReply `json:"modules"`
		}
		_, err = c.getJSON(ctx, api, &reply, name, "versions")
		if isNotFound(err) || err == nil && len(reply.Modules) == 0 {
			return listing, fmt.Errorf("%s has no module %s: check its source", host, name)
		}
		if err != nil {
			return listing, err
		}
		listing = reply.Modules[0].listing()
		listing.tidy()
		return listing, nil
	})
	return listing.clone(), err
}
