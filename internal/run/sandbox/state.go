package sandbox

import (
	"fmt"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// existingState is the user's state, read once.
type existingState struct {
	once      sync.Once
	err       error
	data      []byte
	encrypted bool
	marks     tfplan.Marks
	// providerOf has the provider of each of its objects, by address.
	providerOf map[string]release.Provider
	// providers holds a release of each provider that only the state needs, such as for a resource since removed.
	providers map[release.Provider]release.Version
}

func (s *Sandbox) loadState(releases release.Set) error {
	e := &s.state
	e.once.Do(func() {
		if e.data = s.cfg.State.Data; s.cfg.State.Pull {
			if e.data, e.err = s.pullState(s.lifetime, releases.Core); e.err != nil {
				return
			}
		}
		var state tfstate.State
		if state, e.err = tfstate.Parse(e.data, "the state"); e.err != nil {
			return
		}
		e.encrypted, e.providerOf = state.Encrypted, map[string]release.Provider{}
		for _, i := range state.Instances {
			e.providerOf[i.Address] = i.Provider
		}
		e.marks.AddState(state)
		s.secrets.Add(e.marks.TakeSecrets()...)
		s.secrets.AddScripts(e.marks.Scripts...)
		e.marks.Scripts = nil
		e.providers, e.err = s.providersOnlyIn(state, releases)
	})
	return e.err
}

// stateData returns the existing state, or nil if there is none.
func (s *Sandbox) stateData(releases release.Set) ([]byte, error) {
	if !s.cfg.State.exists() {
		return nil, nil
	}
	err := s.loadState(releases)
	return s.state.data, s.safe(err)
}

func (s *Sandbox) providersOnlyIn(state tfstate.State, releases release.Set) (map[release.Provider]release.Version, error) {
	extra := map[release.Provider]release.Version{}
	lock := module.Lock(s.cfg.Locked)
	for _, i := range state.Instances {
		p := i.Provider
		if p == "" || p == module.Builtin || extra[p] != "" || module.Lock(releases.Providers).Of(p) != "" {
			continue
		}
		if extra[p] = lock.Of(p); extra[p] != "" {
			continue
		}
		listing, err := s.registry.ProviderReleases(s.lifetime, p)
		if err != nil {
			return nil, fmt.Errorf("the state holds %s, whose provider the module no longer has: %w", i.Address, err)
		}
		for _, r := range listing.Releases {
			if r.Unavailable == "" && !r.Version.Prerelease() {
				extra[p] = r.Version
			}
		}
	}
	return extra, nil
}

// describe says why a command failed.
func describe(result tfcli.Result) string {
	if f, ok := (finding.Observation{Findings: result.Findings}).Blocker(); ok {
		return "  " + f.Text()
	}
	if result.TimedOut {
		return "  it timed out"
	}
	return "  it failed without saying why"
}
