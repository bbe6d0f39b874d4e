package differential_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

const (
	lockName  = ".terraform.lock.hcl"
	stateName = "terraform.tfstate"
	// refused is a value that no release of the provider plans.
	refused = "refused"
	// linkTo starts the text of a file that is a symbolic link.
	linkTo = "-> "
)

// files has texts by their paths from the top of the repository.
type files map[string]string

func (f files) String() string {
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(&all, "==> %s\n%s\n", name, strings.TrimSpace(f[name]))
	}
	return all.String()
}

// coreFiles has the format of each version manager's file.
var coreFiles = map[string]string{
	".terraform-version": "%s\n",
	".tool-versions":     "terraform %s\n",
	"mise.toml":          "[tools]\nterraform = \"%s\"\n",
}

// files is the repository at a selection, but for the lock file.
func (s *story) files(at selection) files {
	change := noEdit
	if at[ownFiles] == 1 {
		change = s.Edit
	}
	top := strings.Repeat("../", strings.Count(path.Join(s.Root, "x"), "/"))
	coreVersion := string(releases[core][at[core]])
	requiredVersion := ""
	if s.RequiredVersion != "" {
		requiredVersion = fmt.Sprintf(s.RequiredVersion, strings.TrimSuffix(coreVersion, path.Ext(coreVersion)))
	}

	root := files{
		"versions.tf": requirements(requiredVersion, fmt.Sprintf(s.Constraint, at[provider])),
		"local.tf":    fmt.Sprintf("module \"local\" {\n  source = \"%smodules/local\"\n}\n", relative(top)),
	}
	all := files{".gitignore": ".terraform/\n*.tfstate*\n", "modules/local/versions.tf": requirements("", "")}
	if s.Lock == ignored || s.Lock == absent {
		all[".gitignore"] += lockName + "\n"
	}
	if s.EditsLocal {
		root["main.tf"], all["modules/local/main.tf"] = ownThing("own", noEdit), ownThing("local", change)
	} else {
		root["main.tf"], all["modules/local/main.tf"] = ownThing("own", change), ownThing("local", noEdit)
	}
	if s.CoreSensitive {
		// The function came with Terraform 1.8, which therefore replaces the thing.
		root["probe.tf"] = thing("probe", `"probe-${can(issensitive(1))}"`, `"v"`)
	}
	if s.Nested {
		all["modules/local/calls.tf"] = s.calls(at, change)
	} else {
		root["calls.tf"] = s.calls(at, change)
	}
	if s.CoreFile != "" && (!s.CoreFileIsNew || at[core] != s.Base[core]) {
		folder := root
		if s.CoreFileOnTop {
			folder = all
		}
		folder[s.CoreFile] = fmt.Sprintf(coreFiles[s.CoreFile], coreVersion)
	}

	for name, text := range root {
		if slices.Contains(s.Linked, name) {
			all["common/"+name] = text
			text = linkTo + top + "common/" + name
		}
		all[path.Join(s.Root, name)] = text
	}
	return all
}

// relative makes a folder's prefix one by which Terraform knows a local module.
func relative(prefix string) string {
	if prefix == "" {
		return "./"
	}
	return prefix
}

// lock is a lock file to which init has yet to add the constraints and hashes.
func (s *story) lock(at selection) files {
	text := fmt.Sprintf("provider \"registry.terraform.io/example/acme\" {\n  version = %q\n}\n", releases[provider][at[provider]])
	return files{path.Join(s.Root, lockName): text}
}

func (s *story) calls(at selection, change edit) string {
	inputs := "  old = true\n"
	switch change {
	case dropsInput:
		inputs = ""
	case passesInput:
		inputs += "  new = true\n"
	}
	sources := map[axis]string{
		gitModule:      fmt.Sprintf("  source = \"git::%snet.git?ref=v%s\"\n", testhistory.ModuleHost, releases[gitModule][at[gitModule]]),
		registryModule: fmt.Sprintf("  source  = \"example/app/acme\"\n  version = %q\n", fmt.Sprintf(s.CallConstraint, at[registryModule])),
	}
	text := "# Remote modules.\n"
	for _, a := range s.called() {
		text += fmt.Sprintf("module %q {\n%s\n%s}\n", names[a], sources[a], inputs)
	}
	return text
}

// module is the text of a remote module's release.
func (s *story) module(a axis, place int) string {
	m := s.Modules[a]
	var requiredVersion, constraint string
	if place >= m.NeedsCore {
		requiredVersion = ">= " + string(releases[core][1])
	}
	if place >= m.NeedsProvider {
		constraint = ">= " + string(releases[provider][s.Floor])
	} else if m.capped() {
		constraint = "< " + string(releases[provider][s.Floor])
	}

	label, name, value, inputs := "x", names[a], "v", []string{"old"}
	if m.Bad.has(place) {
		switch m.Fault {
		case failsToPlan:
			value = refused
		case failsToValidate:
			inputs = nil
		case replaces:
			name += "-renamed"
		case deletes:
			label = "relabelled"
		}
	}
	if place > 0 {
		inputs = append(inputs, "new")
	}
	text := requirements(requiredVersion, constraint) + thing(label, quoted(name), quoted(value))
	for _, input := range inputs {
		text += fmt.Sprintf("variable %q {\n  default = false\n}\n", input)
	}
	return text
}

func ownThing(name string, change edit) string {
	switch change {
	case addsThing:
		return ownThing(name, noEdit) + thing("added", `"added"`, `"v"`)
	case updatesThing:
		return thing(name, quoted(name), `"updated"`)
	case refusedValue:
		return thing(name, quoted(name), quoted(refused))
	case typo:
		return thing(name, quoted(name), "local.missing")
	}
	return thing(name, quoted(name), `"v"`)
}

// thing takes its name and value as expressions.
func thing(label, name, value string) string {
	return fmt.Sprintf("resource \"acme_thing\" %q {\n  name  = %s\n  value = %s\n}\n", label, name, value)
}

func quoted(text string) string { return `"` + text + `"` }

func requirements(requiredVersion, constraint string) string {
	text := "terraform {\n"
	if requiredVersion != "" {
		text += fmt.Sprintf("  required_version = %q\n", requiredVersion)
	}
	text += "  required_providers {\n    acme = {\n      source  = \"example/acme\"\n"
	if constraint != "" {
		text += fmt.Sprintf("      version = %q\n", constraint)
	}
	return text + "    }\n  }\n}\n"
}
