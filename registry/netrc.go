package registry

import (
	"cmp"
	"net/url"

	"github.com/bgentry/go-netrc/netrc"
)

// withNetrc adds to the link of a release's file the login that the user's .netrc has for its host, as Terraform does.
func (c *Client) withNetrc(u *url.URL) *url.URL {
	name := ".netrc"
	if onWindows {
		name = "_netrc"
	}
	logins, err := netrc.ParseFile(cmp.Or(c.env.get("NETRC"), c.env.under("HOME", name), c.env.under("USERPROFILE", name)))
	if err != nil || u.User != nil || !isPrivate(u) {
		return u
	}
	for _, host := range []string{u.Host, u.Hostname()} {
		// The default entry would hand its password to any host that a registry links to.
		if machine := logins.FindMachine(host); machine != nil && !machine.IsDefault() {
			c.tokens.remember(machine.Password)
			withLogin := *u
			withLogin.User = url.UserPassword(machine.Login, machine.Password)
			return &withLogin
		}
	}
	return u
}
