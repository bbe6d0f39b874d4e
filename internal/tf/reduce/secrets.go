package reduce

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/scenario"
)

// Concealed is a module in two forms that differ only by their secrets.
type Concealed struct {
	// Public may be written, and Whole run.
	Public, Whole Module
	// Missing says what Public lacks, and how to supply it.
	Missing []string
}

type concealer struct {
	mask func(string) string
	// secret names the root module's variables whose values are.
	secret  map[string]bool
	missing []string
}

func missingVariable(name string) string {
	return fmt.Sprintf("the value of var.%s is secret and was left out: pass --var %[1]s=VALUE", name)
}

func (c *concealer) holds(text string) bool {
	return strings.Count(c.mask(text), finding.Masked) > strings.Count(text, finding.Masked)
}

// Conceal takes the secrets out of a module. mask hides those that the run has met.
func Conceal(m Module, mask func(string) string) (Concealed, error) {
	c := &concealer{mask: mask, secret: map[string]bool{}}
	g, err := c.dropDefaults(m, false)
	if err != nil {
		return Concealed{}, err
	}
	out := Concealed{Whole: c.liftLiterals(g)}
	g, err = c.dropDefaults(out.Whole, true)
	if err != nil {
		return out, err
	}
	out.Public = g.clone()
	out.Missing = slices.Concat(c.missing, c.scenario(&out.Public), c.files(g, out.Public))
	slices.Sort(out.Missing)
	out.Missing = slices.Compact(out.Missing)
	return out, nil
}

func jsonValue(v cty.Value) scenario.Value {
	text, _ := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	return scenario.JSON(scenario.Template(text))
}

// dropDefaults takes secret defaults out of the root module, or out of the others. Those move to the calls, where a
// variable may stand in for them.
func (c *concealer) dropDefaults(m Module, root bool) (*graph, error) {
	g, err := m.graph()
	if err != nil {
		return nil, err
	}
	var edits []module.Splice
	for _, n := range g.order {
		if n.kind != "variable" || root != (n.dir == ".") {
			continue
		}
		name := strings.TrimPrefix(n.address, "var.")
		marked := redact.Credential(name) || slices.ContainsFunc(n.blocks, func(b *hclsyntax.Block) bool {
			return slices.ContainsFunc(attributes(b.Body), func(a *hclsyntax.Attribute) bool {
				return (a.Name == "sensitive" || a.Name == "ephemeral") && g.word(a.Expr) == "true"
			})
		})
		c.secret[name] = c.secret[name] || marked && root
		for _, b := range n.blocks {
			if a := b.Body.Attributes["description"]; a != nil && c.holds(g.word(a.Expr)) {
				edits = append(edits, at(a.Range(), ""))
			}
			a := b.Body.Attributes["default"]
			if a == nil || slices.Contains([]string{"", "null", "true", "false", "[]", "{}"}, g.word(a.Expr)) || !marked && !c.holds(g.word(a.Expr)) {
				continue
			}
			edits = append(edits, at(a.Range(), ""))
			if root {
				c.secret[name], c.missing = true, append(c.missing, missingVariable(name))
			}
			edits = append(edits, g.pass(n.dir, name, g.textAt(a.Expr.Range()))...)
		}
	}
	return g.edited(edits).graph()
}

// pass adds an argument to each call of a folder that lacks it.
func (g *graph) pass(dir, name, expr string) (edits []module.Splice) {
	for _, n := range g.order {
		for _, b := range n.blocks {
			if slices.Contains(n.callees, dir) && b.Body.Attributes["source"] != nil && g.nodes[id{n.dir, n.address + " " + name}] == nil {
				open, end := b.OpenBraceRange, b.CloseBraceRange
				edits = append(edits,
					module.Splice{Path: open.Filename, Start: open.End.Byte, End: open.End.Byte, Text: "\n"},
					module.Splice{Path: end.Filename, Start: end.Start.Byte, End: end.Start.Byte, Text: "\n" + name + " = " + expr + "\n"})
			}
		}
	}
	return edits
}

