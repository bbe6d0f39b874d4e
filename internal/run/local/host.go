// Package local carries out jobs on this machine: it opens a module's sandbox, runs its trials in a pool of
// goroutines, and keeps the journal.
package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// Host is what the modules of one command share. It is safe for concurrent use.
type Host struct {
	Sources registry.Options
	// Keep and Abort are as in a [sandbox.Config].
	Keep  bool
	Abort <-chan struct{}

	mu sync.Mutex
	// registries are shared between modules, so that each provider is listed once.
	registries map[string]*registry.Client
}

func (h *Host) registry(core release.Core, dir, backendHost string) (*registry.Client, error) {
	options := h.Sources
	options.Core, options.ModuleDir, options.BackendHost = core, dir, backendHost
	key := string(options.Core) + " " + options.BackendHost
	// A module may bring providers of its own, or have a version manager pick its core.
	for _, name := range []string{"terraform.d", ".tool-versions"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			key += dir
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.registries == nil {
		h.registries = map[string]*registry.Client{}
	}
	if h.registries[key] == nil {
		client, err := registry.Open(options)
		if err != nil {
			return nil, err
		}
		h.registries[key] = client
	}
	return h.registries[key], nil
}

// Close ends what the modules shared.
func (h *Host) Close() {
	for _, client := range h.registries {
		_ = client.Close()
	}
}

// Listener hears how the work on one module is getting on.
type Listener struct {
	Trial   func(search.Event)
	Destroy func(sandbox.Destroying)
	Note    func(string)
}

// Module is one module with its sandbox open.
type Module struct {
	Box  *sandbox.Sandbox
	host *Host
	hear Listener
	// credentials are a unit's, which every sandbox of the module needs.
	credentials []string
	// session has the job and the table.
	session search.Session
	// stop ends what the sandbox's trials share.
	stop context.CancelFunc
}

// Open takes a snapshot of the module of a job whose folder has been read. State is the existing one, if it is at
// hand, and u is nil unless the folder is a Terragrunt unit.
func (h *Host) Open(ctx context.Context, j *job.Job, u *unit.Unit, state []byte, hear Listener) (*Module, error) {
	if err := checkDebugLogs(j); err != nil {
		return nil, err
	}
	client, err := h.registry(j.Scenario.Core, j.Dir, j.BackendHost)
	if err != nil {
		return nil, err
	}
	m := &Module{host: h, hear: hear, session: search.Session{Job: j, OnEvent: hear.Trial}}
	runsIn := j.Dir
	if u != nil {
		runsIn, m.credentials = u.StateDir(), u.Credentials
	}
	client.Reuse(root.DataDir(runsIn, h.Sources.Env), root.LockedHashes(j.Dir, h.Sources.Env))
	config := m.config(client, state)
	config.Keep, config.AnswerFirst, config.Unit = h.Keep, true, u
	config.DebugLogs = j.DebugLogs != "" && j.Goal().Searches()
	ctx, m.stop = context.WithCancel(ctx)
	if m.Box, err = sandbox.Open(ctx, config); err != nil {
		m.stop()
		return nil, err
	}
	return m, nil
}

func (m *Module) config(client *registry.Client, state []byte) sandbox.Config {
	config := resolve.SandboxConfig(m.session.Job, m.host.Sources)
	config.State.Data, config.Registry, config.Abort, config.OnDestroy = state, client, m.host.Abort, m.hear.Destroy
	config.Credentials, config.Except = m.credentials, logsToSkip(m.session.Job)
	return config
}

// Close finishes the clean-up, and returns what could not be destroyed.
func (m *Module) Close() ([]sandbox.Leftover, error) {
	defer m.stop()
	return m.Box.Close()
}

// Mask hides an answer's secrets. M is nil if the module is not open on this machine, and otherwise adds what its
// sandbox knows.
func Mask(m *Module, answer search.Answer) *redact.Mask {
	mask := &redact.Mask{Marks: answer.Sensitive}
	mask.Secrets.Add(answer.Secrets...)
	if m == nil {
		return mask
	}
	mask.First = m.Box.Redact
	if m.session.Job.ShowsArguments {
		for _, q := range m.Box.Files().Arguments() {
			if mask.Marks.Cover(q.Key) {
				mask.Secrets.Add(q.Value)
			}
		}
	}
	return mask
}

// HasArgumentFrom reports whether any of the texts holds the value of one of the module's arguments.
func (m *Module) HasArgumentFrom(texts []string) bool {
	return len(texts) > 0 && slices.ContainsFunc(m.Box.Files().Arguments(), func(q finding.Quote) bool {
		return len(q.Value) >= redact.MinSecret && !strings.Contains(q.Value, "${") &&
			slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, q.Value) })
	})
}
