package scenario

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// Load reads the tfbisect.hcl in a module's folder. Without one it returns the empty scenario.
// Mistakes come back with file and line, and errors.As finds their hcl.Diagnostics.
func Load(dir string) (Scenario, error) {
	path := filepath.Join(dir, FileName)
	src, err := textfile.Read(path, textfile.MaxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return Scenario{}, nil
	}
	if err != nil {
		return Scenario{}, err
	}
	return parse(src, path, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func parse(src []byte, name string, exists func(string) bool) (Scenario, error) {
	// A heredoc would otherwise keep the carriage returns of a file saved on Windows.
	file, diags := textfile.ParseHCL([]byte(strings.ReplaceAll(string(src), "\r\n", "\n")), name)
	if diags.HasErrors() {
		return Scenario{}, textfile.Errors(diags)
	}
	d := &decoder{exists: exists}
	s := d.scenario(file.Body)
	return s, textfile.Errors(d.diags)
}

func (d *decoder) scenario(body hcl.Body) Scenario {
	top := d.content(body,
		[]string{"provider", "lockstep", "module", "search_core", "core", "core_version", "good", "bad", "pins", "env", "variables", "var_files", "workspace", "backend_config"},
		hcl.BlockHeaderSchema{Type: "environment", LabelNames: []string{"name"}},
		hcl.BlockHeaderSchema{Type: "service", LabelNames: []string{"name"}},
		hcl.BlockHeaderSchema{Type: "overlay"},
		hcl.BlockHeaderSchema{Type: "step", LabelNames: []string{"kind"}},
		hcl.BlockHeaderSchema{Type: "failure", LabelNames: []string{"kind"}},
	)
	var s Scenario
	for _, block := range top.Blocks.OfType("service") {
		a := d.content(block.Body, []string{"command"}).Attributes
		s.Services = append(s.Services, Service{Name: block.Labels[0], Command: d.strings(a["command"])})
		if err := (Scenario{Services: s.Services}).checkServices(); err != nil {
			d.check(block.DefRange, "Invalid service", err)
			// Otherwise each later service would be blamed for this one.
			return s
		}
	}
	d.declare(s.Services)

	a := top.Attributes
	s.Provider = d.provider(a["provider"], d.string(a["provider"]))
	for _, p := range d.strings(a["lockstep"]) {
		s.Lockstep = append(s.Lockstep, d.provider(a["lockstep"], p))
	}
	s.Module = d.string(a["module"])
	s.SearchCore = d.bool(a["search_core"], false)
	if s.Core = release.Core(d.string(a["core"])); s.Core != "" {
		_, err := release.ParseCore(string(s.Core))
		d.check(a["core"].Range, "Invalid core", err)
	}
	s.CoreVersion, s.Good, s.Bad = d.version(a["core_version"]), d.version(a["good"]), d.version(a["bad"])
	s.Pins = d.pins(a["pins"])
	own := d.environment(a)
	s.Env, s.Variables, s.VarFiles, s.Workspace, s.BackendConfig = own.Env, own.Variables, own.VarFiles, own.Workspace, own.BackendConfig
	for _, block := range top.Blocks.OfType("environment") {
		e := d.environment(d.content(block.Body, []string{"workspace", "var_files", "backend_config", "variables", "env"}).Attributes)
		e.Name = block.Labels[0]
		if e.Name == "" || slices.ContainsFunc(s.Environments, func(earlier Environment) bool { return earlier.Name == e.Name }) {
			d.check(block.DefRange, "Invalid environment", errors.New("each environment needs a name of its own"))
		}
		s.Environments = append(s.Environments, e)
	}
	for _, block := range top.Blocks.OfType("overlay") {
		s.Overlays = append(s.Overlays, d.overlay(block))
	}
	for _, block := range top.Blocks.OfType("step") {
		s.Steps = append(s.Steps, d.step(block))
	}
	for i, block := range top.Blocks.OfType("failure") {
		if i > 0 {
			d.check(block.DefRange, "Duplicate failure block", errors.New("a search looks for one failure: keep one block"))
		}
		s.Failure = d.failure(block)
	}
	return s
}

// environment reads the attributes that the top of the file and an environment block have in common.
func (d *decoder) environment(a hcl.Attributes) Environment {
	e := Environment{
		Workspace: d.string(a["workspace"]), VarFiles: d.strings(a["var_files"]), BackendConfig: d.backendConfig(a["backend_config"]),
		Variables: d.variables(a["variables"]), Env: d.env(a["env"]),
	}
	for _, name := range e.VarFiles {
		d.mustExist(a["var_files"], name)
	}
	return e
}

// backendConfig reads one entry, a list of them, or an object of settings.
func (d *decoder) backendConfig(a *hcl.Attribute) (entries []string) {
	value, ok := d.value(a, cty.DynamicPseudoType, false)
	switch {
	case !ok:
		return nil
	case value.Type() == cty.String:
		return []string{value.AsString()}
	case !value.Type().IsObjectType():
		return d.strings(a)
	}
	if settings, ok := d.value(a, cty.Map(cty.String), false); ok {
		for name, setting := range settings.Elements() {
			entries = append(entries, name.AsString()+"="+setting.AsString())
		}
	}
	return entries
}

func (d *decoder) layer(a hcl.Attributes) Layer {
	l := Layer{Dir: d.string(a["dir"]), Remove: d.strings(a["remove"])}
	if l.Dir != "" {
		d.mustExist(a["dir"], l.Dir)
	}
	return l
}

// subject reads "core", a module call's address, a provider, or a list of providers in lockstep.
func (d *decoder) subject(a *hcl.Attribute) (s Subject) {
	if a == nil {
		return s
	}
	var names []string
	if _, diags := hcl.ExprList(a.Expr); diags.HasErrors() {
		names = []string{d.string(a)}
	} else {
		names = d.strings(a)
	}
	if slices.Equal(names, []string{coreSubject}) {
		return Subject{Core: true}
	}
	if len(names) == 1 && (strings.HasPrefix(names[0], "module.") || names[0] == address.UnitSource) {
		return Subject{Module: names[0]}
	}
	for _, name := range names {
		s.Providers = append(s.Providers, d.provider(a, name))
	}
	return s
}

// coreSubject is how a file names the core as a subject.
const coreSubject = "core"

func (d *decoder) overlay(block *hcl.Block) Overlay {
	a := d.content(block.Body, []string{"versions", "subject", "dir", "remove"}).Attributes
	o := Overlay{Versions: release.Constraint(d.string(d.quoted(a["versions"]))), Subject: d.subject(a["subject"]), Layer: d.layer(a)}
	d.check(block.DefRange, "Invalid overlay", o.check())
	return o
}

func (d *decoder) step(block *hcl.Block) Step {
	a := d.content(block.Body, []string{"version", "subject", "dir", "remove", "variables", "target", "refresh", "setup", "may_fail", "address", "id"}).Attributes
	s := Step{
		Kind: StepKind(block.Labels[0]), Version: d.version(a["version"]), Subject: d.subject(a["subject"]), Layer: d.layer(a),
		Variables: d.variables(a["variables"]), Target: d.strings(a["target"]),
		NoRefresh: !d.bool(a["refresh"], true), Setup: d.bool(a["setup"], false), MayFail: d.bool(a["may_fail"], false),
		Address: d.string(a["address"]), ID: d.template(a["id"]),
	}
	d.check(block.DefRange, "Invalid step", s.check())
	return s
}

func (d *decoder) failure(block *hcl.Block) Failure {
	a := d.content(block.Body, []string{"match", "address", "attribute", "name", "want", "command"}).Attributes
	f := Failure{
		Kind: FailureKind(block.Labels[0]), Match: d.string(a["match"]), Address: d.string(a["address"]),
		Attribute: d.string(a["attribute"]), Name: d.string(a["name"]), Want: d.want(a["want"]), Command: d.templates(a["command"]),
	}
	d.check(block.DefRange, "Invalid failure", f.check())
	return f
}
