package sandbox

import (
	"context"
	"io"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/ledger"
	"github.com/tfbisect/tfbisect/internal/snapshot"
	"github.com/tfbisect/tfbisect/release"
)

// CoreConstraint is what the module and those that it calls by path ask of the core.
//
// Deprecated: package bisect chooses the core.
func (s *Sandbox) CoreConstraint() (release.Constraint, error) { return s.files.CoreConstraint() }

// Excerpt returns the source of the resource blocks behind some addresses, with secrets masked.
//
// Deprecated: set bisect.Spec.Excerpt.
func (s *Sandbox) Excerpt(addresses []string) string { return s.files.Excerpt(addresses, nil) }

// Arguments lists the values of the module's arguments, as far as they are known without a plan. None is masked.
//
// Deprecated: it serves the masking of results, which package bisect does.
func (s *Sandbox) Arguments() []finding.Quote { return s.files.Arguments() }

// Exported is what another sandbox needs to run a module made from this one. Nothing in it is masked.
//
// Deprecated: use bisect.Reduce.
type Exported snapshot.Exported

// Export copies what trials see. No trial may be running.
//
// Deprecated: use bisect.Reduce.
func (s *Sandbox) Export(ctx context.Context, core release.Version) (Exported, error) {
	exported, err := s.files.Export(ctx, core, s.state.data)
	return Exported(exported), err
}

// Pack writes the module and its files of variables for [Config.Packed].
//
// Deprecated: use package fleet to run trials on another machine.
func (s *Sandbox) Pack(w io.Writer) error { return s.files.Pack(w) }

// Fingerprint changes when anything that trials see does.
//
// Deprecated: set bisect.Spec.Resume.
func (s *Sandbox) Fingerprint(releases release.Set) (string, error) {
	return s.files.Fingerprint(releases)
}

// Needed returns a test for whether a clean-up may need a release, which is named as in a [registry.Entry].
//
// Deprecated: use bisect.PruneCache, which keeps those releases.
func Needed(cacheDir string) func(name string, v release.Version) bool {
	return ledger.Needed(cacheDir)
}
