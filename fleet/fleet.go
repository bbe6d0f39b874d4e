// Package fleet runs trials on other machines, with Temporal. It is a second driver of the same planners,
// over the same sandbox, and the only package that links Temporal.
//
// A [Client] is a bisect.Fleet for the side that asks, and [Client.Serve] makes a process a worker.
// Whoever holds the fleet's key can run code on the workers.
//
// These limits of one run are worked out, not measured. Its input is one payload of 2 MB, at 1 to 2 KB a module. A module
// and a large result each travel in at most 256 parts of 1 MiB. One trial may find 1.5 MiB, compressed, and all of a
// module's trials 36 MiB divided by two more than its workers. A module's history has some 10 events a trial, far below
// the server's limit of 51,200.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
)

// KeyVariable names the secret text that clients and workers share.
const KeyVariable = "TFBISECT_FLEET_KEY"

// DefaultTaskQueue is the pool of workers, unless the options name another.
const DefaultTaskQueue = "tfbisect"

// Options say how to reach a fleet.
type Options struct {
	// Address is the Temporal server's, as HOST:PORT. By default Temporal's own settings give it.
	Address   string `flag:"temporal" in:"bisect sweep check attach worker" group:"fleet" help:"the Temporal server, as *HOST:PORT*, through which workers on other machines run the trials; also set TFBISECT_FLEET_KEY"`
	TaskQueue string `flag:"task-queue" in:"bisect sweep check worker" group:"fleet" help:"the *name* of the Temporal task queue that the workers serve"`
	// Env holds the key, and Temporal's settings for namespace, TLS and API key. Nil means the process's own.
	// A worker's trials run in it.
	Env []string
	// OnNote, if set, hears what is worth telling a person. It may be called from several goroutines.
	OnNote func(string)
}

// Client is a connection to a fleet.
type Client struct {
	options  Options
	temporal client.Client
	codec    *codec
	// pool names the namespace and task queue, and so whose credentials a worker has.
	pool string
	// version is this program's, as [ownVersion] gives it.
	version string
}

// Dial connects to the fleet's server.
func Dial(ctx context.Context, options Options) (*Client, error) {
	options.TaskQueue = cmp.Or(options.TaskQueue, DefaultTaskQueue)
	if options.Env == nil {
		options.Env = os.Environ()
	}
	key := strings.TrimSpace(environ.Get(options.Env, KeyVariable))
	if key == "" {
		return nil, errors.New("a fleet needs " + KeyVariable + ", a secret text that clients and workers share: make one with `openssl rand -base64 32`")
	}
	codec, err := newCodec(key)
	if err != nil {
		return nil, err
	}
	settings, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: environment(options.Env)})
	if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	settings.HostPort, settings.DataConverter = cmp.Or(options.Address, settings.HostPort), codec.converter()
	settings.FailureConverter = temporal.NewDefaultFailureConverter(temporal.DefaultFailureConverterOptions{
		DataConverter: settings.DataConverter, EncodeCommonAttributes: true,
	})
	settings.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	c := &Client{options: options, codec: codec, version: ownVersion(), pool: url.QueryEscape(cmp.Or(settings.Namespace, client.DefaultNamespace) + "/" + options.TaskQueue)}
	if c.temporal, err = client.DialContext(ctx, settings); err != nil {
		return nil, fmt.Errorf("the Temporal server at %s cannot be reached (%w): check --temporal, and TEMPORAL_TLS and TEMPORAL_API_KEY if it needs them",
			cmp.Or(settings.HostPort, client.DefaultHostPort), err)
	}
	return c, nil
}

// Close ends the connection. Runs go on without it.
func (c *Client) Close() { c.temporal.Close() }

func (c *Client) note(format string, args ...any) {
	if c.options.OnNote != nil {
		c.options.OnNote(fmt.Sprintf(format, args...))
	}
}

type environment []string

func (e environment) Environ() []string { return e }

func (e environment) LookupEnv(name string) (string, bool) {
	value := environ.Get(e, name)
	return value, value != ""
}
