package root

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

func isTerragruntFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return strings.HasPrefix(name, "terragrunt") && strings.HasSuffix(name, ".hcl")
}

// wrapperOf names the tool that a file shows to be in use, if it runs modules: Terragrunt, Terramate or Terraform's stacks.
func wrapperOf(path string) string {
	switch name := filepath.Base(path); {
	case isTerragruntFile(name):
		return "Terragrunt"
	case strings.HasSuffix(name, ".tm.hcl"):
		return "Terramate"
	case strings.HasSuffix(name, ".tfstack.hcl"), strings.HasSuffix(name, ".tfcomponent.hcl"):
		return "a stack"
	}
	return ""
}

// wrapperCallers reads the sources that a repository's .hcl files name. Terragrunt is not run, since that may
// run hooks and reach the cloud. A unit takes its source from any file that it includes, so all of them count.
func wrapperCallers(paths []string) (callers []caller) {
	if !slices.ContainsFunc(paths, func(path string) bool { return wrapperOf(path) != "" }) {
		return nil
	}
	outlines := make([]module.Outline, len(paths))
	everyLocal := map[string][]hcl.Expression{}
	for i, path := range paths {
		outlines[i] = module.ReadWrapperOutline(path)
		for name, values := range outlines[i].Values {
			everyLocal[name] = append(everyLocal[name], values...)
		}
	}
	for i, path := range paths {
		if len(outlines[i].Sources) == 0 {
			continue
		}
		// In an included file, paths start from whichever unit includes it.
		unitDir := unknown
		if wrapperOf(path) != "" && wrapperOf(path) != "Terramate" && !hasUnitBelow(paths, path) {
			unitDir = filepath.Dir(path)
		}
		s := newSpeller(maps.Clone(everyLocal), map[string]string{
			"get_terragrunt_dir": unitDir, "get_repo_root": cmp.Or(CheckoutOf(path), unknown),
		})
		for name, values := range outlines[i].Values {
			// A local such as `source = local.common.locals.source` is one that another file defines.
			if len(values[0].Variables()) == 0 {
				s.locals[name] = values
			}
		}
		callers = append(callers, caller{path: path, wrapper: cmp.Or(wrapperOf(path), "Terragrunt"), sources: s.sources(outlines[i].Sources, unitDir, true)})
	}
	return callers
}

// hasUnitBelow reports whether a Terragrunt file lies above others, which may then include it.
func hasUnitBelow(paths []string, path string) bool {
	below := filepath.Dir(path) + string(filepath.Separator)
	return slices.ContainsFunc(paths, func(other string) bool {
		return strings.HasPrefix(filepath.Dir(other), below) && isTerragruntFile(filepath.Base(other))
	})
}
