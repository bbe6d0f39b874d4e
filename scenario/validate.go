package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// Normalize checks the scenario and returns it with addresses and versions in canonical form.
func (s Scenario) Normalize() (Scenario, error) {
	var errs []error
	var err error
	s.Core, err = release.ParseCore(string(s.Core))
	if err != nil {
		return s, err
	}
	provider := func(p release.Provider) release.Provider {
		parsed, err := release.ParseProvider(string(p), s.Core)
		errs = append(errs, err)
		return parsed
	}
	version := func(v release.Version) release.Version {
		parsed, err := canonical(v)
		errs = append(errs, err)
		return parsed
	}
	if s.Provider != "" {
		s.Provider = provider(s.Provider)
	}
	providers := func(given []release.Provider) []release.Provider {
		all := slices.Clone(given)
		for i, p := range all {
			all[i] = provider(p)
		}
		return all
	}
	subject := func(given Subject) Subject {
		return Subject{Core: given.Core, Providers: providers(given.Providers), Module: address.Call(given.Module)}
	}
	s.Lockstep, s.Module = providers(s.Lockstep), address.Call(s.Module)
	s.CoreVersion, s.Good, s.Bad = version(s.CoreVersion), version(s.Good), version(s.Bad)
	pins := map[release.Provider]release.Version{}
	for _, p := range slices.Sorted(maps.Keys(s.Pins)) {
		if s.Pins[p] == "" {
			errs = append(errs, fmt.Errorf("the pin of %s has no version: write --pin %s=VERSION", p, p))
		}
		pins[provider(p)] = version(s.Pins[p])
	}
	s.Pins = pins
	s.Steps = slices.Clone(s.Steps)
	for i, step := range s.Steps {
		s.Steps[i].Version, s.Steps[i].Subject = version(step.Version), subject(step.Subject)
		errs = append(errs, s.Steps[i].check())
	}
	s.Overlays = slices.Clone(s.Overlays)
	for i, o := range s.Overlays {
		s.Overlays[i].Subject = subject(o.Subject)
		errs = append(errs, o.check())
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		errs = append(errs, checkEnvName(name))
	}
	s.Failure.Kind = cmp.Or(s.Failure.Kind, Auto)
	return s, errors.Join(append(errs, s.Failure.check(), s.checkServices(), s.checkWhole())...)
}

// canonical parses a version that may be left out.
func canonical(v release.Version) (release.Version, error) {
	if v == "" {
		return "", nil
	}
	return release.ParseVersion(string(v))
}

func checkEnvName(name string) error {
	if name == "" || strings.ContainsAny(name, "=\x00"+markOpen) {
		return fmt.Errorf("%q cannot be the name of an environment variable", toTemplate(name))
	}
	return nil
}

func (s Scenario) checkWhole() error {
	switch {
	case s.SearchCore && (s.Provider != "" || len(s.Lockstep) > 0):
		return errors.New("either a provider or the core is searched: leave out --search-core, or --provider and --lockstep")
	case s.Module != "" && (s.SearchCore || s.Provider != "" || len(s.Lockstep) > 0):
		return errors.New("either a module or something else is searched: leave out --module, or --search-core, --provider and --lockstep")
	case s.Good != "" && s.Good == s.Bad:
		return fmt.Errorf("%s is given as both the good and the bad release: change --good or --bad", s.Good)
	case len(s.Steps) > 0 && !slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Version == "" && !step.Setup && !step.MayFail }):
		return errors.New("no step would be judged: add one that has none of version, setup and may_fail")
	}
	return nil
}

func (s Scenario) checkServices() error {
	known := []string{TrialID}
	for _, service := range s.Services {
		if len(service.Command) == 0 {
			return fmt.Errorf("service %q needs a command, such as [\"./api\"]", service.Name)
		}
		url := "service." + service.Name + ".url"
		if slices.Contains(known, url) || !placeholder.MatchString("${"+url+"}") {
			return fmt.Errorf("service %q needs a name of its own, made of letters, digits, - and _", service.Name)
		}
		known = append(known, url, "service."+service.Name+".address")
	}
	templates := append(s.inputs(Step{}), s.Failure.Command...)
	for _, step := range s.Steps {
		templates = append(append(templates, s.inputs(step)...), step.ID)
	}
	for _, t := range templates {
		for _, name := range t.names() {
			if !slices.Contains(known, name) {
				return fmt.Errorf("${%s} names no service of the scenario.%s", name, textfile.DidYouMean(name, known))
			}
		}
	}
	return nil
}

