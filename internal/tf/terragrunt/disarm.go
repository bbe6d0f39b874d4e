package terragrunt

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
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
	// standIn is in each value that an outline has in place of one made from outputs, if that may choose the unit's state.
	standIn = "tfbisect_stand_in"
	// quietVariable names a file that collects what the quiet commands print.
	quietVariable = "TFBISECT_QUIET"
)

// standIns has a value for each attribute that may be made from outputs.
var standIns = map[string]json.RawMessage{
	"inputs": []byte("{}"), "execute": []byte(`["true"]`), "contents": []byte(`"# ` + standIn + `"`), "local": []byte(`"` + standIn + `"`),
	"config": []byte(`{"` + standIn + `":""}`), "env_vars": []byte(`{"` + standIn + `":""}`), "arguments": []byte(`["` + standIn + `"]`),
	"required_var_files": []byte(`["` + standIn + `"]`), "optional_var_files": []byte(`["` + standIn + `"]`),
	"if": []byte("false"), "skip": []byte("false"),
}

type edit = module.Splice

func replacing(at hcl.Range, text string) edit {
	return edit{Start: at.Start.Byte, End: at.End.Byte, Text: text}
}

func inserting(at hcl.Pos, text string) edit { return replacing(hcl.Range{Start: at, End: at}, text) }

func around(at hcl.Range, before, after string) []edit {
	return []edit{inserting(at.Start, before), inserting(at.End, after)}
}

func quoted(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

// with is the file after edits that keep it well-formed.
func (f *file) with(edits []edit) *file {
	src := []byte(module.Spliced(string(f.src), edits))
	parsed, _ := textfile.ParseHCL(src, f.path)
	return &file{f.path, src, parsed.Body.(*hclsyntax.Body)}
}

// disarmed is the file with no hook that could run and no dependency that Terragrunt would read. Unless the user was
// shown its commands, it has none of those either.
func (f *file) disarmed(shown, needsOutlines bool) []byte {
	var first []edit
	for _, call := range f.commands() {
		if !shown {
			first = append(first, replacing(call.NameRange, "run_cmd_that_was_not_shown_for_approval"))
		} else {
			first = append(first, f.overheard(call)...)
		}
	}
	f = f.with(first)
	f = f.with(f.notingDecrypted())
	f = f.with(f.asInPlan())
	f = f.with(f.notingIncludes())
	var edits []edit
	for _, hook := range f.hooks() {
		if a := hook.Body.Attributes["commands"]; a != nil {
			edits = append(edits, replacing(a.Expr.Range(), `["never"]`))
		}
	}
	for _, block := range f.dependencies() {
		edits = append(edits, replacing(block.Range(), f.mocked(block)))
	}
	if needsOutlines {
		edits = append(edits, f.lenient(f.body)...)
	}
	return []byte(module.Spliced(string(f.src), edits))
}

// asInPlan has the functions that tell of Terragrunt's command line answer as in a plan, and not as in a rendering.
func (f *file) asInPlan() (edits []edit) {
	for function, answer := range map[string]string{"get_terraform_command": `("plan")`, "get_terraform_cli_args": `tolist(["plan"])`} {
		for _, call := range module.CallsIn(f.body, function) {
			if len(call.Args) == 0 {
				edits = append(edits, replacing(call.Range(), answer))
			}
		}
	}
	return edits
}

// overheard has a command that is marked as quiet, which is how a secret is fetched, also print to the file of secrets.
func (f *file) overheard(call *hclsyntax.FunctionCallExpr) []edit {
	const script = `out=$("$@") || exit; printf '%s\n' "$out" | tee -a "$` + quietVariable + `"`
	quiet := false
	for _, arg := range call.Args {
		if text := f.text(arg.Range()); strings.HasPrefix(text, `"--terragrunt-`) {
			quiet = quiet || text == `"--terragrunt-quiet"`
		} else if quiet {
			return []edit{inserting(arg.Range().Start, fmt.Sprintf(`"sh", "-c", %q, "sh", `, script))}
		}
	}
	return nil
}

// mocked writes a dependency block anew, with all that it said in its marker.
func (f *file) mocked(block *hclsyntax.Block) string {
	name := strconv.Quote(block.Labels[0])
	kept, said := "", fmt.Sprintf("dir = get_terragrunt_dir()\nname = %s\n", name)
	for _, key := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		line := fmt.Sprintf("%s = %s\n", key, f.text(block.Body.Attributes[key].Expr.Range()))
		said += line
		if key == "config_path" || key == "enabled" {
			kept += line
		}
	}
	outputs := fmt.Sprintf(`jsondecode(file(get_env(%q)))[get_terragrunt_dir()][%s]`, outputsVariable, name)
	return fmt.Sprintf("dependency %s {\n%sskip_outputs = true\nmock_outputs = try(%s, { %s = {\n%s} })\n}", name, kept, outputs, marker, said)
}

// lenient lets the attributes and the locals that may be made from outputs do without them in an outline.
func (f *file) lenient(body *hclsyntax.Body) (edits []edit) {
	for name, a := range body.Attributes {
		if standIns[name] != nil {
			edits = append(edits, orStandIn(a, name)...)
		}
	}
	for _, block := range body.Blocks {
		switch block.Type {
		case "dependency":
		case "locals":
			for _, a := range block.Body.Attributes {
				if strings.Contains(f.text(a.Expr.Range()), ".outputs") {
					edits = append(edits, orStandIn(a, "local")...)
				}
			}
		default:
			edits = append(edits, f.lenient(block.Body)...)
		}
	}
	return edits
}

func orStandIn(a *hclsyntax.Attribute, kind string) []edit {
	return around(a.Expr.Range(), "try(", fmt.Sprintf("\n, jsondecode(get_env(%q)).%s)", outlineVariable, kind))
}
