package differential_test

import (
	"math/rand/v2"
	"slices"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

// axis is something that a branch can change.
type axis int

const (
	core axis = iota
	provider
	gitModule
	registryModule
	// ownFiles is at 0 without the user's edit, and at 1 with it.
	ownFiles
	axes
)

// selection has a place on each axis. For a dependency, that is an index into its releases.
type selection [axes]int

func (s selection) with(a axis, place int) selection {
	s[a] = place
	return s
}

var (
	releases = map[axis][]release.Version{
		core:           {"1.5.7", "1.8.5", "1.9.8"},
		provider:       testcloud.Versions(5),
		gitModule:      testcloud.Versions(4),
		registryModule: testcloud.Versions(4),
	}
	remoteModules = []axis{gitModule, registryModule}
	// names are the last words of the subjects in a result.
	names = map[axis]string{core: "terraform", provider: "acme", gitModule: "net", registryModule: "app", ownFiles: "git"}
)

// never is later than any release.
const never = 99

// span is the releases from one up to another, which is not among them.
type span struct{ From, Until int }

func (s span) has(place int) bool { return s.From <= place && place < s.Until }

// fault is what a bad release does.
type fault string

const (
	failsToPlan     fault = "fails to plan"
	failsToValidate fault = "fails to validate"
	replaces        fault = "replaces"
	deletes         fault = "deletes"
)

// edit is the user's own change on the branch.
type edit string

const (
	noEdit       edit = "none"
	addsThing    edit = "adds a resource"
	updatesThing edit = "updates a resource"
	// dropsInput mends a module's release that fails to validate.
	dropsInput edit = "drops an input"
	// passesInput works only if the module has moved.
	passesInput  edit = "passes a new input"
	refusedValue edit = "sets a value that the provider refuses"
	typo         edit = "refers to nothing"
)

// lockFile is how the repository keeps its lock file.
type lockFile string

const (
	committed  lockFile = "committed"
	leftBehind lockFile = "committed, and not updated on the branch"
	ignored    lockFile = "ignored"
	absent     lockFile = "ignored, and not there"
)

// remote is the history of a remote module.
type remote struct {
	Called bool
	Bad    span
	Fault  fault
	// NeedsProvider is the first release that needs the provider's release Floor. With Caps, the earlier ones forbid that.
	NeedsProvider int
	Caps          bool
	// NeedsCore is the first release that needs a core after the oldest.
	NeedsCore int
}

// story is all that a seed decides. Nothing in it says what the right answer is: plain Terraform does.
type story struct {
	Base, Head selection

	ProviderBad   span
	ProviderFault fault
	// Victim is the name of the one thing that the provider's fault strikes, or empty for all.
	Victim  string
	Floor   int
	Modules map[axis]remote
	// CoreSensitive gives a thing a name that cores compute differently.
	CoreSensitive bool

	Root string
	// Constraint and CallConstraint are formats for the minor version of the provider, and of the registry's module.
	Constraint, CallConstraint string
	Lock                       lockFile
	// CoreFile is the version manager's file, if there is one. With CoreFileIsNew, the base lacks it.
	CoreFile                     string
	CoreFileIsNew, CoreFileOnTop bool
	// RequiredVersion is a format for the core's major and minor version, or empty.
	RequiredVersion string
	// Linked are the root's files that are links to a folder beside it.
	Linked []string
	// Nested puts the remote modules' calls in the local module, and EditsLocal the user's edit of a resource.
	Nested, EditsLocal bool
	Edit               edit
	// Commits are the branch's, each as the axes that it moves.
	Commits [][]axis
	// Initialised leaves .terraform in the root.
	Initialised bool
}

type dice struct{ *rand.Rand }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

// later is, with some chance, a release after the base's.
func (d dice) later(chance int, a axis, base selection, otherwise int) int {
	if !d.percent(chance) {
		return otherwise
	}
	return d.between(base[a]+1, len(releases[a])-1)
}

func generate(seed uint64) story {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := story{Base: selection{provider: d.IntN(2)}}
	s.chooseNeeds(d)
	s.chooseLayout(d)
	s.chooseChange(d)
	s.chooseFaults(d)
	return s
}

func (s *story) chooseNeeds(d dice) {
	s.Floor = d.later(100, provider, s.Base, never)
	s.Modules = map[axis]remote{}
	for _, a := range remoteModules {
		s.Modules[a] = remote{
			Called:        d.percent(65),
			NeedsProvider: d.later(40, a, s.Base, never),
			Caps:          d.percent(35),
			NeedsCore:     d.later(15, a, s.Base, never),
		}
	}
}

// chooseFaults leaves the base's releases sound.
func (s *story) chooseFaults(d dice) {
	victims := []string{"", "own", "local"}
	for _, a := range s.called() {
		m := s.Modules[a]
		m.Bad, m.Fault = s.badSpan(d, a), pick(d, failsToPlan, failsToValidate, replaces, deletes)
		s.Modules[a] = m
		victims = append(victims, names[a])
	}
	s.ProviderBad, s.ProviderFault = s.badSpan(d, provider), pick(d, failsToPlan, failsToValidate, replaces)
	s.Victim = pick(d, victims...)
	s.CoreSensitive = d.percent(50)
}

// badSpan often starts among the releases that the branch takes, and may end before the head.
func (s *story) badSpan(d dice, a axis) span {
	from := d.later(25, a, s.Base, never)
	if s.Head[a] > s.Base[a] && d.percent(45) {
		from = d.between(s.Base[a]+1, s.Head[a])
	}
	return span{from, pick(d, never, never, never, from+1, from+2)}
}

func (s *story) chooseLayout(d dice) {
	s.Root = pick(d, ".", "envs/prod")
	s.Lock = pick(d, committed, committed, committed, committed, committed, leftBehind, ignored, ignored, absent, absent)
	constraints := []string{"1.%d.0", "~> 1.%d.0"}
	if s.Lock == committed {
		// These leave the choice to the lock file.
		constraints = append(constraints, ">= 1.%d.0", "~> 1.%d", ">= 1.0.0, <= 1.%d.0")
	}
	s.Constraint = pick(d, constraints...)
	s.CallConstraint = pick(d, "1.%d.0", "~> 1.%d.0")
	s.CoreFile = pick(d, "", "", ".terraform-version", ".tool-versions", "mise.toml")
	s.CoreFileIsNew, s.CoreFileOnTop = d.percent(20), d.percent(50)
	s.RequiredVersion = pick(d, "", "", ">= %s.0", "~> %s.0")
	for _, name := range []string{"versions.tf", "main.tf", "calls.tf"} {
		if d.percent(20) {
			s.Linked = append(s.Linked, name)
		}
	}
	s.Nested, s.EditsLocal = d.percent(25), d.percent(40)
	s.Initialised = s.Lock != absent && d.percent(50)
}

func (s *story) chooseChange(d dice) {
	s.Head = s.Base
	s.Head[provider] = d.later(70, provider, s.Base, s.Base[provider])
	for _, a := range s.called() {
		s.Head[a] = d.later(70, a, s.Base, s.Base[a])
	}
	// Only these say which core to run. Otherwise it is the one on PATH.
	namesCore := s.CoreFile != "" || s.RequiredVersion == "~> %s.0"
	if namesCore {
		s.Head[core] = d.later(40, core, s.Base, s.Base[core])
	}
	// Most authors move what must move together.
	if d.percent(75) {
		for _, a := range s.called() {
			s.Head = s.fit(s.Head, a)
		}
	}
	if !namesCore {
		s.Head[core] = s.Base[core]
	}

	s.Edit = pick(d, noEdit, noEdit, noEdit, addsThing, updatesThing, dropsInput, passesInput, refusedValue, typo)
	if s.Edit != noEdit {
		s.Head[ownFiles] = 1
	}
	dependencies := []axis{core, provider, gitModule, registryModule}
	s.Commits = pick(d, [][]axis{{ownFiles}, dependencies}, [][]axis{dependencies, {ownFiles}}, [][]axis{slices.Concat(dependencies, []axis{ownFiles})})
}

func (s *story) called() []axis {
	return slices.DeleteFunc(slices.Clone(remoteModules), func(a axis) bool { return !s.Modules[a].Called })
}

// fit moves other axes than the fixed one, as little as it must, to meet the remote modules' constraints.
func (s *story) fit(at selection, fixed axis) selection {
	if m, ok := s.Modules[fixed]; ok {
		if at[fixed] >= m.NeedsProvider {
			at[provider] = max(at[provider], s.Floor)
		} else if m.capped() {
			at[provider] = min(at[provider], s.Floor-1)
		}
	}
	for _, a := range s.called() {
		m := s.Modules[a]
		if at[provider] < s.Floor {
			at[a] = min(at[a], m.NeedsProvider-1)
		} else if m.capped() {
			at[a] = max(at[a], m.NeedsProvider)
		}
		if fixed != core && at[a] >= m.NeedsCore {
			at[core] = max(at[core], 1)
		}
	}
	return at
}

func (m remote) capped() bool { return m.Caps && m.NeedsProvider != never }

// providerFault is the hook for the cloud.
func (s *story) providerFault(call testcloud.Call) testcloud.Fault {
	if call.Op == testcloud.OpPlan && call.Value == refused {
		return testcloud.Fault{Error: "The value is refused"}
	}
	if !s.ProviderBad.has(slices.Index(releases[provider], call.Version)) || (s.Victim != "" && s.Victim != call.Name) {
		return testcloud.Fault{}
	}
	switch {
	case s.ProviderFault == failsToValidate && call.Op == testcloud.OpValidate:
		return testcloud.Fault{Error: "Invalid combination of arguments"}
	case s.ProviderFault == failsToPlan && call.Op == testcloud.OpPlan:
		return testcloud.Fault{Error: "Cannot be planned"}
	}
	return testcloud.Fault{Replace: s.ProviderFault == replaces && call.Op == testcloud.OpPlan}
}
