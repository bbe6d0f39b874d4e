package module

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/release"
)

// Account is where a provider acts, as far as the files and variables say: a server, a project or a region.
type Account struct {
	Provider release.Provider `json:"provider"`
	// Key is the same for two accounts only if all that they are worked out from is.
	Key string `json:"key"`
	// Changed is set when an apply creates something there.
	Changed bool `json:"changed,omitempty"`
	// Settings shows the arguments that choose it. It may hold secrets.
	Settings string `json:"-"`
}

var (
	// behaviour matches a provider's arguments that are known not to choose an account. Any other may.
	behaviour = regexp.MustCompile(`^(alias|version|default_tags|ignore_tags|default_labels|ignore_labels|ignore_annotations|features|experiments|batching|` +
		`debug|insecure|max_retries\w*|retry_\w+|skip_\w+|\w*timeouts?|s3_\w+_path_style|add_terraform_attribution_label|resource_provider_registrations)(\.|$)`)
	// accountArgument matches the arguments by which one resource chooses another account than its provider's.
	accountArgument = regexp.MustCompile(`^((metadata\.)?namespace|project|region|subscription_id|tenant_id|account_id|org_id|organization|owner)$`)
	// backendArgument matches those that choose a remote state. Some backends create one that they do not find.
	backendArgument = regexp.MustCompile(`^(backend|workspace|config)(\.|$)`)
)

// Accounts lists where the tree's resources and data sources are.
func (t *Tree) Accounts(run Run) (all []Account) {
	e := run.evaluator()
	configured := map[string]Account{}
	index := map[string]int{}
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			provider := t.ProviderOf(n, r)
			readsBackend := r.Type == "terraform_remote_state" && literalOf(r.bodies[0], "backend") != "local"
			if StateOnly(provider) && !readsBackend || writesOnlyFiles(provider) {
				continue
			}
			config := t.configOf(n, r)
			account, known := configured[config.address]
			if !known {
				arguments := slices.DeleteFunc(config.arguments, func(a Argument) bool { return behaviour.MatchString(a.Path) })
				account = t.narrowed(e, Account{Provider: provider, Key: string(provider)}, config.node, nil, arguments)
				configured[config.address] = account
			}
			chooses := accountArgument
			if readsBackend {
				chooses = backendArgument
			}
			own := slices.DeleteFunc(r.Arguments(), func(a Argument) bool { return !chooses.MatchString(a.Path) })
			account = t.narrowed(e, account, n, r.bodies, own)
			if _, listed := index[account.Key]; !listed {
				index[account.Key] = len(all)
				all = append(all, account)
			}
			if r.Mode == "resource" || r.Mode == "action" {
				all[index[account.Key]].Changed = true
			}
		}
	}
	return all
}

// narrowed adds to an account what some arguments say.
func (t *Tree) narrowed(e evaluator, account Account, n *Node, scope []hcl.Body, arguments []Argument) Account {
	d := digest{Hash: sha256.New(), evaluator: e, tree: t, seen: map[string]bool{}}
	fmt.Fprintln(d, account.Key)
	for _, a := range arguments {
		fmt.Fprintln(d, a.Path)
		d.add(n, scope, a.Expr)
		shown := a.Path
		value := common(e.values(n, scope, a.Expr))
		if holds(value, "") && !redact.Credential(a.Path) {
			shown += fmt.Sprintf(" = %q", value.AsString())
		}
		account.Settings = strings.TrimPrefix(account.Settings+", "+shown, ", ")
	}
	account.Key = fmt.Sprintf("%x", d.Sum(nil))
	return account
}

// digest sums up all that the value of an expression depends on.
type digest struct {
	hash.Hash
	evaluator
	tree *Tree
	// seen has the resources whose arguments are in the sum.
	seen map[string]bool
}

func (d digest) add(n *Node, scope []hcl.Body, expr hcl.Expression) {
	values := d.values(n, scope, expr)
	if !slices.ContainsFunc(values, func(v cty.Value) bool { return !v.IsWhollyKnown() }) {
		d.addValues(values)
		return
	}
	trace := tracer{seen: map[string]bool{}, visit: d.addParts}
	trace.expression(n, scope, expr, nil)
	for _, origin := range trace.found {
		in, r := d.tree.Find(origin.Resource)
		if r == nil || d.seen[origin.Resource] {
			continue
		}
		d.seen[origin.Resource] = true
		fmt.Fprintln(d, origin.Resource)
		// Another size or another tag makes an object no other.
		arguments := r.Arguments()
		if r.Mode == "resource" {
			id := r.identity()
			arguments = append(id.names, id.parents...)
		}
		for _, a := range arguments {
			d.add(in, r.bodies, a.Expr)
		}
	}
}

// addParts adds whatever is known of each part of an expression.
func (d digest) addParts(n *Node, scope []hcl.Body, expr hcl.Expression) {
	native, isNative := Native(expr).(hclsyntax.Expression)
	if !isNative {
		d.addValues(d.values(n, scope, expr))
		return
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			fmt.Fprintln(d, names(node.Traversal))
		case *hclsyntax.RelativeTraversalExpr:
			fmt.Fprintln(d, names(append(hcl.Traversal{hcl.TraverseRoot{}}, node.Traversal...)))
		}
		if part, isExpression := node.(hclsyntax.Expression); isExpression {
			d.addValues(d.values(n, scope, part))
		}
		return nil
	})
}

// addValues adds some values, and the content of each file of the module that they name, such as a kubeconfig.
func (d digest) addValues(values []cty.Value) {
	for _, value := range values {
		fmt.Fprintf(d, "%#v\n", value)
		leaves("", value, func(_, text string) {
			if fromRoot, err := filepath.Rel(d.cwd, text); err == nil && strings.HasPrefix(text, copyTop) {
				text = fromRoot
			}
			d.addFile(filepath.Join(d.tree.Root().Dir, text))
		})
	}
}

func (d digest) addFile(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	if file, err := os.Open(path); err == nil {
		_, _ = io.Copy(d, file)
		_ = file.Close()
	}
}
