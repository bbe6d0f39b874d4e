package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// pullWithAnyCore reads the backend's state, and says which core did. If the given one no longer knows the backend's
// settings or cannot load the state, that is a failure for its trials to show, and an older one reads.
func (s *Sandbox) pullWithAnyCore(first release.Version) (data []byte, reader release.Version, err error) {
	data, err = s.pullState(s.lifetime, first)
	older := slices.DeleteFunc(slices.Clone(s.files.Bounds().Cores), func(v release.Version) bool { return v.Compare(first) >= 0 })
	canRead := func(core release.Version) bool {
		if err != nil {
			objections, err := s.backendObjections(core)
			return err == nil && len(objections) == 0
		}
		state, _ := tfstate.Parse(data, "the state")
		return !state.Legacy || tfcli.Core{Version: core}.HasLegacyNamespace()
	}
	if len(older) == 0 || canRead(first) {
		return data, first, err
	}
	if i := slices.IndexFunc(older, canRead); i >= 0 {
		// Why a core that knows the settings could not read the state is what the user must mend first.
		if again, againErr := s.pullState(s.lifetime, older[i]); againErr == nil || err != nil {
			return again, older[i], againErr
		}
	}
	return data, first, err
}

// backendObjections lists what a core does not know in the backend's settings. Each core answers once.
func (s *Sandbox) backendObjections(core release.Version) ([]finding.Finding, error) {
	objections, err := s.state.objections.Do(core, func() ([]finding.Finding, error) { return s.askAboutBackend(core) })
	// The trouble may pass, as when the core could not be downloaded.
	if err != nil {
		s.state.objections.Forget(core)
	}
	return slices.Clone(objections), err
}

// unknownArgument is one that no backend has. A core that meets it lists all that it does not know, and opens no backend.
const unknownArgument = "tfbisect_unknown_argument"

func (s *Sandbox) askAboutBackend(core release.Version) ([]finding.Finding, error) {
	record := s.backendRecord()
	r, err := s.newReading(s.lifetime, core, record)
	if err != nil {
		return nil, err
	}
	defer r.discard()
	config, err := module.Load(r.workDir(), s.cfg.Scenario.Core)
	if err != nil {
		return nil, err
	}
	edit, added := config.AddToBackend(r.copyDir(), unknownArgument)
	if !added || !r.session.Core.ChecksBackendFirst() {
		return nil, nil
	}
	if err := edit.Apply(r.copyDir()); err != nil {
		return nil, err
	}
	result, err := r.runInit(s.lifetime, record.Config(r.backend))
	if err == nil && result.CutShort() {
		return nil, obstacle{reason: "the backend's settings could not be checked", detail: whyNot(result), transient: true}
	}
	objections := slices.DeleteFunc(result.Findings, func(f finding.Finding) bool {
		return f.Class != finding.Unsupported || strings.Contains(f.Text(), unknownArgument)
	})
	for i, f := range objections {
		// The core was given a copy of each file of -backend-config.
		if f.Source != nil && !filepath.IsLocal(f.Source.File) {
			objections[i].Source = nil
		}
	}
	return objections, err
}
