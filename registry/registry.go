// Package registry lists, downloads, verifies and caches releases of providers and of Terraform and OpenTofu.
//
// It finds releases where the core would: it reads the user's CLI configuration and speaks the registry and mirror
// protocols. It does the installing itself, so that no core's own installer has a part in a verdict.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/tfbisect/tfbisect/release"
)

var (
	// ErrUnknownProvider means that no source has any release of a provider.
	ErrUnknownProvider = errors.New("unknown provider")
	// ErrUnavailable means that a release cannot be had, now or on another try: it is missing, has no build for this
	// platform, or fails verification. Any other error from an install may pass.
	ErrUnavailable = errors.New("release unavailable")
)

// Options says where releases come from and where they are kept. The zero value is Terraform with the user's settings.
type Options struct {
	Core release.Core
	// CacheDir is the cache's folder. Empty means $TFBISECT_CACHE_DIR, or else tfbisect in the user's cache folder.
	CacheDir string
	// Mirror is a packed or unpacked filesystem mirror, or a network mirror's URL. It is then the only source of providers.
	Mirror string
	// CoreDir holds terraform/<version>/terraform and opentofu/<version>/tofu. It is then the only source of cores.
	// The default is $TFBISECT_CORE_DIR.
	CoreDir string
	// ModuleDir is where the user would run the core: it anchors terraform.d/plugins, relative paths in the CLI
	// configuration, and a version manager's choice of core. Empty means the current folder.
	ModuleDir string
	// BackendHost is the host of the module's cloud or remote backend, for which localterraform.com stands in a source.
	BackendHost string
	// Env holds every setting, in the form of [os.Environ]. Nil means the process's own environment.
	Env []string
	// Progress, if set, hears about each download some ten times a second, possibly from several goroutines.
	Progress func(Download)
}

// Download is the state of one transfer.
type Download struct {
	Name    string // a provider's address or a core's name
	Version release.Version
	Bytes   int64
	Total   int64 // zero if the server does not say
	Done    bool  // the last report, whether or not the transfer succeeded
}

// Client installs releases. It is safe for concurrent use, and other processes may share its cache.
type Client struct {
	core        release.Core
	env         environment
	moduleDir   string
	backendHost string
	progress    func(Download)

	config  *cliConfig
	tokens  *tokenStore
	web     *fetcher
	cache   *cache
	methods []method
	cores   source

	endpoints memo[string, endpoint]
	listings  memo[string, Listing]
	installs  memo[artifact, string]
	onPath    memo[release.Core, pathCore]

	lending sync.Mutex
	lenders []lender
}

// Open checks the options and reads the user's CLI configuration. It uses no network and writes nothing.
func Open(opts Options) (*Client, error) {
	core, err := release.ParseCore(string(opts.Core))
	if err != nil {
		return nil, err
	}
	c := &Client{core: core, env: newEnvironment(opts.Env), backendHost: opts.BackendHost, progress: opts.Progress}
	if c.moduleDir, err = filepath.Abs(opts.ModuleDir); err != nil {
		return nil, fmt.Errorf("locating the module: %w", err)
	}
	if c.cache, err = openCache(opts.CacheDir, c.env); err != nil {
		return nil, err
	}
	if c.config, err = loadConfig(core, c.env); err != nil {
		return nil, err
	}
	c.tokens = newTokenStore(core, c.env, c.config)
	c.web = newFetcher(c.env)
	if c.methods, err = c.providerMethods(opts.Mirror); err != nil {
		return nil, err
	}
	if c.cores, err = c.coreSource(cmp.Or(opts.CoreDir, c.env.get("TFBISECT_CORE_DIR"))); err != nil {
		return nil, err
	}
	return c, nil
}

// Close gives up the leases that keep [PruneCache] away from what the client installed.
func (c *Client) Close() error {
	if c.web.used.Load() {
		c.web.client().CloseIdleConnections()
	}
	return c.cache.close()
}

// CacheDir is the absolute path of the cache, which may not exist yet.
func (c *Client) CacheDir() string { return c.cache.dir }

// Tokens lists the registry tokens known so far, for masking. A credentials helper's token joins them once it is used.
func (c *Client) Tokens() []string { return c.tokens.all() }

// listOnce remembers a listing, and gives it in order.
func (c *Client) listOnce(ctx context.Context, name string, list func() (Listing, error)) (Listing, error) {
	listing, err := c.listings.do(ctx, name, func() (Listing, error) {
		l, err := list()
		l.tidy()
		return l, err
	})
	return listing.clone(), err
}

// installOnce remembers where a release was installed. The title names it in an error.
func (c *Client) installOnce(ctx context.Context, name, title string, v release.Version, install func(artifact) (string, error)) (string, error) {
	v, err := release.ParseVersion(string(v))
	if err != nil {
		return "", err
	}
	a := artifact{name, v}
	path, err := c.installs.do(ctx, a, func() (string, error) { return install(a) })
	if err != nil {
		return "", fmt.Errorf("installing %s %s: %w", title, v, err)
	}
	return path, nil
}

// kindError has a message of its own, and matches a sentinel without repeating the sentinel's words.
type kindError struct {
	kind    error
	message string
}

func (e *kindError) Error() string { return e.message }
func (e *kindError) Unwrap() error { return e.kind }

func errorOf(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Sprintf(format, args...)}
}

// errAbsent is the ErrUnavailable of a source that does not claim to have the release, so that the next one is asked.
var errAbsent = fmt.Errorf("%w", ErrUnavailable)
