package tfplan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/address"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
)

// Marks gathers what is sensitive in plans, states and schemas.
type Marks struct {
	// Secrets are the sensitive values.
	Secrets []string
	// Scripts are the scripts and contents of files among the other values.
	Scripts []string
	// Keys are the sensitive attributes, as type.path without indexes.
	Keys map[string]bool
	// Complete is set once Keys holds what a schema marks.
	Complete bool
	// Plain are the values of a state's other attributes, which another release may yet mark.
	Plain []finding.Quote

	// seen has the secrets, since a plan holds most of them several times.
	seen map[string]bool
}

func (m *Marks) keep(secrets ...string) {
	for _, secret := range secrets {
		if m.seen == nil {
			m.seen = map[string]bool{}
		}
		if !m.seen[secret] {
			m.seen[secret], m.Secrets = true, append(m.Secrets, secret)
		}
	}
}

// lookInside takes the secrets and scripts that a value holds, though it is not marked.
func (m *Marks) lookInside(path, text string) {
	m.keep(redact.Secrets(text)...)
	m.Scripts = append(m.Scripts, redact.Place{Path: path}.Scripts(text)...)
}

// TakeSecrets returns the secrets, and lets go of them.
func (m *Marks) TakeSecrets() []string {
	secrets := m.Secrets
	m.Secrets, m.seen = nil, nil
	return secrets
}

func (m *Marks) mark(key string) {
	if m.Keys == nil {
		m.Keys = map[string]bool{}
	}
	m.Keys[address.StripKeys(key)] = true
}

// add takes the marked parts of an object. An output has no resource type.
func (m *Marks) add(resourceType string, v value) {
	v.leaves(resourceType, func(path string, leaf value, text string) {
		if !leaf.isSensitive() {
			m.lookInside(path, text)
			return
		}
		m.keep(text)
		if resourceType != "" && !leaf.paired {
			m.mark(path)
		}
	})
}

// AddPlan takes what a plan marks.
func (m *Marks) AddPlan(plan *tfjson.Plan) {
	for _, rc := range slices.Concat(plan.ResourceChanges, plan.ResourceDrift) {
		m.AddChange(rc)
	}
	for name, c := range plan.OutputChanges {
		if c != nil {
			before, after := sides(c)
			m.addNamed(name, before)
			m.addNamed(name, after)
		}
	}
	for name, v := range plan.Variables {
		if v != nil {
			declared := plan.Config != nil && plan.Config.RootModule != nil && plan.Config.RootModule.Variables[name] != nil
			m.addNamed(name, value{data: v.Value, sensitive: declared && plan.Config.RootModule.Variables[name].Sensitive})
		}
	}
	if plan.PriorState != nil && plan.PriorState.Values != nil {
		m.addModule(plan.PriorState.Values.RootModule)
	}
}

// AddChange takes what one resource's change marks.
func (m *Marks) AddChange(rc *tfjson.ResourceChange) {
	if rc == nil || rc.Change == nil {
		return
	}
	before, after := sides(rc.Change)
	m.add(rc.Type, before)
	m.add(rc.Type, after)
}

func (m *Marks) addNamed(name string, v value) {
	if redact.Credential(name) {
		v.sensitive = true
	}
	m.add("", v)
}

// addModule is for data sources, which have no change of their own.
func (m *Marks) addModule(mod *tfjson.StateModule) {
	if mod == nil {
		return
	}
	for _, r := range mod.Resources {
		if r != nil && r.Mode == tfjson.DataResourceMode {
			m.add(r.Type, value{data: r.AttributeValues, sensitive: decode(r.SensitiveValues)})
		}
	}
	for _, child := range mod.ChildModules {
		m.addModule(child)
	}
}

// AddState takes what a state marks, and notes its other values.
func (m *Marks) AddState(state tfstate.State) {
	for _, i := range state.Instances {
		for _, path := range i.Sensitive {
			m.mark(i.Type + "." + path)
		}
		value{data: decode(i.Attributes)}.leaves("", func(path string, leaf value, text string) {
			path = address.StripKeys(path)
			if leaf.isSensitive() || slices.ContainsFunc(i.Sensitive, func(marked string) bool { return related(path, marked) }) {
				m.keep(text)
				return
			}
			m.lookInside(path, text)
			if i.Provider != module.Builtin {
				m.Plain = append(m.Plain, finding.Quote{Key: i.Type + "." + path, Value: text})
			}
		})
	}
	m.AddOutputs(state.Outputs)
}

// AddOutputs takes the values of sensitive outputs.
func (m *Marks) AddOutputs(outputs map[string]tfstate.Output) {
	for name, o := range outputs {
		m.addNamed(name, value{data: decode(o.Value), sensitive: o.Sensitive})
	}
}

// AddSchema takes what a provider marks, as type.path, in its own configuration and in the given resource types.
func (m *Marks) AddSchema(sensitive []string, types map[string]bool) {
	for _, key := range sensitive {
		if owner, _, _ := strings.Cut(key, "."); owner == "provider" || types[owner] {
			m.mark(key)
		}
	}
}

// OutputText is an output's value as a failure's want has it: a string as it is, anything else as compact JSON.
func OutputText(raw json.RawMessage) string {
	data := decode(raw)
	if s, ok := data.(string); ok {
		return s
	}
	text, _ := json.Marshal(data)
	return string(text)
}
