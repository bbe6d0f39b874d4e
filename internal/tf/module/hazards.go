package module

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
)

// Setting is how a tree will be tried.
type Setting struct {
	Inputs Inputs
	// Unique names the variables that differ from trial to trial.
	Unique []string
	// Applying is unset when trials only plan.
	Applying  bool
	Workspace string
	// Dir is the root module's folder inside a copy.
	Dir string
}

// Hazard is something that a trial can touch outside its sandbox.
type Hazard struct {
	Text string
	// PlanWrites is set when even a plan may write a file outside the copy, as archive_file does.
	PlanWrites bool
	// PlanRuns is set when even a plan may run a program, as the external data source does.
	PlanRuns bool
	// Overwrites is set when a plan or an apply may write a file outside the copy.
	Overwrites bool
	// Key is the same for hazards that also act with the same paths, commands or names, wherever in a file they stand.
	Key string

	// with are the arguments that say what it acts on.
	with []Argument
}

// Schemas do not say what a provider does with an argument, so these go by the words that providers use.
var (
	namingArgument = regexp.MustCompile(`^(metadata\.)?(name|bucket|identifier|role|[a-z_]+_(name|identifier)|(account|dataset|table|secret|project|repository|instance|cluster|topic)_id)$`)
	fileType       = regexp.MustCompile(`file|_dir`)
	fileArgument   = regexp.MustCompile(`^(filename|output_path|destination_dir)$`)
	outputArgument = regexp.MustCompile(`^(dest|destination|(\w+_)?(output|out|dest|destination|target|download|save|write|export|result|extract)_?(\w+_)?(path|file|filename|dir|directory|folder|to))$`)

	provisioning    = regexp.MustCompile(`^(provisioner|connection)\b`)
	programType     = regexp.MustCompile(`(^|_)(external|command|exec|shell|shell_script)$`)
	programArgument = regexp.MustCompile(`^(program|command|commands|interpreter|lifecycle_commands|postrender)(\.|$)`)
)

// copyTop stands for the folder of a copy, whose real path differs from trial to trial.
const copyTop = "/\ue002/"

func inCopy(dir string) string { return path.Join(copyTop, filepath.ToSlash(dir)) }

// Hazards says what a trial of this tree can touch that a private copy and state do not protect.
func (t *Tree) Hazards(s Setting) (all []Hazard) {
	e := newEvaluator(s.Inputs, false, s.Workspace, inCopy(s.Dir))
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			place := fmt.Sprintf("%s (%s:%d) ", n.Qualify(r.Address()), r.Range.Filename, r.Range.Start.Line)
			creates := s.Applying && r.Mode == "resource" && !StateOnly(t.ProviderOf(n, r))
			hazards := r.ownHazards(s.Applying)
			if creates {
				hazards = append(hazards, e.applyHazards(n, r, s.Unique)...)
			} else {
				hazards = append(hazards, e.planHazards(n, r)...)
			}
			for _, h := range hazards {
				h.Key = e.key(n, r, n.Qualify(r.Address())+h.Text, h.with)
				h.Text = place + h.Text
				all = append(all, h)
			}
		}
		for _, p := range n.providers {
			exec := slices.DeleteFunc(arguments(p.body, ""), func(a Argument) bool { return !strings.Contains("."+a.Path, ".exec.") })
			if slices.ContainsFunc(exec, func(a Argument) bool { return strings.HasSuffix(a.Path, "exec.command") }) {
				text := n.Qualify("provider."+p.name) + " runs an external program for its credentials, in plans too"
				all = append(all, Hazard{Text: text, PlanRuns: true, Key: e.key(n, &Resource{}, text, exec)})
			}
		}
	}
	return all
}

