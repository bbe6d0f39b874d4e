package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/run/readonly"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// backendType says what keeps one type of backend from being written while its state is read. Both init and state pull
// open the selected workspace, and most backends create one that they do not find. So init runs in the default
// workspace, and another is selected only once it has been listed.
type backendType struct {
	// writes is what the backend may write all the same. Without a guard, such a backend is refused.
	writes string
	// guard prevents that, or says why it cannot.
	guard func(*reading, context.Context) error
	// since is the first release of Terraform in which the guard works.
	since release.Version
}

const createsState = "a lock and an empty state, if the default workspace has no state"

// backendTypes is from the source of both cores. A type that is not in it is refused.
var backendTypes = map[string]backendType{
	// These open the default workspace without a write, and any other that they list.
	"": {}, "local": {}, "inmem": {}, "s3": {}, "oss": {}, "cos": {}, "oci": {},
	// These have one state, and only fetch it.
	"http": {}, "artifactory": {}, "etcd": {}, "atlas": {},

	"consul":     {writes: "a lock on any workspace but the default", guard: (*reading).guardConsul},
	"manta":      {writes: "a lock on any workspace but the default", guard: (*reading).guardManta},
	"pg":         {writes: "its schema, table and index", guard: (*reading).guardPostgres, since: "0.14.0"},
	"gcs":        {writes: createsState, guard: (*reading).guardGCS, since: "1.4.0"},
	"azurerm":    {writes: createsState, guard: (*reading).guardAzure},
	"kubernetes": {writes: createsState, guard: (*reading).guardKubernetes, since: "1.6.0"},
	"remote":     {writes: "a workspace that does not exist", guard: (*reading).guardRemote},
	"cloud":      {writes: "a workspace, project or tag that does not exist", guard: (*reading).guardCloud},

	"etcdv3":      {writes: createsState},
	"swift":       {writes: "its container"},
	"state_store": {writes: "a default workspace, and whatever its provider chooses to"},
}

// reading is one attempt to read a backend's state, with what guards the backend meanwhile.
type reading struct {
	*workdir
	backend module.Backend
	// given has the settings from -backend-config, which win over the block's.
	given map[string]string

	// forced are settings that win over all of the user's.
	forced map[string]cty.Value
	// forListing are settings that win over the forced ones while workspaces are listed.
	forListing map[string]cty.Value
	// absent matches the error that a guarded core gives where there is no state. It may be nil.
	absent *regexp.Regexp
	// proxy may be nil.
	proxy     *readonly.Proxy
	transport *http.Transport
}

// guard makes the backend safe to read, or refuses it.
func (r *reading) guard(ctx context.Context) error {
	kind, known := backendTypes[r.backend.Type]
	core := r.session.Core
	switch {
	case !known:
		return r.refuse(errors.New("it is of a type that tfbisect does not know"))
	case kind.writes == "":
		return nil
	case kind.guard == nil:
		return r.refuse(fmt.Errorf("opening it may write %s", kind.writes))
	case core.Name == release.Terraform && kind.since != "" && core.Version.Compare(kind.since) < 0:
		return r.refuse(fmt.Errorf("opening it may write %s, which cannot be prevented before Terraform %s", kind.writes, kind.since))
	}
	err := kind.guard(r, ctx)
	if err != nil && ctx.Err() == nil {
		return r.refuse(fmt.Errorf("opening it may write %s, and %w", kind.writes, err))
	}
	return err
}

func (r *reading) refuse(why error) error {
	return fmt.Errorf("the state is not read from the %s backend, since %w. Pass the state yourself: `%s state pull | tfbisect ... --state -`",
		r.backend.Type, why, r.s.cfg.Scenario.Core.Command())
}

func (r *reading) close() {
	if r.proxy != nil {
		r.proxy.Close()
		r.transport.CloseIdleConnections()
	}
}

// setting is the value that the user gave one of the backend's settings. It is empty if they gave none.
func (r *reading) setting(name string) (string, error) {
	written, isWritten := r.backend.Settings[name]
	value := cmp.Or(r.given[name], written)
	if isWritten && value == "" {
		return "", fmt.Errorf("preventing that needs its %s as a plain string", name)
	}
	return value, nil
}

func (r *reading) guardConsul(context.Context) error {
	r.forced = map[string]cty.Value{"lock": cty.False}
	return nil
}

func (r *reading) guardManta(context.Context) error {
	if r.s.cfg.Workspace != "default" {
		return errors.New("no setting prevents that")
	}
	return nil
}

var noTable = regexp.MustCompile(`relation "[^"]+" does not exist`)

func (r *reading) guardPostgres(context.Context) error {
	r.forced = map[string]cty.Value{"skip_schema_creation": cty.True, "skip_table_creation": cty.True, "skip_index_creation": cty.True}
	r.absent = noTable
	return nil
}

// unwritableSuffix can be part of no name in Kubernetes.
const unwritableSuffix = "READ_ONLY"

var noSecret = regexp.MustCompile(`secret name \S+` + unwritableSuffix + `\s+is\s+invalid`)

