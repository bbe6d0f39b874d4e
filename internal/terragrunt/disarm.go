package terragrunt

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/textfile"
)

// To get a dependency's outputs, Terragrunt runs that unit: its hooks, its generate blocks, and the creation of its
// backend. So the copy's files are edited to take all outputs as mocks, and tfbisect reads the real ones itself.
const (
	// outputsVariable names a JSON file with the outputs of each dependency, by its key.
	outputsVariable = "TFBISECT_OUTPUTS"
	// outlineVariable is set, to the standIns, for the rendering that finds out which dependencies there are.
	outlineVariable = "TFBISECT_OUTLINE"
	// marker is the one mock output of a dependency whose outputs are not known yet. It says where they are.
	marker = "tfbisect_dependency"
)

// standIns has a value for each attribute that may be made from outputs.
var standIns = map[string]json.RawMessage{
	"inputs": []byte("{}"), "config": []byte("{}"), "env_vars": []byte("{}"), "contents": []byte(`""`),
	"arguments": []byte("[]"), "required_var_files": []byte("[]"), "optional_var_files": []byte("[]"), "execute": []byte(`["true"]`),
}

// edit puts text in place of the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

func replacing(at hcl.Range, text string) edit { return edit{at.Start.Byte, at.End.Byte, text} }

// disarmed is the file with no hook that could run and no dependency that Terragrunt would read. Unless the user was
// shown its commands, it has none of those either.
func (f *file) disarmed(shown, mayUseOutputs bool) []byte {
	if !shown {
		var edits []edit
		for _, call := range f.commands() {
			edits = append(edits, replacing(call.NameRange, "run_cmd_that_was_not_shown_for_approval"))
		}
		parsed, _ := textfile.ParseHCL(f.edited(edits), f.path)
		f = &file{f.path, f.edited(edits), parsed.Body.(*hclsyntax.Body)}
	}
	var edits []edit
	for _, hook := range f.hooks() {
		if a := hook.Body.Attributes["commands"]; a != nil {
			edits = append(edits, replacing(a.Expr.Range(), `["never"]`))
		}
	}
	for _, block := range f.dependencies() {
		edits = append(edits, replacing(block.Range(), f.mocked(block)))
	}
	if mayUseOutputs {
		edits = append(edits, lenient(f.body)...)
	}
	return f.edited(edits)
}

// mocked writes a dependency block anew, with all that it said in its marker.
func (f *file) mocked(block *hclsyntax.Block) string {
	name := strconv.Quote(block.Labels[0])
	kept, said := "", fmt.Sprintf("dir = get_terragrunt_dir()\nname = %s\n", name)
	for _, key := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		line := fmt.Sprintf("%s = %s\n", key, f.text(block.Body.Attributes[key].Expr.Range()))
		if said += line; key == "config_path" || key == "enabled" {
			kept += line
		}
	}
	outputs := fmt.Sprintf(`jsondecode(file(get_env(%q)))[get_terragrunt_dir()][%s]`, outputsVariable, name)
	return fmt.Sprintf("dependency %s {\n%sskip_outputs = true\nmock_outputs = try(%s, { %s = {\n%s} })\n}", name, kept, outputs, marker, said)
}

// lenient lets the attributes that may be made from outputs do without them in an outline.
func lenient(body *hclsyntax.Body) (edits []edit) {
	for name, a := range body.Attributes {
		if at := a.Expr.Range(); standIns[name] != nil {
			standIn := fmt.Sprintf("\n, jsondecode(get_env(%q)).%s)", outlineVariable, name)
			edits = append(edits, edit{at.Start.Byte, at.Start.Byte, "try("}, edit{at.End.Byte, at.End.Byte, standIn})
		}
	}
	for _, block := range body.Blocks {
		if block.Type != "dependency" && block.Type != "locals" {
			edits = append(edits, lenient(block.Body)...)
		}
	}
	return edits
}

// edited makes edits that do not overlap.
func (f *file) edited(edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return b.start - a.start })
	text := slices.Clone(f.src)
	for _, e := range edits {
		text = slices.Replace(text, e.start, e.end, []byte(e.text)...)
	}
	return text
}
