package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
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
		if a.job.Scenario.Core == release.OpenTofu && filepath.Ext(place.File) != ".tofu" && a.hasCandidateFrom(module.FirstOwnConstraints) {
			advice.Text += " OpenTofu 1.12 and later pass over required_version in .tf files, so put it in a new core.tofu as well."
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

func (a adviser) hasCandidateFrom(first release.Version) bool {
	return slices.ContainsFunc(a.Candidates, func(v release.Version) bool { return v.Compare(first) >= 0 })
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
	text := inBlock(fmt.Sprintf("module %q", blockName(call.Address)), lines+"# ...")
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
	renovate, dependabot := a.botNames()
	if len(renovate) == 0 {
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
	for _, name := range renovate {
		quoted = append(quoted, strconv.Quote(name))
	}
	for _, name := range dependabot {
		advice.Dependabot += fmt.Sprintf("- { dependency-name: %q, versions: [%q] }\n", name, ignored)
	}
	advice.Renovate = fmt.Sprintf("{ \"matchPackageNames\": [%s], \"allowedVersions\": %q }\n", strings.Join(quoted, ", "), allowed)
	return []Advice{advice}
}

// blockName is the label of the module block behind a call.
func blockName(call string) string {
	parsed, _ := address.Parse(call)
	return parsed.Calls[len(parsed.Calls)-1]
}

// botNames are what Renovate and Dependabot call the things that move along the axis. A bot that does not move them has none.
func (a adviser) botNames() (renovate, dependabot []string) {
	core := a.job.Scenario.Core
	call, _ := a.job.Inventory.Call(a.Axis.Call)
	source, inUnit := modsource.Parse(call.Source, core), call.Address == address.UnitSource
	_, hostless, _ := strings.Cut(source.Package, "/")
	switch {
	case a.Axis.Kind == trial.Core:
		return []string{map[release.Core]string{release.Terraform: "hashicorp/terraform", release.OpenTofu: "opentofu/opentofu"}[core]}, nil
	case call.Nested:
	// Dependabot cannot read a tfr:// source.
	case source.Kind == modsource.Registry && inUnit:
		return []string{hostless}, nil
	case source.Kind == modsource.Registry:
		asWritten, _, _ := strings.Cut(call.Source, "//")
		return []string{asWritten}, []string{hostless}
	case source.Kind == modsource.Git:
		return gitNames(source.Package, call.Address)
	}
	// Both leave out a provider's host, a private one too.
	for _, p := range a.Axis.Providers {
		renovate = append(renovate, p.Namespace()+"/"+p.Type())
	}
	return renovate, renovate
}

var (
	// ownerAndName is the end of a repository's address, which is all that its spellings have in common.
	ownerAndName = regexp.MustCompile(`([^/:@]+[/:])?[^/:@]+$`)
	knownHost    = regexp.MustCompile(`[/@](?:github\.com|gitlab\.com|bitbucket\.org)[/:](.+?)(?:\.git)?$`)
)

// gitNames is botNames for the repository behind a call. Renovate has its path or its URL, by the host.
func gitNames(repository, call string) (renovate, dependabot []string) {
	repository = strings.TrimRight(repository, "/")
	end := ownerAndName.FindString(repository)
	renovate = []string{"/(^|[/:@])" + regexp.QuoteMeta(strings.TrimSuffix(end, ".git")) + `(\.git)?$/`}
	switch hosted := knownHost.FindStringSubmatch(repository); {
	// After the block's label come the host, the repository or a hash of it, and the ref.
	case call != address.UnitSource:
		return renovate, []string{blockName(call) + "::*"}
	case hosted != nil:
		return renovate, hosted[1:]
	}
	return renovate, []string{"*" + end}
}
