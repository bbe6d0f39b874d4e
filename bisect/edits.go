package bisect

import (
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

// Edit is a change to the module's own files that a release needs.
type Edit struct {
	// Source is its place before the patch, from the module's folder.
	finding.Source
	Reason string `json:"reason"`
	// Subject is the provider or the module call, named as in a [Result], whose Release needs it.
	Subject string          `json:"subject"`
	Release release.Version `json:"release"`
	// DropsSetting and IgnoresChanges mark what a person must look at, since a plan does not show all that they do.
	DropsSetting   bool `json:"drops_setting,omitempty"`
	IgnoresChanges bool `json:"ignores_changes,omitempty"`
	// Deprecation is set for one that mends a warning, ahead of the release that will make it an error.
	Deprecation bool `json:"deprecation,omitempty"`
}

// Unmended is a failure with a release that no edit has done away with.
type Unmended struct {
	Subject string          `json:"subject"`
	Release release.Version `json:"release"`
	// Source is its place, from the module's folder, and Reason what stood in the way of an edit. Either may not be known.
	Source   *finding.Source `json:"source,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Summary  string          `json:"summary"`
	Evidence finding.Finding `json:"evidence"`
	// Notes are the entries of the release notes that name its resource type or attribute.
	Notes []ReleaseNote `json:"notes,omitempty"`
}
