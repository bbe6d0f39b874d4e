package terragrunt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// Of two extra_arguments blocks the later wins, but a rendering has them by name alone. Their order is that of the
// included files and then the unit's own, so the unit is edited to say which files it includes.

// includesBlock names the extra_arguments block whose arguments are the paths of those files.
const includesBlock = "tfbisect_includes"

// notingIncludes adds that block to a file that includes others.
func (f *file) notingIncludes() []edit {
	var paths []string
	for _, block := range f.blocks("include") {
		path, strategy := block.Body.Attributes["path"], block.Body.Attributes["merge_strategy"]
		isMerged := strategy == nil || f.text(strategy.Expr.Range()) != `"no_merge"`
		if path != nil && isMerged {
			paths = append(paths, fmt.Sprintf("try(%s\n, \"\")", f.text(path.Expr.Range())))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	note := fmt.Sprintf("\nextra_arguments %q {\ncommands = [\"never\"]\narguments = [%s]\n}\n", includesBlock, strings.Join(paths, ", "))
	existing := f.blocks("terraform")
	if len(existing) == 0 {
		return []edit{inserting(hcl.Pos{Byte: len(f.src)}, "\nterraform {"+note+"}\n")}
	}
	opening, closing := existing[0].OpenBraceRange, existing[0].CloseBraceRange
	edits := []edit{inserting(closing.Start, note)}
	// A block on one line can hold no other.
	if opening.Start.Line == closing.Start.Line {
		edits = append(edits, inserting(opening.End, "\n"))
	}
	return edits
}

// extraArguments lists the blocks of the unit in dir in the order in which the core gets them. One that replaces an
// included block of its name takes that block's place.
func (r *rendering) extraArguments(dir string) (all []extraArguments) {
	blocks := r.Terraform.ExtraArguments
	var written []string
	for _, path := range append(slices.Clone(blocks[includesBlock].Arguments), unit.FileName) {
		written = append(written, module.BlockNames(module.Under(dir, path), "terraform.extra_arguments")...)
	}
	names := slices.Sorted(maps.Keys(blocks))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(written, a) - slices.Index(written, b) })
	for _, name := range names {
		all = append(all, blocks[name])
	}
	return all
}
