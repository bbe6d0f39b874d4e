package module

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

// StateOnly reports whether objects of this type exist nowhere but in state, so that forgetting one destroys it.
func StateOnly(p release.Provider) bool {
	public := p.Host() == release.Terraform.Host() || p.Host() == release.OpenTofu.Host()
	return p == Builtin || public && p.Namespace() == "hashicorp" && slices.Contains([]string{"random", "null", "time", "tls", "cloudinit"}, p.Type())
}

// Managed is a resource block whose objects an apply creates.
type Managed struct {
	Address string `json:"address"`
	// Repeated is set when it, or a module call above it, has count or for_each.
	Repeated bool `json:"repeated,omitempty"`
	// StateOnly is set when it has no provisioner and exists nowhere but in state.
	StateOnly bool `json:"state_only,omitempty"`
}

// Managed lists what an apply creates. An action counts too, since it acts on the world.
func (t *Tree) Managed() (all []Managed) {
	for _, n := range t.Nodes {
		repeated := false
		for up := n; up.parent != nil; up = up.parent {
			repeated = repeated || lastAttribute(up.via.bodies, "count") != nil || lastAttribute(up.via.bodies, "for_each") != nil
		}
		for _, r := range n.Resources {
			if r.Mode == "resource" || r.Mode == "action" {
				all = append(all, Managed{
					Address:   n.Qualify(r.Address()),
					Repeated:  repeated || lastAttribute(r.bodies, "count") != nil || lastAttribute(r.bodies, "for_each") != nil,
					StateOnly: r.Mode == "resource" && !r.Provisioned && StateOnly(t.ProviderOf(n, r)),
				})
			}
		}
	}
	return all
}

// Imports reports whether any module has an import block.
func (t *Tree) Imports() bool {
	return slices.ContainsFunc(t.Modules, func(m *Module) bool { return m.imports })
}

// Forgets reports whether any module has a removed block, by which an apply may drop objects from the state.
func (t *Tree) Forgets() bool {
	return slices.ContainsFunc(t.Modules, func(m *Module) bool { return m.removes })
}

var (
	namingArgument = regexp.MustCompile(`^(metadata\.)?(name|bucket|identifier|role|[a-z_]+_(name|identifier)|(account|dataset|table|secret|project|repository|instance|cluster|topic)_id)$`)
	pathArgument   = regexp.MustCompile(`^(filename|output_path|destination_dir)$`)
)

// Hazard is something that a trial can touch outside its sandbox.
type Hazard struct {
	Text string
	// PlanWrites is set when even a plan may write a file outside the copy, as archive_file does.
	PlanWrites bool
}

// Hazards says what a trial of this tree can touch that a private copy and state do not protect.
// Variables in unique differ from trial to trial. Without applying, only what a plan runs counts.
func (t *Tree) Hazards(in Inputs, unique []string, applying bool) (all []Hazard) {
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			warn := func(format string, args ...any) {
				place := fmt.Sprintf("%s (%s:%d) ", n.Qualify(r.Address()), r.Range.Filename, r.Range.Start.Line)
				all = append(all, Hazard{Text: place + fmt.Sprintf(format, args...)})
			}
			switch {
			case r.Mode == "data" && r.Type == "external":
				warn("runs an external program, in plans too")
			case r.Type == "terraform_remote_state":
				warn("reads another configuration's real state (terraform_remote_state)")
			case r.Provisioned && applying:
				warn("has a provisioner, whose commands run outside the sandbox")
			}
			creates := applying && r.Mode == "resource" && !StateOnly(t.ProviderOf(n, r))
			// Elsewhere, as in a Lambda function, a filename is only read.
			writesFiles := strings.Contains(r.Type, "file") || strings.Contains(r.Type, "_dir")
			named := false
			for _, a := range r.Arguments() {
				if pathArgument.MatchString(a.Path) && (creates && writesFiles || r.Mode == "data" && a.Path == "output_path") && n.leavesCopy(r, a.Expr, in) {
					warn("writes to a path outside the copy, or may (%s): a file that is there is overwritten%s", a.Path, map[bool]string{true: ", and then deleted"}[creates])
					all[len(all)-1].PlanWrites = !creates
				}
				if creates && !named && namingArgument.MatchString(a.Path) && n.fixed(r, a, unique) {
					named = true
					warn("has a fixed name (%s), which may meet an existing resource", a.Path)
				}
			}
		}
	}
	return all
}

// fixed reports whether an argument takes the same value in every trial.
func (n *Node) fixed(r *Resource, a Argument, unique []string) bool {
	return !slices.ContainsFunc(n.Origins(r, a.Expr), func(o Origin) bool {
		return o.Resource != "" && !finding.IsData(o.Resource) || slices.Contains(unique, o.Variable)
	})
}

// leavesCopy reports whether a path may lie outside the copy: unless its start shows that it is relative, it may.
func (n *Node) leavesCopy(r *Resource, expr hcl.Expression, in Inputs) bool {
	var starts []string
	for range maxDepth {
		if native, ok := expr.(hclsyntax.Expression); ok && !strings.HasPrefix(render(native), "*") {
			starts = []string{render(native)}
			break
		}
		// Only what it starts with matters.
		references := expr.Variables()
		if len(references) == 0 {
			starts = n.values(r, expr, in)
			break
		}
		first := names(references[0])
		if len(first) != 2 || first[0] != "local" || n.locals[first[1]] == nil {
			starts = n.values(r, &hclsyntax.ScopeTraversalExpr{Traversal: references[0]}, in)
			if first[0] == "path" {
				return false
			}
			break
		}
		expr = n.locals[first[1]].Expr
	}
	return len(starts) == 0 || slices.ContainsFunc(starts, func(s string) bool { return filepath.IsAbs(s) || strings.HasPrefix(s, "~") })
}

// HasOutput reports whether the root module declares an output.
func (t *Tree) HasOutput(name string) bool { return t.Root().outputs[name] != nil }