func (l Layer) check() error {
	if filepath.IsAbs(l.Dir) {
		return fmt.Errorf("dir %q must be relative to the module's folder", l.Dir)
	}
	for _, name := range l.Remove {
		if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
			return fmt.Errorf("remove %q must name a file or folder inside the module", name)
		}
	}
	return nil
}

func (o Overlay) check() error {
	if o.Empty() {
		return errors.New("an overlay needs dir or remove")
	}
	return errors.Join(o.Versions.Validate(), o.Subject.check(), o.Layer.check())
}

func (s Step) check() error {
	switch {
	case !slices.Contains(stepKinds, s.Kind):
		return unknownKind("step", s.Kind, stepKinds)
	case s.Imports() && (s.Address == "" || s.ID == ""):
		return errors.New("an import step needs address and id")
	case s.has(takesAddress) && s.Address == "":
		return fmt.Errorf("a %s step needs address", s.Kind)
	case s.ID != "" && !s.Imports(), s.Address != "" && !s.has(takesAddress):
		return fmt.Errorf("step %q takes no address or id: to narrow it, write target = [...]", s.Kind)
	case s.RunsTests() && (len(s.Target) > 0 || s.NoRefresh):
		return errors.New("a test step takes no target or refresh: set those in the plan_options of its runs")
	case strings.HasPrefix(s.Address, "-"):
		return fmt.Errorf("%q is not a resource address", s.Address)
	case !s.Subject.IsZero() && s.Version == "":
		return errors.New("a step's subject says what its version refers to: add version, or leave subject out")
	}
	return errors.Join(s.Subject.check(), s.Layer.check())
}

func (s Subject) check() error {
	if s.Core && len(s.Providers) > 0 || s.Module != "" && (s.Core || len(s.Providers) > 0) {
		return errors.New("a subject is the core, a module or providers: keep one")
	}
	return nil
}

func unknownKind[K ~string](what string, kind K, kinds []K) error {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = string(k)
	}
	return fmt.Errorf("%q is no kind of %s: use one of %s.%s", string(kind), what, strings.Join(names, ", "), textfile.DidYouMean(kind, kinds))
}

// attributes lists what narrows or defines each kind of failure.
func (k FailureKind) attributes() []string {
	switch k {
	case Error, Warning, Crash, FailedTest:
		return []string{"match", "address"}
	case Permadiff, Diff, Replace:
		return []string{"address", "attribute"}
	case Output:
		return []string{"name", "want"}
	case Exec:
		return []string{"command"}
	case Timeout:
		return []string{"address"}
	}
	return []string{"match", "address", "attribute"}
}

func (f Failure) check() error {
	if !slices.Contains(FailureKinds(), f.Kind) {
		return unknownKind("failure", f.Kind, FailureKinds())
	}
	given := map[string]bool{
		"match": f.Match != "", "address": f.Address != "", "attribute": f.Attribute != "",
		"name": f.Name != "", "want": f.Want != nil, "command": len(f.Command) > 0,
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if takes := f.Kind.attributes(); given[name] && !slices.Contains(takes, name) {
			return fmt.Errorf("failure %q takes no %s, only %s: leave it out, or choose another kind with --fail-on",
				f.Kind, name, strings.Join(takes, " and "))
		}
	}
	if _, err := regexp.Compile(f.Match); err != nil {
		return fmt.Errorf("match is not a regular expression (%w): to match the text as it stands, write '%s'", err, regexp.QuoteMeta(f.Match))
	}
	switch {
	case f.Kind == Output && f.Name == "":
		return errors.New(`failure "output" needs the output's name: pass --output NAME, or write name = "..."`)
	case f.Kind == Exec && len(f.Command) == 0:
		return errors.New(`failure "exec" needs a command: pass --exec PROGRAM, and again for each argument, or write command = ["..."]`)
	}
	return nil
}
