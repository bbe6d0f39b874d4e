package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// Root is what the root module is: what its folder says, and what its trials may create.
type Root struct {
	// Live is why the module counts as live, if it does.
	Live string `json:"live,omitempty"`
	// NoState is set when the module is live and has no state to plan against, so that trials plan from empty state.
	NoState bool `json:"no_state,omitempty"`
	// StateFrom says where existing state comes from, if trials have any. With Pull that is the backend.
	StateFrom string      `json:"state_from,omitempty"`
	Pull      bool        `json:"pull,omitempty"`
	Lock      module.Lock `json:"lock,omitempty"`
	// Present is the module's own state, which need not be that of the trials.
	Present PresentState `json:"present,omitzero"`
	// FromInit names the settings that the backend got from -backend-config, which other machines do not know.
	FromInit []string `json:"-"`
	// Earlier holds the lock file's past, the latest first.
	Earlier []module.Lock `json:"earlier,omitempty"`
	// History is read for a bisect that names no subject.
	History history.History `json:"history,omitzero"`
	// CoreWish is what a version manager's file asks for, and CoreFile the release that this comes to.
	CoreWish corefile.Wish   `json:"core_wish,omitzero"`
	CoreFile release.Version `json:"core_file,omitempty"`
	// StateWriter is the release of the core that wrote the state, if that is known before the backend is read.
	StateWriter release.Version `json:"state_writer,omitempty"`
	// BackendHost is that of a cloud or remote backend.
	BackendHost string `json:"backend_host,omitempty"`
	// Dropped says which of the user's arguments to the core trials do not get.
	Dropped []string `json:"dropped,omitempty"`
	// Variables are the TF_VAR_* of the user's environment.
	Variables []string `json:"variables,omitempty"`

	// FilesDigest tells the files from those of another night, if there is a history.
	FilesDigest string `json:"files_digest,omitempty"`

	Inventory snapshot.Inventory `json:"inventory"`
	// Withheld are the resources for whose sake trials only plan, where they would have applied.
	Withheld []snapshot.Resource `json:"withheld,omitempty"`
	// Bounds are set once the releases are settled.
	Bounds *snapshot.Bounds `json:"bounds,omitempty"`
	// RealNames is set when real objects are created whose names do not differ from trial to trial.
	RealNames bool `json:"real_names,omitempty"`
}

// HasRealResources reports whether an apply of the module creates anything outside the state.
func (root *Root) HasRealResources() bool {
	return slices.ContainsFunc(root.Inventory.Resources, func(r snapshot.Resource) bool { return !r.StateOnly })
}

// PresentState is the state that the module has now. Whatever trials start from, a release that is pinned must read it.
// The zero value is that of a module which has none.
type PresentState struct {
	// Where names it for the user.
	Where string `json:"where,omitempty"`
	// InTrials is set when it is the state that trials start from.
	InTrials bool `json:"in_trials,omitempty"`
	// File has it otherwise, for Workspace, if it can be had. It never travels, so a fleet has to do without.
	File      string `json:"-"`
	Workspace string `json:"-"`
}

// OutOfReach reports whether the module has a state that no trial can plan against.
func (p PresentState) OutOfReach() bool { return p.Where != "" && !p.InTrials && p.File == "" }
