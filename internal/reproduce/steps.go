package reproduce

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// oldestCore is the first that knows a provider by its source.
const oldestCore release.Version = "0.13.0"

// candidate stands for the release that is asked about.
var candidate = release.Version(variable("release"))

// step is one of the scenario's, with all that it runs with.
type step struct {
	scenario.Step
	// Number counts from 1.
	Number int
	Judged bool
	// Command and Arguments follow the core's name.
	Command, Arguments []string
	// Core is empty where any release will do.
	Core release.Version
	Pins []pin
	// OfCandidate is set when it runs with the release that is asked about, and Installs when the last step had other releases or files.
	OfCandidate, Installs bool
	// Inputs has the values of variables, as JSON.
	Inputs  string
	Layouts []layout
}

// pin holds a provider at a release.
type pin struct {
	LocalName, Source string
	Version           release.Version
}

// layout is the layers that lie over the module for some candidates. Without Versions that is for all.
type layout struct {
	Versions []release.Version
	Layers   []scenario.Layer
}

// layersAt lists the layers that lie over the module for one candidate.
func (s step) layersAt(v release.Version) []scenario.Layer {
	i := slices.IndexFunc(s.Layouts, func(l layout) bool { return l.Versions == nil || slices.Contains(l.Versions, v) })
	return s.Layouts[i].Layers
}

// steps lists the steps as far as the failure's, or says why a script cannot run them.
func (v *view) steps() (all []step, _ error) {
	steps := slices.Concat(v.SetUp, v.Steps[:min(v.Failure.Step+1, len(v.Steps))])
	if err := v.scriptable(steps); err != nil {
		return nil, err
	}
	for i, given := range steps {
		releases := v.releasesAt(steps, i, candidate)
		s := step{Step: given, Number: i + 1, Judged: !given.Setup && !given.MayFail && i >= scenario.Pinned(steps), Layouts: v.layouts(steps, i)}
		s.OfCandidate = v.Axis.Point(releases) == candidate
		s.Command, s.Arguments = v.command(given)
		if v.OfCore() || given.Subject.Core {
			s.Core = releases.Core
		}
		for _, p := range releases.Sorted() {
			if v.Axis.Has(p) || v.Scenario.Pins[p] != "" {
				s.Pins = append(s.Pins, pin{v.Public.LocalName(p), p.Short(v.Scenario.Core), releases.Providers[p]})
			}
		}
		s.Installs = i == 0 || s.Core != all[i-1].Core || !slices.Equal(s.Pins, all[i-1].Pins) || !reflect.DeepEqual(s.Layouts, all[i-1].Layouts)
		var err error
		if s.Inputs, err = v.inputs(given); err != nil {
			return nil, errors.New("the value of a variable cannot be written as JSON")
		}
		all = append(all, s)
	}
	return all, nil
}

func (v *view) scriptable(steps []scenario.Step) error {
	if v.NeedsState {
		return errors.New("it needs the reporter's state, and did not show after an apply with the good release")
	}
	imported, applied := v.Public.HasBlock("import"), false
	for i, s := range steps {
		applies := scenario.Applies(steps[i : i+1])
		old := func(at release.Version) bool { return v.releasesAt(steps, i, at).Core.Base().Compare(oldestCore) < 0 }
		switch {
		case old(v.Scenario.Good) || old(v.Scenario.Bad):
			return fmt.Errorf("the script needs a core from %s on", oldestCore)
		case s.Subject.Module != "":
			return fmt.Errorf("step %d runs with another version of a remote module", i+1)
		case strings.Contains(string(s.ID), finding.Masked):
			return fmt.Errorf("step %d imports an id that is secret", i+1)
		case applies && imported:
			return fmt.Errorf("step %d could change or destroy an imported object, which only tfbisect guards against", i+1)
		case applies && applied && v.Public.HasBlock("removed"):
			return fmt.Errorf("step %d may forget objects by a removed block, which a script could then not destroy", i+1)
		}
		imported, applied = imported || s.Imports(), applied || applies
	}
	for _, s := range v.Scenario.Services {
		if strings.Contains(strings.Join(s.Command, " "), finding.Masked) {
			return errors.New("a service's command holds a secret")
		}
	}
	return nil
}

func (v *view) releasesAt(steps []scenario.Step, i int, at release.Version) trial.Selection {
	return trial.Request{Releases: v.Axis.Move(v.Base, at), Subject: v.Axis.Providers, Steps: steps}.ReleasesAt(i)
}

