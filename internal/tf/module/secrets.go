package module

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

func credentialPath(dotted string) bool {
	return redact.Credential(dotted[strings.LastIndex(dotted, ".")+1:])
}

// pairedValue reports whether argument i is the value of a name and value pair whose name is a credential's.
func pairedValue(args []Argument, i int) bool {
	if !strings.HasSuffix(strings.ToLower(args[i].Path), "value") {
		return false
	}
	parent, key := path.Split(strings.ReplaceAll(args[i].Path, ".", "/"))
	// The blocks of a list all have one path, so the pair's name is the nearest: the one before, or else the one after.
	for _, j := range []int{i - 1, i - 2, i + 1} {
		if j < 0 || j >= len(args) {
			continue
		}
		otherParent, otherKey := path.Split(strings.ReplaceAll(args[j].Path, ".", "/"))
		if lower := strings.ToLower(otherKey); otherParent == parent && (strings.HasSuffix(lower, "name") || strings.HasSuffix(lower, "key")) {
			name, _ := literal(args[j].Expr)
			return redact.PairedValue(map[string]any{otherKey: name}, key)
		}
	}
	return false
}

// Values lists the values of the tree's arguments that are known without a plan, and the secrets among all its
// values: those of sensitive variables and outputs, of sensitive(), and of whatever has a credential's name.
// Scripts are those in the tree's source, in the files that it names, and among its inputs.
func (t *Tree) Values(in Inputs) (known []finding.Quote, secrets, scripts []string) {
	for name, values := range in {
		for _, v := range values {
			leaves(name, v, func(key, value string) {
				if redact.Credential(name) || redact.Credential(key) {
					secrets = append(secrets, value)
				}
				secrets = append(secrets, redact.Secrets(value)...)
				scripts = append(scripts, redact.Place{Path: key}.Scripts(value)...)
			})
		}
	}
	v := valuer{in: in, given: map[[3]string]bool{}}
	const masking = ""
	for _, n := range t.Nodes {
		note := func(r *Resource, owner string, args []Argument) {
			for i, a := range args {
				key := owner + "." + a.Path
				if credentialPath(a.Path) || pairedValue(args, i) {
					secrets = append(secrets, v.values(n, r, a.Expr, masking)...)
				}
				for _, value := range v.values(n, r, a.Expr, key) {
					known = append(known, finding.Quote{Key: key, Value: value})
				}
			}
		}
		for _, r := range n.Resources {
			note(r, r.Type, r.Arguments())
		}
		for _, p := range n.providers {
			note(nil, "provider", arguments(p.body, ""))
		}
		for _, expr := range n.marked() {
			secrets = append(secrets, v.values(n, nil, expr, masking)...)
		}
	}
	for _, m := range t.Modules {
		moreSecrets, moreScripts := m.embedded(t.Root().Dir)
		secrets, scripts = append(secrets, moreSecrets...), append(scripts, moreScripts...)
	}
	return known, secrets, scripts
}

// maxSettingsFile is the size up to which a file that a module names is searched for secrets.
const maxSettingsFile = 1 << 20

// embedded lists the secrets and the scripts that the module's strings hold, or name as files.
func (m *Module) embedded(rootDir string) (secrets, scripts []string) {
	var named []string
	for _, f := range m.files {
		scripts = append(scripts, f.scripts()...)
		for _, text := range f.patterns() {
			// What is computed stands as a *.
			secrets = append(secrets, slices.DeleteFunc(redact.Secrets(text), func(value string) bool { return strings.Contains(value, "*") })...)
			named = append(named, namedFiles(text, m.Dir, rootDir)...)
		}
	}
	slices.Sort(named)
	for _, name := range slices.Compact(named) {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && !IsConfig(info.Name()) {
			content, _ := textfile.Read(name, maxSettingsFile)
			secrets = append(secrets, redact.Secrets(string(content))...)
			scripts = append(scripts, redact.Place{}.Scripts(string(content))...)
		}
	}
	return secrets, scripts
}

// namedFiles lists what a string would match as a relative path.
func namedFiles(pattern, dir, rootDir string) []string {
	name := strings.NewReplacer(moduleMark, ".", rootMark, ".").Replace(pattern)
	if strings.Trim(name, "*./") == "" || len(name) > 200 || strings.Count(name, "*") > 2 || strings.ContainsAny(name, "\n:") {
		return nil
	}
	if strings.HasPrefix(pattern, moduleMark) {
		return glob(dir, name)
	}
	return glob(rootDir, name)
}

// marked lists the expressions of a module whose values are sensitive.
func (n *Node) marked() (all []hcl.Expression) {
	for name, v := range n.Variables {
		if v.Sensitive || redact.Credential(name) {
			all = append(all, &hclsyntax.ScopeTraversalExpr{Traversal: hcl.Traversal{hcl.TraverseRoot{Name: "var"}, hcl.TraverseAttr{Name: name}}})
		}
	}
	for name, a := range n.locals {
		for _, part := range spread(name, a.Expr) {
			if credentialPath(part.Path) {
				all = append(all, part.Expr)
			}
		}
	}
	for _, bodies := range n.outputs {
		sensitive := slices.ContainsFunc(bodies, func(body hcl.Body) bool { return literalOf(body, "sensitive") == "true" })
		if value := lastAttribute(bodies, "value"); value != nil && sensitive {
			all = append(all, value.Expr)
		}
	}
	for _, f := range n.files {
		for _, call := range CallsIn(f.body, "sensitive") {
			all = append(all, call)
		}
		// An object may stand anywhere, as in a call of jsonencode or templatefile.
		for _, object := range NodesIn[*hclsyntax.ObjectConsExpr](f.body) {
			parts := spread("", object)
			for i, part := range parts {
				if credentialPath(part.Path) || pairedValue(parts, i) {
					all = append(all, part.Expr)
				}
			}
		}
	}
	return all
}
