package explain

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// pin adds to some advice the configuration that holds the axis to a constraint, and says where that goes.
func (a adviser) pin(text, constraint string) Advice {
	place, declared := a.job.Inventory.Places[a.Axis.Subject(a.job.Scenario.Core)]
	advice := Advice{Text: text}
	switch a.Axis.Kind {
	case trial.Core:
		if _, err := release.ParseVersion(constraint); err == nil && a.job.CoreFile != "" {
			advice.Text += fmt.Sprintf(" Write %s in %s.", constraint, filepath.Base(a.job.CoreWish.File))
		}
		advice.HCL = fmt.Sprintf("required_version = %q\n", constraint)
		if !declared {
			advice.HCL = inBlock("terraform", advice.HCL)
		}
	case trial.Module:
		advice.HCL = a.modulePin(release.Version(constraint))
	default:
		// A module may have only one required_providers block.
		advice.HCL = a.providerPins(constraint)
		if !declared {
			advice.HCL = inBlock("terraform", inBlock("required_providers", advice.HCL))
		}
	}
	switch {
	case !declared && !a.Axis.InFiles():
		advice.Text += " Add to versions.tf:"
	case place.File == "" && !a.Axis.InFiles():
		advice.Text += " Change the constraint that Terragrunt generates or fetches to:"
	case place.File == "":
	case a.Axis.Call == address.UnitSource:
		advice.Text, advice.At = advice.Text+fmt.Sprintf(" Change the version at %s, so that the unit has:", place.Source), &place.Source
	case place.Missing:
		advice.Text, advice.At = advice.Text+fmt.Sprintf(" Add to required_providers at %s:", place.Source), &place.Source
	default:
		advice.Text, advice.At = advice.Text+fmt.Sprintf(" Change %s to:", place.Source), &place.Source
	}
	return advice
}

func inBlock(name, lines string) string {
	return name + " {\n  " + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n  ") + "\n}\n"
}

func (a adviser) providerPins(constraint string) (text string) {
	for _, provider := range a.Axis.Providers {
		text += fmt.Sprintf("%s = {\n  source  = %q\n  version = %q\n}\n",
			cmp.Or(a.job.Inventory.Providers[provider].LocalName, provider.Type()), provider.Short(a.job.Scenario.Core), constraint)
	}
	return text
}

// modulePin is the lines of a module block, or of a unit's terraform block, that hold it at a version.
func (a adviser) modulePin(v release.Version) string {
	call, _ := a.job.Inventory.Call(a.Axis.Call)
	source := modsource.Parse(call.Source, a.job.Scenario.Core)
	lines := fmt.Sprintf("source  = %q\nversion = %q\n", call.Source, v)
	if source.Kind == modsource.Git {
		lines = fmt.Sprintf("source = %q\n", source.At(v))
	}
	if call.Address == address.UnitSource {
		if source.Kind == modsource.Registry {
			lines = fmt.Sprintf("source = \"tfr://%s?version=%s\"\n", strings.TrimSuffix(source.Package+"//"+source.Subdir, "//"), v)
		}
		return inBlock("terraform", lines+"# ...")
	}
	calls, _ := address.Parse(call.Address)
	text := inBlock(fmt.Sprintf("module %q", calls.Calls[len(calls.Calls)-1]), lines+"# ...")
	if call.Nested {
		return "# This call is inside a remote module, so it is for that module's authors to change.\n" + text
	}
	return text
}

// skip gives the rules by which update bots pass over the releases that a regression is known to be in, and no later one.
func (a adviser) skip(regression search.Boundary) []Advice {
	first := slices.Index(a.Candidates, cmp.Or(cmp.Or(regression.Untested...), regression.After))
	last := slices.Index(a.Candidates, regression.After)
	for i := last; i < len(a.Candidates) && a.Verdicts[i] != judge.Good && a.Candidates[i] != a.job.Local; i++ {
		if a.Verdicts[i] == judge.Bad {
			last = i
		}
	}
	names := a.packageNames()
	if len(names) == 0 || regression.After == a.job.Local {
		return nil
	}
	_, from, _ := modsource.Number(a.Candidates[first])
	_, to, _ := modsource.Number(a.Candidates[last])
	var tags []string
	for _, v := range a.Candidates[first : last+1] {
		tags = append(tags, regexp.QuoteMeta(string(v)))
	}
	allowed, ignored, span := "!/^("+strings.Join(tags, "|")+")$/", string(from), string(a.Candidates[first])
	if last > first {
		ignored, span = fmt.Sprintf(">= %s, <= %s", from, to), fmt.Sprintf("%s to %s", a.Candidates[first], a.Candidates[last])
	}
	if len(tags) > maxListed {
		allowed = fmt.Sprintf("<%s || >%s", from, to)
	}
	advice := Advice{Text: fmt.Sprintf("To have an update bot skip %s, and offer what comes after:", span)}
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
		// Dependabot does not move the core.
		if a.Axis.Kind != trial.Core {
			advice.Dependabot += fmt.Sprintf("- { dependency-name: %q, versions: [%q] }\n", a.dependabotName(name), ignored)
		}
	}
	advice.Renovate = fmt.Sprintf("{ \"matchPackageNames\": [%s], \"allowedVersions\": %q }\n", strings.Join(quoted, ", "), allowed)
	return []Advice{advice}
}

// packageNames are what Renovate calls the things that move along the axis.
func (a adviser) packageNames() (names []string) {
	core := a.job.Scenario.Core
	call, _ := a.job.Inventory.Call(a.Axis.Call)
	switch source := modsource.Parse(call.Source, core); {
	case a.Axis.Kind == trial.Core:
		return []string{map[release.Core]string{release.Terraform: "hashicorp/terraform", release.OpenTofu: "opentofu/opentofu"}[core]}
	case call.Nested:
	case source.Kind == modsource.Registry:
		return []string{strings.TrimPrefix(source.Package, core.Host()+"/")}
	// Renovate spells a repository in several ways, by its host.
	case source.Kind == modsource.Git:
		return []string{"/" + regexp.QuoteMeta(repositoryName(source)) + `(\.git)?$/`}
	}
	for _, p := range a.Axis.Providers {
		names = append(names, p.Short(core))
	}
	return names
}

// repositoryName is the owner and the name in a repository's address.
func repositoryName(source modsource.Source) string {
	parts := strings.FieldsFunc(strings.TrimSuffix(source.Package, ".git"), func(r rune) bool { return r == '/' || r == ':' })
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

// dependabotName is a package's name, but for a git module a pattern: Dependabot names that after the call, the host and the ref.
func (a adviser) dependabotName(name string) string {
	call, _ := a.job.Inventory.Call(a.Axis.Call)
	if source := modsource.Parse(call.Source, a.job.Scenario.Core); source.Kind == modsource.Git {
		return "*" + path.Base(repositoryName(source)) + "::*"
	}
	return name
}