// key digests a hazard's text with all that is known, without a plan, of the values of some arguments.
func (e evaluator) key(n *Node, r *Resource, text string, with []Argument) string {
	sum := sha256.New()
	fmt.Fprintln(sum, text)
	for _, a := range with {
		values := e.values(n, r.bodies, a.Expr)
		fmt.Fprintf(sum, "%s %#v\n", a.Path, values)
		if !slices.ContainsFunc(values, func(v cty.Value) bool { return !v.IsWhollyKnown() }) {
			continue
		}
		if native, ok := a.Expr.(hclsyntax.Expression); ok {
			fmt.Fprintln(sum, render(native))
		}
		for _, o := range n.Origins(r, a.Expr) {
			fmt.Fprintln(sum, o.Resource, o.Attribute, o.Variable, o.Literal)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// ownHazards are those that a block has whatever values it is given.
func (r *Resource) ownHazards(applying bool) (all []Hazard) {
	switch {
	case r.runsInPlans():
		all = append(all, Hazard{Text: "runs an external program, in plans too", PlanRuns: true, with: r.Arguments()})
	case r.Type == "terraform_remote_state":
		all = append(all, Hazard{Text: "reads another configuration's real state (terraform_remote_state)"})
	case r.Provisioned && applying:
		commands := slices.DeleteFunc(r.Arguments(), func(a Argument) bool { return !provisioning.MatchString(a.Path) })
		all = append(all, Hazard{Text: "has a provisioner, whose commands run outside the sandbox", with: commands})
	}
	if setting := r.keptBy(); setting != "" && applying {
		all = append(all, Hazard{Text: "has " + setting + ", so the clean-up may have to leave it behind"})
	}
	return all
}

func (r *Resource) runsInPlans() bool {
	if r.Mode == "resource" {
		// A refresh runs the read command of a resource that is made of scripts.
		return slices.ContainsFunc(r.Arguments(), func(a Argument) bool { return strings.HasPrefix(a.Path, "lifecycle_commands.") })
	}
	return programType.MatchString(r.Type) || slices.ContainsFunc(r.Arguments(), func(a Argument) bool { return programArgument.MatchString(r.ownPath(a)) })
}

// ownPath is an argument's path without the config block that an action has its arguments in.
func (r *Resource) ownPath(a Argument) string {
	if r.Mode == "action" {
		return strings.TrimPrefix(a.Path, "config.")
	}
	return a.Path
}

// keptBy names the setting by which a destroy may only forget the resource's objects. It is empty if there is none.
func (r *Resource) keptBy() string {
	if r.Mode != "resource" {
		return ""
	}
	if r.NeverDestroyed() {
		return tfstate.NeverDestroyed
	}
	for _, a := range r.Arguments() {
		value, written := literal(a.Expr)
		if tfstate.KeepsObject(a.Path, value) || !written && tfstate.KeepsObject(a.Path, "true") {
			return a.Path
		}
	}
	return ""
}

// NeverDestroyed reports whether the block has lifecycle { destroy = false }, or may have.
func (r *Resource) NeverDestroyed() bool {
	return slices.ContainsFunc(r.Arguments(), func(a Argument) bool {
		value, _ := literal(a.Expr)
		return a.Path == "lifecycle.destroy" && value != "true"
	})
}

const overwrites = "writes to a path outside the copy, or may (%s): a file that is there is overwritten"

// planHazards are those of a block that is only read or refreshed.
func (e evaluator) planHazards(n *Node, r *Resource) (all []Hazard) {
	aboutFiles := fileType.MatchString(r.Type)
	for _, a := range r.Arguments() {
		name := r.ownPath(a)
		writes := outputArgument.MatchString(name[strings.LastIndex(name, ".")+1:])
		switch r.Mode {
		case "resource":
			// An archive_file resource is written again by each refresh.
			writes = aboutFiles && name == "output_path"
		case "ephemeral", "action":
			writes = writes || aboutFiles && fileArgument.MatchString(name)
		}
		if writes && slices.ContainsFunc(e.values(n, r.bodies, a.Expr), e.mayLeaveCopy) {
			all = append(all, Hazard{Text: fmt.Sprintf(overwrites, a.Path), PlanWrites: true, Overwrites: true, with: []Argument{a}})
		}
	}
	return all
}

// applyHazards are those of a resource whose objects are created.
func (e evaluator) applyHazards(n *Node, r *Resource, unique []string) (all []Hazard) {
	named := false
	for _, a := range r.Arguments() {
		// Elsewhere, as in a Lambda function, a filename is only read.
		if fileType.MatchString(r.Type) && fileArgument.MatchString(a.Path) && slices.ContainsFunc(e.values(n, r.bodies, a.Expr), e.startsOutsideCopy) {
			all = append(all, Hazard{Text: fmt.Sprintf(overwrites, a.Path) + ", and then deleted", Overwrites: true, with: []Argument{a}})
		}
		if !named && namingArgument.MatchString(a.Path) && n.fixed(r, a, unique) {
			named = true
			all = append(all, Hazard{Text: fmt.Sprintf("has a fixed name (%s), which may meet an existing resource", a.Path), with: []Argument{a}})
		}
	}
	return all
}

// fixed reports whether an argument takes the same value in every trial.
func (n *Node) fixed(r *Resource, a Argument, unique []string) bool {
	return !slices.ContainsFunc(n.Origins(r, a.Expr), func(o Origin) bool {
		return o.Resource != "" && !address.IsData(o.Resource) || slices.Contains(unique, o.Variable)
	})
}

// mayLeaveCopy reports whether a path lies outside the copy. One that is not wholly known may.
func (e evaluator) mayLeaveCopy(value cty.Value) bool {
	if !value.IsKnown() {
		return true
	}
	if value.IsNull() || value.Type() != cty.String {
		return false
	}
	name := strings.ReplaceAll(value.AsString(), `\`, "/")
	hasDrive := len(name) > 1 && name[1] == ':'
	return hasDrive || strings.HasPrefix(name, "~") || !strings.HasPrefix(e.absolute(name), copyTop)
}

// startsOutsideCopy goes by the known start of a path. Created files are often named after other resources, and
// an apply needs approval anyway, so a warning on each would only bury those that matter.
func (e evaluator) startsOutsideCopy(value cty.Value) bool {
	if !value.IsKnown() && value.Type() == cty.String && value.Range().StringPrefix() != "" {
		value = cty.StringVal(value.Range().StringPrefix())
	}
	return e.mayLeaveCopy(value)
}
