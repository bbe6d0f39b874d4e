package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bgentry/go-netrc/netrc"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/release"
)

// helperTimeout leaves a person time to unlock a keychain.
const helperTimeout = 2 * time.Minute

// tokenStore finds a host's token in the core's order: the environment, the configuration, the credentials helper.
type tokenStore struct {
	core   release.Core
	env    environment
	fixed  map[svchost.Hostname]string
	helper *helperBlock
	asked  memo[svchost.Hostname, string]

	mu    sync.Mutex
	known []string
}

func newTokenStore(core release.Core, env environment, config *cliConfig) *tokenStore {
	s := &tokenStore{core: core, env: env, fixed: map[svchost.Hostname]string{}, helper: config.helper}
	for host, token := range config.tokens {
		s.fixed[host] = token
		s.remember(token)
	}
	for _, secret := range config.ociSecrets {
		s.remember(secret)
	}
	for _, entry := range env {
		name, token, _ := strings.Cut(entry, "=")
		encoded, ok := strings.CutPrefix(name, "TF_TOKEN_")
		if !ok || token == "" {
			continue
		}
		s.remember(token)
		decoded := strings.NewReplacer("__", "-", "_", ".").Replace(encoded)
		if host, err := svchost.ForComparison(svchost.ForDisplay(decoded)); err == nil {
			s.fixed[host] = token
		}
	}
	return s
}

func (s *tokenStore) remember(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token != "" && !slices.Contains(s.known, token) {
		s.known = append(s.known, token)
	}
}

func (s *tokenStore) rememberPassword(u *url.URL) {
	password, _ := u.User.Password()
	s.remember(password)
}

func (s *tokenStore) all() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.known))
}

// token is "" for a host that has none.
func (s *tokenStore) token(ctx context.Context, host svchost.Hostname) (string, error) {
	if token, ok := s.fixed[host]; ok || s.helper == nil {
		return token, nil
	}
	return s.asked.do(ctx, host, func() (string, error) { return s.askHelper(ctx, host) })
}

func (s *tokenStore) askHelper(parent context.Context, host svchost.Hostname) (string, error) {
	program := s.findHelper()
	if program == "" {
		return "", nil // the cores, too, carry on without it
	}
	ctx, cancel := context.WithTimeout(parent, helperTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, slices.Concat(s.helper.args, []string{"get", host.String()})...)
	cmd.Env = append([]string{}, s.env...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if parent.Err() != nil {
		return "", parent.Err()
	}
	var reply struct {
		Token string `json:"token"`
	}
	if err != nil || json.Unmarshal(out, &reply) != nil {
		// What it printed may be a secret, so it stays out of the message.
		return "", fmt.Errorf("the credentials helper gave no answer for %s: run %s with its args and \"get %[1]s\" to see why", host, program)
	}
	s.remember(reply.Token)
	return reply.Token, nil
}

func (s *tokenStore) findHelper() string {
	want := "terraform-credentials-" + s.helper.name
	for _, plugins := range s.env.pluginDirs(s.core) {
		for _, dir := range []string{plugins, filepath.Join(plugins, platform)} {
			entries, _ := os.ReadDir(dir) // a missing folder has no helper
			for _, entry := range slices.Backward(entries) {
				name, _, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".exe"), "_v")
				if path := filepath.Join(dir, entry.Name()); name == want && isExecutable(path) {
					return path
				}
			}
		}
	}
	return ""
}

// advice says how to give a token for the host.
func (s *tokenStore) advice(host svchost.Hostname) string {
	login := fmt.Sprintf("run \"%s login %s\"", s.core.Command(), host.ForDisplay())
	if strings.Contains(host.String(), ":") { // no shell can name such a variable
		return login + " or add a credentials block to the CLI configuration"
	}
	return login + " or set TF_TOKEN_" + strings.NewReplacer("-", "__", ".", "_").Replace(host.String())
}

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
