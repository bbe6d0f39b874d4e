package trial

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Plain says which files a plain trial runs. Such a trial takes no short cut: it has the files as they are but for the
// backend, a real init and a whole plan. Of its request's selection only the core is binding, and init chooses the rest.
// The zero value is the working tree.
type Plain struct {
	// Edits has new contents for some of the user's files, which the lock file may be among. Their paths have slashes, and
	// are absolute or from the module's folder.
	Edits map[string]string `json:"edits,omitempty"`
	// Modules does for some calls what a lock file does for providers: init takes that version, if the call allows it.
	Modules map[string]release.Version `json:"modules,omitempty"`
	// Upgrade passes over the lock file and the installed modules, as init -upgrade does.
	Upgrade bool `json:"upgrade,omitempty"`
	// Applies keeps the request's own steps, which then apply, in place of the one plan.
	Applies bool `json:"applies,omitempty"`
}

// Variant is what the table files its trials under. It is the same for equal values, and differs for others.
func (p Plain) Variant() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %t %t", p.Edits, p.Modules, p.Upgrade, p.Applies))
	return fmt.Sprintf("plain %x", sum[:8])
}

// AsPlain makes a plain trial of a request. Unless it applies, its one step is a plan, or validate if the request does no more.
func (r Request) AsPlain(p Plain) Request {
	r.Plain = &p
	if p.Applies {
		return r
	}
	step := scenario.Step{Kind: scenario.Validate}
	if slices.ContainsFunc(r.Steps, func(s scenario.Step) bool { return s.Kind != scenario.Validate }) {
		last := r.Steps[len(r.Steps)-1]
		step = scenario.Step{Kind: scenario.Plan, NoRefresh: last.NoRefresh, Variables: last.Variables}
	}
	r.Steps, r.Partial = []scenario.Step{step}, true
	return r
}
