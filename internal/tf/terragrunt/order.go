package terragrunt

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// Of two extra_arguments blocks the later wins, but a rendering has them by name alone. Their order is that of the
// included files and then the unit's own, so the unit is edited to say which files it includes.

// includesBlock names the extra_arguments block whose arguments are the paths of those files.
const includesBlock = "tfbisect_includes"

// notingIncludes adds that block to a file that includes others.
func (f *file) notingIncludes() []edit {
	var paths []string
	for _, block := range f.body.Blocks {
		path, strategy := block.Body.Attributes["path"], block.Body.Attributes["merge_strategy"]
		isMerged := strategy == nil || f.text(strategy.Expr.Range()) != `"no_merge"`
		if block.Type == "include" && path != nil && isMerged {
			paths = append(paths, fmt.Sprintf("try(%s\n, \"\")", f.text(path.Expr.Range())))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	note := fmt.Sprintf("\nextra_arguments %q {\ncommands = [\"never\"]\narguments = [%s]\n}\n", includesBlock, strings.Join(paths, ", "))
	for _, block := range f.body.Blocks {
		if block.Type != "terraform" {
			continue
		}
		edits := []edit{inserting(block.CloseBraceRange.Start, note)}
		// A block on one line can hold no other.
		if block.OpenBraceRange.Start.Line == block.CloseBraceRange.Start.Line {
			edits = append(edits, inserting(block.OpenBraceRange.End, "\n"))
		}
		return edits
	}
	return []edit{inserting(hcl.Pos{Byte: len(f.src)}, "\nterraform {"+note+"}\n")}
}

// extraArguments lists the blocks of the unit in dir in the order in which the core gets them. One that replaces an
// included block of its name takes that block's place.
func (r *rendering) extraArguments(dir string) (all []extraArguments) {
	blocks := r.Terraform.ExtraArguments
	var written []string
	for _, path := range append(slices.Clone(blocks[includesBlock].Arguments), unit.FileName) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		written = append(written, extraArgumentsIn(path)...)
	}
	names := slices.Sorted(maps.Keys(blocks))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(written, a) - slices.Index(written, b) })
	for _, name := range names {
		all = append(all, blocks[name])
	}
	return all
}

// extraArgumentsIn names the blocks in a file, which may be JSON.
func extraArgumentsIn(path string) (names []string) {
	src, _ := textfile.Read(path, textfile.MaxConfig)
	parsed, diags := textfile.ParseHCL(src, path)
	if diags.HasErrors() {
		return nil
	}
	blocksOf := func(body hcl.Body, kind string, labels ...string) hcl.Blocks {
		content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind, LabelNames: labels}}})
		return content.Blocks
	}
	for _, terraform := range blocksOf(parsed.Body, "terraform") {
		for _, block := range blocksOf(terraform.Body, "extra_arguments", "name") {
			names = append(names, block.Labels[0])
		}
	}
	return names
}