// guardKubernetes relies on Terraform finding a state by its labels, while it checks the name of a lock or a secret
// before it writes one. OpenTofu finds the state by that name too.
func (r *reading) guardKubernetes(context.Context) error {
	if r.session.Core.Name == release.OpenTofu {
		return errors.New("no setting of OpenTofu prevents that")
	}
	suffix, err := r.setting("secret_suffix")
	if err != nil {
		return err
	}
	if suffix == "" {
		return errors.New("preventing that needs its secret_suffix, which --backend-config can give")
	}
	r.forced = map[string]cty.Value{
		"secret_suffix": cty.StringVal(unwritableSuffix),
		"labels":        cty.MapVal(map[string]cty.Value{"tfstateSecretSuffix": cty.StringVal(suffix)}),
	}
	r.forListing = map[string]cty.Value{"secret_suffix": cty.StringVal(suffix)}
	// The user's labels may replace one that the state is looked up by, so not finding it then proves nothing.
	_, written := r.backend.Settings["labels"]
	_, given := r.given["labels"]
	if !written && !given {
		r.absent = noSecret
	}
	return nil
}

func (r *reading) guardGCS(context.Context) error {
	endpoint, err := r.setting("storage_custom_endpoint")
	if err != nil {
		return err
	}
	env := r.session.Env
	// With this variable, Google's client goes to the emulator whatever the endpoint is.
	if env["STORAGE_EMULATOR_HOST"] != "" {
		return errors.New("that cannot be prevented while STORAGE_EMULATOR_HOST is set")
	}
	endpoint = cmp.Or(endpoint, env["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT"], env["GOOGLE_STORAGE_CUSTOM_ENDPOINT"], "https://storage.googleapis.com/storage/v1/")
	api, err := url.Parse(endpoint)
	if err != nil || api.Host == "" {
		return errors.New("preventing that needs its storage_custom_endpoint as a URL")
	}
	if err := r.standIn(api); err != nil {
		return err
	}
	r.forced = map[string]cty.Value{"storage_custom_endpoint": cty.StringVal(r.proxy.URL)}
	return nil
}

func (r *reading) standIn(api *url.URL) (err error) {
	r.transport = registry.NewTransport(pairs(r.session.Env))
	r.proxy, err = readonly.StandIn(api, r.transport)
	return err
}

func (r *reading) guardRemote(ctx context.Context) error {
	host, err := r.setting("hostname")
	if err != nil {
		return err
	}
	host = cmp.Or(host, root.HCPTerraform)
	r.forced = map[string]cty.Value{"hostname": cty.StringVal(host)}
	return r.divertHost(ctx, host)
}

var noWorkspace = regexp.MustCompile(`failed to find workspace`)

func (r *reading) guardCloud(ctx context.Context) error {
	host, err := r.setting("hostname")
	if err != nil {
		return err
	}
	// A cloud block may have its workspace from nowhere else. With the variable, the core checks that it exists.
	if r.s.cfg.Workspace != "default" {
		r.session.Env["TF_WORKSPACE"] = r.s.cfg.Workspace
		r.absent = noWorkspace
	}
	return r.divertHost(ctx, cmp.Or(host, r.session.Env["TF_CLOUD_HOSTNAME"], root.HCPTerraform))
}

// divertHost has the core find a proxy where it looks for the API of a cloud or remote backend.
func (r *reading) divertHost(ctx context.Context, host string) error {
	api, err := r.s.registry.BackendAPI(ctx, host)
	if err != nil {
		return fmt.Errorf("preventing that needs the address of its API: %w", err)
	}
	if err := r.standIn(api); err != nil {
		return err
	}
	config, err := r.s.registry.BackendConfig(host, r.proxy.URL)
	if err != nil {
		return err
	}
	return os.WriteFile(r.cliConfig(), []byte(config), 0o600)
}

// guardAzure intercepts HTTPS, since no setting gives the URL of a storage account.
func (r *reading) guardAzure(context.Context) error {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return errors.New("that cannot be prevented on this system, where the core ignores SSL_CERT_FILE")
	}
	r.transport = registry.NewTransport(pairs(r.session.Env))
	isStorage := func(host string) bool { return strings.Contains(host, ".blob.") }
	proxy, certificate, err := readonly.Intercept(isStorage, r.transport)
	if err != nil {
		return err
	}
	r.proxy = proxy
	trusted, err := r.tempFile("proxy.pem", certificate)
	// Azure's CLI, which the core may run to sign in, reads REQUESTS_CA_BUNDLE. Plain HTTP is only for a machine's own
	// identity, which no proxy can ask for.
	maps.Copy(r.session.Env, map[string]string{
		"HTTPS_PROXY": proxy.URL, "https_proxy": proxy.URL, "HTTP_PROXY": "", "http_proxy": "", "NO_PROXY": "", "no_proxy": "",
		"SSL_CERT_FILE": trusted, "REQUESTS_CA_BUNDLE": trusted,
	})
	return err
}
