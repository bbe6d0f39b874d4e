package job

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
