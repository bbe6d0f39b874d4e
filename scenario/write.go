package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// HCL returns the scenario as a tfbisect.hcl that [Load] reads back.
func (s Scenario) HCL() []byte {
	var w writer
	w.text("provider", string(s.Provider))
	w.list("lockstep", plain(s.Lockstep))
	w.text("module", s.Module)
	w.flag("search_core", s.SearchCore, "true")
	w.text("core", string(s.Core))
	w.text("core_version", string(s.CoreVersion))
	w.text("good", string(s.Good))
	w.text("bad", string(s.Bad))
	pins := map[string]string{}
	for p, v := range s.Pins {
		pins[string(p)] = quote(string(v))
	}
	w.object("pins", pins)
	w.environment(Environment{Workspace: s.Workspace, VarFiles: s.VarFiles, BackendConfig: s.BackendConfig, Variables: s.Variables, Env: s.Env})
	for _, e := range s.Environments {
		w.block("environment "+quote(e.Name), func() { w.environment(e) })
	}
	for _, service := range s.Services {
		w.block("service "+quote(service.Name), func() { w.list("command", plain(service.Command)) })
	}
	for _, o := range s.Overlays {
		w.block("overlay", func() {
			w.text("versions", string(o.Versions))
			w.subject(o.Subject)
			w.layer(o.Layer)
		})
	}
	for _, step := range s.Steps {
		w.block("step "+quote(string(step.Kind)), func() { w.step(step) })
	}
	if f := s.Failure; f.Kind != "" && f.Kind != Auto || f.Match+f.Address+f.Attribute != "" {
		if f.Kind == "" {
			f.Kind = Auto
		}
		w.block("failure "+quote(string(f.Kind)), func() { w.failure(f) })
	}
	return hclwrite.Format([]byte(strings.TrimLeft(strings.ReplaceAll(w.String(), "{\n}", "{}"), "\n")))
}

type writer struct{ strings.Builder }

func (w *writer) flag(name string, set bool, expr string) {
	if set {
		fmt.Fprintf(w, "%s = %s\n", name, expr)
	}
}

func (w *writer) text(name, value string) { w.flag(name, value != "", quote(value)) }

func (w *writer) list(name string, items []string) {
	w.flag(name, len(items) > 0, "["+strings.Join(items, ", ")+"]")
}

func (w *writer) object(name string, items map[string]string) {
	var body strings.Builder
	for _, key := range slices.Sorted(maps.Keys(items)) {
		fmt.Fprintf(&body, "%s = %s\n", quote(key), items[key])
	}
	w.flag(name, len(items) > 0, "{\n"+body.String()+"}")
}

func (w *writer) block(header string, body func()) {
	w.WriteString("\n" + header + " {\n")
	body()
	w.WriteString("}\n")
}

func (w *writer) environment(e Environment) {
	env := map[string]string{}
	for name, t := range e.Env {
		env[name] = revive(quote(string(t)))
	}
	w.object("env", env)
	w.variables(e.Variables)
	w.list("var_files", plain(e.VarFiles))
	w.text("workspace", e.Workspace)
	w.list("backend_config", plain(e.BackendConfig))
}

func (w *writer) subject(s Subject) {
	w.flag("subject", s.Core, quote(coreSubject))
	w.text("subject", s.Module)
	w.list("subject", plain(s.Providers))
}

func (w *writer) layer(l Layer) {
	w.text("dir", l.Dir)
	w.list("remove", plain(l.Remove))
}

func (w *writer) variables(values map[string]Value) {
	items := map[string]string{}
	for name, v := range values {
		var typed ctyjson.SimpleJSONValue
		if !v.JSON || json.Unmarshal([]byte(v.Text), &typed) != nil {
			typed.Value = cty.StringVal(string(v.Text))
		}
		tokens := hclwrite.TokensForValue(typed.Value)
		for _, t := range tokens {
			// As an object's first key it would start a for expression.
			if t.Type == hclsyntax.TokenIdent && string(t.Bytes) == "for" {
				t.Bytes = []byte(`"for"`)
			}
		}
		items[name] = revive(string(tokens.Bytes()))
	}
	w.object("variables", items)
}

func (w *writer) step(s Step) {
	w.text("version", string(s.Version))
	w.subject(s.Subject)
	w.layer(s.Layer)
	w.variables(s.Variables)
	w.list("target", plain(s.Target))
	w.flag("refresh", s.NoRefresh, "false")
	w.flag("setup", s.Setup, "true")
	w.flag("may_fail", s.MayFail, "true")
	w.text("address", s.Address)
	w.flag("id", s.ID != "", revive(quote(string(s.ID))))
}

func (w *writer) failure(f Failure) {
	w.text("match", f.Match)
	w.text("address", f.Address)
	w.text("attribute", f.Attribute)
	w.text("name", f.Name)
	if f.Want != nil {
		w.flag("want", true, quote(*f.Want))
	}
	command := plain(f.Command)
	for i := range command {
		command[i] = revive(command[i])
	}
	w.list("command", command)
}

func quote(s string) string { return string(hclwrite.TokensForValue(cty.StringVal(s)).Bytes()) }

func plain[S ~string](items []S) []string {
	var out []string
	for _, item := range items {
		out = append(out, quote(string(item)))
	}
	return out
}

// revive takes back the $ that quoting put before each placeholder.
func revive(quoted string) string {
	return placeholder.ReplaceAllStringFunc(quoted, func(m string) string { return m[1:] })
}
