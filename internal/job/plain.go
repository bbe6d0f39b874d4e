package job

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Plain is the plain trial that speaks for the present, or with upgrade for the end of the moves. It reports false
// if the user's files are not what trials run, or no init would accept the releases that the user has asked for.
func (j *Job) Plain(upgrade bool) (trial.Request, bool) {
	if len(j.Scenario.Layers()) > 0 || j.Local != "" {
		return trial.Request{}, false
	}
	at, plain := j.selectionOfInit(upgrade), trial.Plain{Upgrade: upgrade}
	byOptions := len(j.Scenario.Pins) > 0 || upgrade && (j.Versions != "" || j.IgnoreConstraints || j.Prereleases)
	switch {
	// By itself, init takes no release for being the lowest allowed, or for an option of tfbisect's.
	case upgrade && j.Goal().Oldest, byOptions && j.canBeLocked(at):
		plain = j.Installing(at, trial.Plain{})
	case byOptions && upgrade:
		return j.Plain(false)
	case byOptions:
		return trial.Request{}, false
	}
	request := j.Trial(at)
	// A whole plan would then meet failures that the user has left out on purpose, or lack what earlier steps give it.
	if slices.ContainsFunc(request.Steps, isSpecial) {
		request.Steps = []scenario.Step{{Kind: scenario.Validate}}
	}
	plain.Applies = j.PlainDoesAll() && scenario.Applies(request.Steps)
	return request.AsPlain(plain), true
}

// Installing has the init of a plain trial take a selection's providers, and its modules that have moved down, as far as
// the constraints allow them.
func (j *Job) Installing(at trial.Selection, p trial.Plain) trial.Plain {
	edits := map[string]string{}
	maps.Copy(edits, p.Edits)
	delete(edits, filepath.ToSlash(filepath.Join(j.Dir, module.LockFile)))
	edits[module.LockFile] = string(module.Lock(at.Providers).Text())
	p.Edits, p.Modules = edits, map[string]release.Version{}
	for _, m := range j.Moves {
		if m.Down && m.Axis.Kind == trial.Module {
			p.Modules[m.Axis.Call] = m.Axis.Point(at)
		}
	}
	return p
}

// selectionOfInit is what the searched trials take the user's init to give.
func (j *Job) selectionOfInit(upgrade bool) trial.Selection {
	ends := j.Range.BadDefaults
	switch {
	case j.OneLine() && len(ends) > 0 && upgrade:
		return j.At(ends[len(ends)-1])
	case j.OneLine() && len(ends) > 0:
		return j.At(ends[0])
	case upgrade:
		return j.Upgraded()
	}
	return j.Base
}

// canBeLocked reports whether a lock file is all that it takes for init to give a selection.
func (j *Job) canBeLocked(at trial.Selection) bool {
	refused := func(p release.Provider) bool {
		return at.Providers[p].Prerelease() || !j.Inventory.Providers[p].Constraint.Allows(at.Providers[p])
	}
	moved := func(call module.Call) bool { return at.Modules[call.Address] != call.Version }
	return !slices.ContainsFunc(at.Sorted(), refused) && !slices.ContainsFunc(j.Inventory.Calls, moved)
}

// isSpecial reports whether a step is anything but the user's everyday validate, plan or apply.
func isSpecial(s scenario.Step) bool {
	everyday := slices.Contains([]scenario.StepKind{scenario.Validate, scenario.Plan, scenario.Apply}, s.Kind)
	return !everyday || s.Version != "" || len(s.Variables) > 0 || len(s.Target) > 0 || s.MayFail || s.Setup
}

// PlainDoesAll reports whether a plain trial does all that a trial of the scenario does. It applies only for a routine
// job, to save a trial, and only what lives in the state alone, since a later clean-up would not have its files.
func (j *Job) PlainDoesAll() bool {
	steps, kind := j.Scenario.Steps, j.Scenario.Failure.Kind
	switch {
	case slices.ContainsFunc(steps, isSpecial) || kind == scenario.Output || kind == scenario.Exec || j.Verify != nil:
		return false
	case scenario.Applies(steps):
		return j.Goal().Routine && !j.HasRealResources()
	}
	return len(steps) == 1
}
