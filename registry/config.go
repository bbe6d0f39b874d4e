package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// cliConfig is what matters here of the core's CLI configuration.
type cliConfig struct {
	tokens       map[svchost.Hostname]string
	services     map[svchost.Hostname]map[string]string
	helper       *helperBlock
	installation []method // nil without a provider_installation block
	warnings     []string
	pluginCache  string
	// oci is the text of OpenTofu's blocks for OCI registries, and ociSecrets the passwords and tokens in it.
	oci        string
	ociSecrets []string
}

type helperBlock struct {
	name string
	args []string
}

func newConfig() *cliConfig {
	return &cliConfig{tokens: map[svchost.Hostname]string{}, services: map[svchost.Hostname]map[string]string{}}
}

// loadConfig reads the files that the core would, in its order: later ones win.
func loadConfig(core release.Core, env environment) (*cliConfig, error) {
	config := newConfig()
	for _, path := range configFiles(core, env) {
		data, err := textfile.Read(path, maxSmallFile)
		if errors.Is(err, fs.ErrNotExist) {
			config.warnings = append(config.warnings, fmt.Sprintf("the CLI configuration %s that the environment names does not exist, so the defaults apply", filepath.Base(path)))
			continue
		}
		if err == nil {
			err = config.parse(data)
		}
		if err != nil {
			return nil, fmt.Errorf("the CLI configuration %s: %w; correct it, or set TF_CLI_CONFIG_FILE to another file", path, err)
		}
	}
	// Terraform knows no such blocks.
	if core != release.OpenTofu {
		config.oci = ""
	}
	return config, nil
}

func configFiles(core release.Core, env environment) []string {
	if path := cmp.Or(env.get("TF_CLI_CONFIG_FILE"), env.get("TERRAFORM_CONFIG")); path != "" {
		return []string{path}
	}
	var paths []string
	if path := env.configFile(core); path != "" {
		paths = append(paths, path)
	}
	dir := env.configDir(core)
	entries, _ := os.ReadDir(dir) // most users have none
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".tfrc") || strings.HasSuffix(name, ".tfrc.json") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// ModuleConfig is a CLI configuration with the user's blocks for credentials and hosts and nothing else:
// what a core needs to fetch private modules or read remote state. It holds secrets.
func (c *Client) ModuleConfig() string { return c.config.moduleConfig() }

// AliasConfig is what a core needs, beside [Client.ModuleConfig], to fetch modules from localterraform.com without
// the backend that gives that name its meaning. It holds a secret, and is empty without [Options.BackendHost].
func (c *Client) AliasConfig(ctx context.Context) string {
	if !c.isAlias(aliasHost) || c.backendHost == aliasHost {
		return ""
	}
	// If this fails, the core says so for any module that needs it.
	api, err := c.discover(ctx, aliasHost, modulesService, errors.ErrUnsupported)
	if err != nil {
		return ""
	}
	config := newConfig()
	config.services[aliasHost] = map[string]string{modulesService: api.base.String()}
	if token, _ := c.tokens.token(ctx, api.tokenHost); token != "" {
		config.tokens[svchost.Hostname(aliasHost)] = token
	}
	return config.moduleConfig()
}

// BackendConfig is [Client.ModuleConfig], but sends the core to another URL for the API of a backend's host.
func (c *Client) BackendConfig(hostname, api string) (string, error) {
	host, err := svchost.ForComparison(hostname)
	if err != nil {
		return "", err
	}
	config := *c.config
	config.services = maps.Clone(config.services)
	config.services[host] = map[string]string{}
	for _, service := range backendServices {
		config.services[host][service] = api
	}
	return config.moduleConfig(), nil
}

func (c *cliConfig) moduleConfig() string {
	var b strings.Builder
	for _, host := range slices.Sorted(maps.Keys(c.tokens)) {
		fmt.Fprintf(&b, "credentials %s {\n  token = %s\n}\n", quote(host.ForDisplay()), quote(c.tokens[host]))
	}
	if c.helper != nil {
		fmt.Fprintf(&b, "credentials_helper %s {\n  args = %s\n}\n", quote(c.helper.name), quoteAll(c.helper.args))
	}
	for _, host := range slices.Sorted(maps.Keys(c.services)) {
		fmt.Fprintf(&b, "host %s {\n  services = {\n", quote(host.ForDisplay()))
		for _, id := range slices.Sorted(maps.Keys(c.services[host])) {
			fmt.Fprintf(&b, "    %s = %s\n", quote(id), quote(c.services[host][id]))
		}
		b.WriteString("  }\n}\n")
	}
	return b.String() + c.oci
}

// quote writes a string for HCL 1, in which a bare "${" would switch off escapes.
func quote(s string) string { return strings.ReplaceAll(strconv.Quote(s), "${", `\u0024{`) }

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
