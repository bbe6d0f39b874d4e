// Package testcloud is a small cloud inside the test process, with a real provider for it whose releases fail as
// the test says. Tests use it to cause faults for real, and to see what is left behind.
//
//	resource "acme_thing" "x" {
//	  name   = "x"  # unique in the cloud; a change replaces the thing; the id, and what imports it
//	  value  = "v"  # optional
//	  memo   = "s"  # optional, and kept only in state
//	  skip_destroy = true # optional: a destroy leaves the thing
//	}
//	data "acme_thing" "x" { name = "x" }
//
// A provider of any type serves acme_thing. One of type "other" or "other-beta" serves other_thing too.
//
// A test calls [New], offers the provider's releases with [Cloud.Offer], and chooses their faults with [Cloud.OnCall]. It
// runs tfbisect with [Cloud.Env], and afterwards [Cloud.Things] must be empty.
//
// The provider is a Go module of its own, which keeps terraform-plugin-* out of the root's go.mod. After a change of the
// root's requirements, run go mod tidy in both.
package testcloud

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud/wire"
)

type (
	// Op is an operation of the provider.
	Op = wire.Op
	// Call is an operation that the provider is about to carry out.
	Call = wire.Call
	// Fault is what goes wrong in an operation.
	Fault = wire.Fault
)

// The provider's operations.
const (
	OpSchema    = wire.OpSchema
	OpConfigure = wire.OpConfigure
	OpValidate  = wire.OpValidate
	OpUpgrade   = wire.OpUpgrade
	OpPlan      = wire.OpPlan
	OpCreate    = wire.OpCreate
	OpRead      = wire.OpRead
	OpUpdate    = wire.OpUpdate
	OpDelete    = wire.OpDelete
	OpImport    = wire.OpImport
	OpReadData  = wire.OpReadData
)

// Cloud holds things by name. Its methods are safe to call at any time, also from the hook.
type Cloud struct {
	url string

	mu     sync.Mutex
	things map[string]string
	calls  []Call
	hook   func(Call) Fault
}

// New starts an empty cloud on loopback, which closes when the test ends.
func New(t testing.TB) *Cloud {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &Cloud{url: "http://" + listener.Addr().String(), things: map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc(wire.PathCall, serveJSON(c.call))
	mux.HandleFunc(wire.PathThing, serveJSON(c.thing))
	mux.HandleFunc(wire.PathHang, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	// Unlike httptest's server, this one closes without waiting for a hook that still blocks.
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return c
}

// Env is what the provider needs in its environment, as KEY=value.
func (c *Cloud) Env() []string { return []string{wire.EnvURL + "=" + c.url} }

// OnCall sets the hook that decides each operation's fault, before the operation has any effect. Calls may be
// concurrent. The hook may block: if the core stops the provider meanwhile, the operation fails and changes nothing.
func (c *Cloud) OnCall(hook func(Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hook = hook
}

// Calls lists the operations begun so far, in order.
func (c *Cloud) Calls() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Things lists the names that exist, sorted.
func (c *Cloud) Things() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.things))
}

// Put creates or changes a thing behind the provider's back.
func (c *Cloud) Put(name, value string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.things[name] = value
}

// Value is a thing's value, or empty if there is no such thing.
func (c *Cloud) Value(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.things[name]
}

func (c *Cloud) call(_ string, call Call) (Fault, int) {
	c.mu.Lock()
	c.calls = append(c.calls, call)
	hook := c.hook
	c.mu.Unlock()
	if hook == nil {
		return Fault{}, http.StatusOK
	}
	return hook(call), http.StatusOK
}

func (c *Cloud) thing(method string, thing wire.Thing) (wire.Thing, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, exists := c.things[thing.Name]
	switch {
	case method == http.MethodPost && exists:
		return thing, http.StatusConflict
	case method != http.MethodPost && !exists:
		return thing, http.StatusNotFound
	case method == http.MethodGet:
		thing.Value = value
	case method == http.MethodDelete:
		delete(c.things, thing.Name)
	default:
		c.things[thing.Name] = thing.Value
	}
	return thing, http.StatusOK
}

func serveJSON[In, Out any](answer func(method string, in In) (Out, int)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, status := answer(r.Method, in)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(out) // the provider may have gone
	}
}
