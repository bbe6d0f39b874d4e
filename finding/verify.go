package finding

import "context"

// Verifier is a Go test's function that looks at a trial's outputs, and fails the trial with an error.
type Verifier = func(ctx context.Context, outputs map[string]string) error

// Verify is the Name of the finding of kind [Exec] that a failing [Verifier] gives.
const Verify = "Verify"

// Unverified reports whether the finding is that failure.
func (f Finding) Unverified() bool { return f.Kind == Exec && f.Name == Verify }
