package bisect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/terragrunt"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// request completes what a command asks with all that the spec and the module's tfbisect.hcl say.
func (spec Spec) request(r job.Request, dir string) (_ job.Request, err error) {
	dir = cmp.Or(dir, ".")
	if err := spec.fitsVerify(r.Command); err != nil {
		return r, err
	}
	option.Copy(&r, spec)
	r.Patch = r.Patch || r.Forward
	if err := spec.checkForward(r); err != nil {
		return r, err
	}
	if r.Dir, err = resolve.Folder(dir); err != nil {
		return r, err
	}
	file, err := spec.file(dir)
	if err != nil {
		return r, err
	}
	if r.Environment == "" && len(file.Environments) == 1 {
		r.Environment = file.Environments[0].Name
	}
	if file, err = file.In(r.Environment); err != nil {
		return r, err
	}
	if r.Since != "" {
		file = withoutSubject(file)
	}
	r.Scenario = merge(file, spec.Scenario)
	usesOpenTofu := root.UsesOpenTofu(r.Dir) || terragrunt.UsesOpenTofu(r.Dir, spec.Env)
	if sc := r.Scenario; sc.Core == "" && sc.CoreVersion == "" && !sc.SearchCore && usesOpenTofu {
		spec.Scenario.Core = release.OpenTofu
		r.Scenario = merge(file, spec.Scenario)
	}
	if r.Predicate != nil || r.Verify != nil {
		r.Scenario.Failure = scenario.Failure{}
	}
	r.Workspace = cmp.Or(r.Workspace, r.Scenario.Workspace)
	ownApply := len(spec.Scenario.Steps) == 0 && slices.ContainsFunc(file.Steps, func(s scenario.Step) bool { return s.Kind == scenario.Apply })
	r.OnlyOwn = spec.AutoApprove && !spec.AllowLiveApply && !spec.Fixture && !ownApply
	if tree.IsDir(r.Source) {
		r.Source, err = filepath.Abs(r.Source)
	} else if r.Source != "" && !strings.Contains(r.Source, ":") {
		err = fmt.Errorf("--source %s is neither a folder nor a URL: pass a clone of the provider's repository, or its address", r.Source)
	}
	return r, err
}

// fitsVerify refuses whatever would leave the spec's Verify uncalled, or its word unheard.
func (spec Spec) fitsVerify(command job.Command) error {
	f := spec.Scenario.Failure
	switch {
	case spec.Verify == nil:
	case spec.Fleet != nil:
		return errors.New("a Verify function runs only on this machine: leave out the Fleet")
	case spec.Resume:
		return errors.New("a search with a Verify function cannot be resumed, since the function may have changed: leave out Resume")
	case command == job.Reduce || command == job.UpgradePath:
		return fmt.Errorf("%s cannot judge by a Verify function: leave that out", command)
	case spec.Predicate != nil || cmp.Or(f.Kind, scenario.Auto) != scenario.Auto || f.Match+f.Address+f.Attribute != "":
		return errors.New("a Verify function, a Predicate and the scenario's Failure each say what fails a trial: keep one")
	}
	return nil
}

// judgesInGo reports whether no command line can ask what the spec does.
func (spec Spec) judgesInGo() bool { return spec.Predicate != nil || spec.Verify != nil }

// file is the module's tfbisect.hcl, with the spec's environments if it has any.
func (spec Spec) file(dir string) (file scenario.Scenario, err error) {
	if !spec.NoFile {
		file, err = scenario.Load(dir)
	}
	file.Environments = either(spec.Scenario.Environments, file.Environments)
	return file, err
}

func (spec Spec) givenState() (*resolve.Given, error) {
	switch {
	case spec.State != nil:
		data, err := textfile.ReadAll(spec.State, "the given state", textfile.MaxState)
		return &resolve.Given{Name: "the given state", Data: data}, err
	case spec.StateFile != "":
		data, err := textfile.Read(spec.StateFile, textfile.MaxState)
		if err != nil {
			err = fmt.Errorf("the state cannot be read (%w): pass --state a file made with `terraform state pull > state.json`", err)
		}
		return &resolve.Given{Name: spec.StateFile, Data: data}, err
	}
	return nil, nil
}

// merge lays what the caller set over the file, which has been given the settings of its environment already.
func merge(file, given scenario.Scenario) scenario.Scenario {
	fileCore, _ := release.ParseCore(string(file.Core))
	core, _ := release.ParseCore(string(cmp.Or(given.Core, file.Core)))
	if core != fileCore {
		file.CoreVersion = ""
	}
	if namesAnother(file, given, core) {
		file = withoutSubject(file)
	} else if file.SearchCore && core != fileCore {
		file = withoutSubject(file)
		file.SearchCore = true
	}
	s := file
	option.Copy(&s, given)
	s.Environments = file.Environments
	// These add to what the file has.
	s.VarFiles, s.BackendConfig = slices.Concat(file.VarFiles, given.VarFiles), slices.Concat(file.BackendConfig, given.BackendConfig)
	s.Env, s.Variables = over(file.Env, given.Env), over(file.Variables, given.Variables)
	s.Pins = over(canonical(file.Pins, core), canonical(given.Pins, core))
	if given.Failure.Kind == "" {
		s.Failure = file.Failure
		option.Copy(&s.Failure, given.Failure)
	}
	return s
}

// namesAnother reports whether the caller asks to search something other than the file does.
func namesAnother(file, given scenario.Scenario, core release.Core) bool {
	filed, _ := release.ParseProvider(string(file.Provider), core)
	asked, _ := release.ParseProvider(string(given.Provider), core)
	otherProvider := given.Provider != "" && (file.SearchCore || file.Module != "" || file.Provider != "" && filed.Type() != asked.Type())
	hasSubject := file.Module != "" || file.Provider != "" || file.SearchCore
	otherModule := given.Module != "" && hasSubject && address.Call(given.Module) != address.Call(file.Module)
	return otherProvider || otherModule || given.SearchCore && !file.SearchCore
}

// withoutSubject readies a file's scenario for a search of something else. Its ends mean nothing there, and its
// overlays and pinned steps keep their meaning by naming its subject themselves.
func withoutSubject(s scenario.Scenario) scenario.Scenario {
	subject := scenario.Subject{Core: s.SearchCore, Module: s.Module}
	if s.Provider != "" {
		subject.Providers = append([]release.Provider{s.Provider}, s.Lockstep...)
	}
	s.Overlays, s.Steps = slices.Clone(s.Overlays), slices.Clone(s.Steps)
	for i, o := range s.Overlays {
		if o.Subject.IsZero() {
			s.Overlays[i].Subject = subject
		}
	}
	for i, step := range s.Steps {
		if step.Version != "" && step.Subject.IsZero() {
			s.Steps[i].Subject = subject
		}
	}
	s.Provider, s.Lockstep, s.Module, s.SearchCore, s.Good, s.Bad = "", nil, "", false, "", ""
	return s
}

func either[T any](first, second []T) []T {
	if len(first) > 0 {
		return first
	}
	return second
}

func over[K comparable, V any](below, above map[K]V) map[K]V {
	all := map[K]V{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}

// canonical makes two spellings of one provider the same key. What is no address is left for Normalize to report.
func canonical(pins map[release.Provider]release.Version, core release.Core) map[release.Provider]release.Version {
	out := map[release.Provider]release.Version{}
	for p, v := range pins {
		parsed, _ := release.ParseProvider(string(p), core)
		out[cmp.Or(parsed, p)] = v
	}
	return out
}