// layouts groups the candidates by the layers of step i, since a shell cannot hold a version against a constraint.
func (v *view) layouts(steps []scenario.Step, i int) (all []layout) {
	for _, at := range slices.Concat([]release.Version{v.Scenario.Good, v.Scenario.Bad}, v.Candidates) {
		layers := trial.Overlays(v.Scenario.Overlays, v.Axis, v.releasesAt(steps, i, at))
		layers = append(layers, scenario.Scenario{Steps: steps[:i+1]}.Layers()...)
		switch j := slices.IndexFunc(all, func(l layout) bool { return reflect.DeepEqual(l.Layers, layers) }); {
		case j < 0:
			all = append(all, layout{[]release.Version{at}, layers})
		case !slices.Contains(all[j].Versions, at):
			all[j].Versions = append(all[j].Versions, at)
		}
	}
	if len(all) == 1 {
		all[0].Versions = nil
	}
	return all
}

func (v *view) command(s scenario.Step) (command, arguments []string) {
	command = []string{string(s.Kind)}
	switch s.Kind {
	case scenario.Validate:
		return command, nil
	case scenario.Forget:
		return []string{"state", "rm"}, []string{s.Address}
	case scenario.Import:
		return command, []string{s.Address, v.expand(s.ID)}
	}
	for _, target := range s.Target {
		arguments = append(arguments, "-target="+target)
	}
	if s.NoRefresh && s.Kind != scenario.Refresh {
		arguments = append(arguments, "-refresh=false")
	}
	return command, arguments
}

func (v *view) inputs(s scenario.Step) (string, error) {
	in := module.Inputs{}
	for _, values := range []map[string]scenario.Value{v.Scenario.Variables, s.Variables} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if err := in.AddText(v.Root, name, v.expand(values[name].Text), values[name].JSON); err != nil {
				return "", err
			}
		}
	}
	text, err := in.JSON()
	return string(text), err
}

// Changes reports whether the step may create or destroy objects.
func (s step) Changes() bool { return scenario.Applies([]scenario.Step{s.Step}) }

// Applies reports whether any step may create objects.
func (v *view) Applies() bool { return slices.ContainsFunc(v.Run, step.Changes) }

// Imports reports whether any step imports.
func (v *view) Imports() bool { return slices.ContainsFunc(v.Run, step.Imports) }

// HasInputs reports whether any step gives a variable a value.
func (v *view) HasInputs() bool {
	return slices.ContainsFunc(v.Run, func(s step) bool { return s.Inputs != "{}" })
}

// NeedsCores reports whether any step runs with a certain release of the core.
func (v *view) NeedsCores() bool {
	return slices.ContainsFunc(v.Run, func(s step) bool { return s.Core != "" })
}

// Last is the step at or after which the failure shows.
func (v *view) Last() step { return v.Run[len(v.Run)-1] }

// AtBad is the steps as the bad release runs them.
func (v *view) AtBad() []step {
	steps := slices.Clone(v.Run)
	for i, s := range steps {
		s.Layouts, s.Pins = []layout{{Layers: s.layersAt(v.Scenario.Bad)}}, slices.Clone(s.Pins)
		if s.Core == candidate {
			s.Core = v.Scenario.Bad
		}
		for j, p := range s.Pins {
			if p.Version == candidate {
				s.Pins[j].Version = v.Scenario.Bad
			}
		}
		steps[i] = s
	}
	return steps
}

// UsesID reports whether anything is named for the trial.
func (v *view) UsesID() bool {
	texts := slices.Collect(maps.Values(v.Env()))
	for _, s := range v.Run {
		texts = append(append(texts, s.Inputs), s.Arguments...)
	}
	texts = append(append(texts, v.FailureCommand()...), v.Check.Want)
	return strings.Contains(strings.Join(texts, " "), variable("id"))
}

// FailureCommand is the one that judges the steps, if any does.
func (v *view) FailureCommand() (words []string) {
	for _, word := range v.Scenario.Failure.Command {
		words = append(words, v.expand(word))
	}
	return words
}

// LayerFiles lists the files that any layer puts into the module.
func (v *view) LayerFiles() (names []string) {
	for _, l := range v.Scenario.Layers() {
		for name := range v.Whole.Files {
			if inside, ok := strings.CutPrefix(name, path.Clean(l.Dir)+"/"); ok {
				names = append(names, inside)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