// liftLiterals puts a variable without a value in place of each secret, and hands it down from the root module.
func (c *concealer) liftLiterals(g *graph) Module {
	var edits []module.Splice
	names, values, declared := map[string]string{}, map[string]scenario.Value{}, map[id]bool{}
	var declare func(dir, name string)
	declare = func(dir, name string) {
		if declared[id{dir, name}] {
			return
		}
		declared[id{dir, name}], edits = true, append(edits, g.pass(dir, name, "var."+name)...)
		for _, n := range g.order {
			if slices.Contains(n.callees, dir) {
				declare(n.dir, name)
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(g.bodies)) {
		dir, _ := g.place(file)
		c.literals(g.bodies[file], func(r hcl.Range, value cty.Value, inText bool) {
			key := value.GoString()
			for i := len(names) + 1; names[key] == ""; i++ {
				name := fmt.Sprint("secret_", i)
				if _, taken := values[name]; !taken && !slices.ContainsFunc(g.order, func(n *node) bool { return n.address == "var."+name }) {
					names[key], values[name], c.secret[name] = name, jsonValue(value), true
				}
			}
			with := "var." + names[key]
			if inText {
				with = "${" + with + "}"
				if strings.HasSuffix(g.Files[file].Text[:r.End.Byte], "\n") {
					r.End.Byte--
					values[names[key]] = jsonValue(cty.StringVal(strings.TrimSuffix(value.AsString(), "\n")))
				}
			}
			edits = append(edits, at(r, with))
			declare(dir, names[key])
		})
	}
	m := g.edited(edits)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for dir := range g.config {
			if file := path.Join(dir, "secret_inputs.tf"); declared[id{dir, name}] {
				m.Files[file] = File{Text: m.Files[file].Text + fmt.Sprintf("variable %q {}\n", name)}
			}
		}
	}
	maps.Copy(m.Scenario.Variables, values)
	return m
}

// literals finds the secrets among the values of a body, outermost first, wherever a variable is allowed.
func (c *concealer) literals(body *hclsyntax.Body, found func(r hcl.Range, value cty.Value, inText bool)) {
	for _, b := range body.Blocks {
		if b.Type == "terraform" {
			continue
		}
		for _, a := range attributes(b.Body) {
			static := b.Type == "module" && (a.Name == "source" || a.Name == "version") || a.Name == "alias" || a.Name == "provider" ||
				b.Type == "variable" || b.Type == "output" && a.Name == "description"
			if !static {
				c.expression(a, found)
			}
		}
		c.literals(b.Body, found)
	}
}

func (c *concealer) expression(a *hclsyntax.Attribute, found func(hcl.Range, cty.Value, bool)) {
	var taken []hcl.Range
	inText, inScript := map[hclsyntax.Node]bool{}, map[hclsyntax.Node]bool{}
	for _, text := range module.Texts(a.Expr, a.Name) {
		if text.Place.Withholds(text.Content) {
			inScript[text.Expr] = true
			for _, part := range text.Expr.Parts {
				inScript[part] = true
			}
		}
	}
	_ = hclsyntax.VisitAll(a.Expr, func(n hclsyntax.Node) hcl.Diagnostics {
		template, isTemplate := n.(*hclsyntax.TemplateExpr)
		if _, isLiteral := n.(*hclsyntax.LiteralValueExpr); !isTemplate && !isLiteral || slices.ContainsFunc(taken, n.Range().Overlaps) {
			return nil
		}
		value, diags := n.(hclsyntax.Expression).Value(nil)
		if diags.HasErrors() || value.IsNull() || !value.IsKnown() {
			for i := 0; isTemplate && i < len(template.Parts); i++ {
				_, inText[template.Parts[i]] = template.Parts[i].(*hclsyntax.LiteralValueExpr)
			}
			return nil
		}
		text := string(jsonValue(value).Text)
		if value.Type() == cty.String {
			text = value.AsString()
		}
		// The mask passes over what is too short to be told from other text.
		short := isTemplate && n == a.Expr && redact.Credential(a.Name) && text != "" && len(text) < 4
		if short || inScript[n] && strings.TrimSpace(text) != "" || c.holds(text) {
			taken = append(taken, n.Range())
			found(n.Range(), value, inText[n] && value.Type() == cty.String)
		}
		return nil
	})
}

func (c *concealer) scenario(m *Module) (missing []string) {
	sc := &m.Scenario
	for _, values := range m.variableSets() {
		for name, v := range values {
			if c.secret[name] || redact.Credential(name) || c.holds(string(v.Text)) {
				delete(values, name)
				missing = append(missing, missingVariable(name))
			}
		}
	}
	for name, value := range sc.Env {
		variable, isVariable := strings.CutPrefix(name, "TF_VAR_")
		if redact.Credential(name) || isVariable && c.secret[variable] || c.holds(string(value)) {
			delete(sc.Env, name)
			missing = append(missing, fmt.Sprintf("env %s is secret and was left out: pass --env %[1]s=VALUE, or trials use your default credentials", name))
		}
	}
	hide := func(text string) string {
		if !c.holds(text) {
			return text
		}
		missing = append(missing, scenario.FileName+" has "+finding.Masked+" in place of a secret: fill it in")
		return c.mask(text)
	}
	template := func(t scenario.Template) scenario.Template { return scenario.Template(hide(string(t))) }
	for i := range sc.Services {
		sc.Services[i].Command = each(sc.Services[i].Command, hide)
	}
	for i := range sc.Steps {
		sc.Steps[i].ID = template(sc.Steps[i].ID)
	}
	sc.Failure.Command, sc.Failure.Match = each(sc.Failure.Command, template), hide(sc.Failure.Match)
	if sc.Failure.Want != nil {
		sc.Failure.Want = new(hide(*sc.Failure.Want))
	}
	return missing
}

var privateFile = regexp.MustCompile(`(?i)(^|/)(\.env[^/]*|\.(netrc|npmrc|pgpass|terraformrc)|id_(rsa|dsa|ecdsa|ed25519)|[^/]*(kubeconfig|credential|secret)[^/]*)$|\.(env|pem|key|p12|pfx|jks|keystore|tfstate|tfstate\.backup|tfplan|tfbackend)$`)

// assigned finds NAME = VALUE and NAME: VALUE in a file of any format.
var assigned = regexp.MustCompile(`([\w-]+)["']?[ \t]*[=:][ \t]*["']?[^\s"'${\[]`)

// isBinary reports whether a file, such as an archive or a saved plan, is no text in which secrets could be found.
func isBinary(text string) bool {
	return !utf8.ValidString(text) || strings.Contains(text, "\x00") || strings.HasPrefix(text, "PK\x03\x04")
}

// isState goes by the content, since people give one any name.
func isState(text string) bool { return strings.Contains(text, `"terraform_version":`) }

// files leaves out those that may hold secrets, and masks the strings that no variable could replace.
func (c *concealer) files(g *graph, m Module) (missing []string) {
	for name, f := range m.Files {
		if body := g.bodies[name]; body != nil {
			f.Text = c.maskStrings(f.Text, body)
			if f.Text != m.Files[name].Text {
				m.Files[name], missing = f, append(missing, name+" has "+finding.Masked+" in place of a secret: fill it in")
			}
			continue
		}
		names := slices.ContainsFunc(assigned.FindAllStringSubmatch(f.Text, -1), func(match []string) bool {
			return redact.Credential(match[1]) || c.secret[match[1]]
		})
		// Nothing is known of the values for other environments.
		foreign := strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tfvars") && !readUnasked.MatchString(path.Base(name))
		if privateFile.MatchString(name) || names || foreign || isBinary(f.Text) || isState(f.Text) || c.holds(f.Text) {
			delete(m.Files, name)
			missing = append(missing, name+" may hold a secret and was left out: put your own in its place")
		}
	}
	return missing
}

func (c *concealer) maskStrings(text string, body *hclsyntax.Body) string {
	var found []hcl.Range
	_ = hclsyntax.VisitAll(body, func(n hclsyntax.Node) hcl.Diagnostics {
		// What is interpolated is a name, even where a password would stand.
		template, isText := n.(*hclsyntax.TemplateExpr)
		_, isLiteral := n.(*hclsyntax.LiteralValueExpr)
		if (isLiteral || isText && len(template.Variables()) == 0) && !slices.ContainsFunc(found, n.Range().Overlaps) && c.holds(text[n.Range().Start.Byte:n.Range().End.Byte]) {
			found = append(found, n.Range())
		}
		return nil
	})
	var masks []module.Splice
	for _, r := range found {
		masks = append(masks, at(r, c.mask(text[r.Start.Byte:r.End.Byte])))
	}
	return module.Spliced(text, masks)
}
