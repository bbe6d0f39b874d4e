package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud/wire"
	"github.com/tfbisect/tfbisect/release"
)

var (
	errExists   = errors.New("already exists")
	errNotFound = errors.New("does not exist")
)

// client talks to the cloud as one release of one provider.
type client struct {
	url      string
	provider string
	version  release.Version

	schemaOnce  sync.Once
	schemaFault wire.Fault
	schemaDiags diag.Diagnostics
}

// schema asks only once, since a schema must not change while a process lives.
func (c *client) schema(ctx context.Context) (wire.Fault, diag.Diagnostics) {
	c.schemaOnce.Do(func() { c.schemaFault, _ = c.begin(ctx, wire.Call{Op: wire.OpSchema}, &c.schemaDiags) })
	return c.schemaFault, c.schemaDiags
}

// begin asks for the call's fault and suffers it. It reports whether the operation may go on.
func (c *client) begin(ctx context.Context, call wire.Call, diags *diag.Diagnostics) (wire.Fault, bool) {
	fault, ok := c.ask(ctx, call, diags)
	return fault, ok && c.suffer(ctx, fault, diags)
}

func (c *client) ask(ctx context.Context, call wire.Call, diags *diag.Diagnostics) (wire.Fault, bool) {
	call.Provider, call.Version = c.provider, c.version
	var fault wire.Fault
	err := c.send(ctx, http.MethodPost, wire.PathCall, call, &fault)
	if fault.Log != "" {
		log.New(log.Writer(), "", 0).Print(fault.Log)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		interrupted(diags)
	default:
		diags.AddError("Cannot reach the test cloud", err.Error())
	}
	return fault, err == nil
}

func (c *client) suffer(ctx context.Context, fault wire.Fault, diags *diag.Diagnostics) bool {
	if fault.Warning != "" {
		diags.AddWarning(fault.Warning, fault.Detail)
	}
	switch {
	case fault.Hang:
		if fault.IgnoreStop {
			ctx = context.WithoutCancel(ctx)
		}
		if req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+wire.PathHang, nil); err == nil {
			if resp, err := http.DefaultClient.Do(req); err == nil {
				resp.Body.Close()
			}
		}
		interrupted(diags)
	case fault.Panic:
		panic(cmp.Or(fault.Error, "the test asked for a crash"))
	case fault.Error != "":
		diags.AddError(fault.Error, fault.Detail)
	default:
		return true
	}
	return false
}

func interrupted(diags *diag.Diagnostics) {
	diags.AddError("Operation interrupted", "The provider was stopped while it waited for the cloud.")
}

// thing cannot be interrupted, so that the provider always learns of a change that it made.
func (c *client) thing(ctx context.Context, method string, in wire.Thing) (wire.Thing, error) {
	var out wire.Thing
	if err := c.send(context.WithoutCancel(ctx), method, wire.PathThing, in, &out); err != nil {
		return out, fmt.Errorf("thing %q %w", in.Name, err)
	}
	return out, nil
}

func (c *client) send(ctx context.Context, method, path string, in, out any) error {
	if c.url == "" {
		return errors.New(wire.EnvURL + " is not set")
	}
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(resp.Body).Decode(out)
	case http.StatusConflict:
		return errExists
	case http.StatusNotFound:
		return errNotFound
	}
	return errors.New(resp.Status)
}
