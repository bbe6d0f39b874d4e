package tfcli

import (
	"bytes"
	"context"
	"encoding/json"

	tfjson "github.com/hashicorp/terraform-json"
)

// Show reads a saved plan. It is nil for a core that cannot show one as JSON.
//
// A plan holds the whole state four times over, so only what changes is kept: there are no planned values, the prior
// state has only data sources, and a resource that stays as it is loses its values once unchanged has seen them.
func (s *Session) Show(ctx context.Context, file string, unchanged func(*tfjson.ResourceChange)) (*tfjson.Plan, Result, error) {
	if !s.Core.showsJSON() {
		return nil, Result{}, nil
	}
	r := planReader{unchanged: unchanged}
	result, err := s.stream(ctx, "show", r.read, "-json", "-no-color", file)
	return &r.plan, result, err
}

type planReader struct {
	d           *json.Decoder
	unchanged   func(*tfjson.ResourceChange)
	plan        tfjson.Plan
	changes     []*tfjson.ResourceChange
	dataSources []*tfjson.StateResource
}

func (r *planReader) read(d *json.Decoder) error {
	r.d = d
	d.UseNumber()
	rest := map[string]*json.RawMessage{}
	err := each(d, func(name string) error {
		switch name {
		case "resource_changes":
			return each(d, r.change)
		case "planned_values":
			return r.eachResource(func(string) error { return d.Decode(&struct{}{}) })
		case "prior_state":
			return r.eachResource(r.prior)
		}
		rest[name] = &json.RawMessage{}
		return d.Decode(rest[name])
	})
	if err != nil {
		return err
	}
	text, _ := json.Marshal(rest)
	r.plan.UseJSONNumber(true)
	err = json.Unmarshal(text, &r.plan)
	r.plan.ResourceChanges = r.changes
	r.plan.PriorState = &tfjson.State{Values: &tfjson.StateValues{RootModule: &tfjson.StateModule{Resources: r.dataSources}}}
	return err
}

func (r *planReader) change(string) error {
	var rc tfjson.ResourceChange
	if err := r.d.Decode(&rc); err != nil || rc.Change == nil {
		return err
	}
	if rc.Change.Actions.NoOp() {
		r.unchanged(&rc)
		rc.Change = &tfjson.Change{Actions: rc.Change.Actions, Importing: rc.Change.Importing}
	}
	r.changes = append(r.changes, &rc)
	return nil
}

func (r *planReader) prior(string) error {
	var resource struct {
		tfjson.StateResource
		Values json.RawMessage `json:"values"`
	}
	if err := r.d.Decode(&resource); err != nil || resource.Mode != tfjson.DataResourceMode || resource.Values == nil {
		return err
	}
	r.dataSources = append(r.dataSources, &resource.StateResource)
	values := json.NewDecoder(bytes.NewReader(resource.Values))
	values.UseNumber()
	return values.Decode(&resource.AttributeValues)
}

// eachResource reads a state, its values or one of its modules. Visit must read the resource.
func (r *planReader) eachResource(visit func(string) error) error {
	inner := func(string) error { return r.eachResource(visit) }
	return members{
		"values": inner, "root_module": inner,
		"child_modules": func(string) error { return each(r.d, inner) },
		"resources":     func(string) error { return each(r.d, visit) },
	}.read(r.d)
}
