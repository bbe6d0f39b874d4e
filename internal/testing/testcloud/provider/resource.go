package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud/wire"
)

type thingResource struct {
	cloud    *client
	typeName string
}

var _ interface {
	resource.ResourceWithValidateConfig
	resource.ResourceWithUpgradeState
	resource.ResourceWithModifyPlan
	resource.ResourceWithImportState
} = thingResource{}

type thingModel struct {
	ID    types.String `tfsdk:"id"`
	Name  types.String `tfsdk:"name"`
	Value types.String `tfsdk:"value"`
	Memo  types.String `tfsdk:"memo"`

	SkipDestroy types.Bool `tfsdk:"skip_destroy"`
}

func (m thingModel) call(op wire.Op) wire.Call {
	return wire.Call{Op: op, Name: m.Name.ValueString(), Value: m.Value.ValueString(), Memo: m.Memo.ValueString()}
}

func (m thingModel) thing() wire.Thing {
	return wire.Thing{Name: m.Name.ValueString(), Value: m.Value.ValueString()}
}

func (r thingResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = r.typeName
}

func (r thingResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx)
}

func (r thingResource) schema(ctx context.Context) schema.Schema {
	fault, _ := r.cloud.schema(ctx) // the provider's own schema carries the diagnostics
	return schema.Schema{Version: int64(fault.SchemaVersion), Attributes: map[string]schema.Attribute{
		"id":    schema.StringAttribute{Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}},
		"name":  schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
		"value": schema.StringAttribute{Optional: true},
		"memo":  schema.StringAttribute{Optional: true, Sensitive: fault.SensitiveMemo},

		"skip_destroy": schema.BoolAttribute{Optional: true},
	}}
}

func (r thingResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var m thingModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	r.cloud.begin(ctx, m.call(wire.OpValidate), &resp.Diagnostics)
}

func (r thingResource) UpgradeState(ctx context.Context) map[int64]resource.StateUpgrader {
	current := r.schema(ctx)
	upgraders := map[int64]resource.StateUpgrader{}
	for from := range current.Version {
		upgrade := func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			var m thingModel
			resp.Diagnostics.Append(req.State.Get(ctx, &m)...)
			call := m.call(wire.OpUpgrade)
			call.StateVersion = int(from)
			if _, ok := r.cloud.begin(ctx, call, &resp.Diagnostics); ok {
				resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
			}
		}
		upgraders[from] = resource.StateUpgrader{PriorSchema: &current, StateUpgrader: upgrade}
	}
	return upgraders
}

func (r thingResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var planned, prior thingModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	fault, ok := r.cloud.begin(ctx, planned.call(wire.OpPlan), &resp.Diagnostics)
	if !ok || !fault.Replace || req.State.Raw.IsNull() {
		return
	}
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	forced := path.Root("value")
	if planned.Value.Equal(prior.Value) {
		forced = path.Root("id")
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, forced, types.StringUnknown())...)
	}
	resp.RequiresReplace.Append(forced)
}

func (r thingResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var m thingModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...)
	fault, ok := r.cloud.ask(ctx, m.call(wire.OpCreate), &resp.Diagnostics)
	if !ok || (!fault.AfterCreate && !r.cloud.suffer(ctx, fault, &resp.Diagnostics)) {
		return
	}
	if _, err := r.cloud.thing(ctx, http.MethodPost, m.thing()); err != nil {
		resp.Diagnostics.AddError("Cannot create thing", err.Error())
		return
	}
	m.ID = m.Name
	if !fault.Unsaved {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
	if fault.AfterCreate {
		r.cloud.suffer(ctx, fault, &resp.Diagnostics)
	}
}

func (r thingResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var m thingModel
	resp.Diagnostics.Append(req.State.Get(ctx, &m)...)
	fault, ok := r.cloud.begin(ctx, m.call(wire.OpRead), &resp.Diagnostics)
	if !ok {
		return
	}
	thing, err := r.cloud.thing(ctx, http.MethodGet, m.thing())
	switch {
	case errors.Is(err, errNotFound):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.AddError("Cannot read thing", err.Error())
	default:
		// The cloud does not tell null from empty, so a null stays.
		if value := cmp.Or(fault.Drift, thing.Value); value != m.Value.ValueString() {
			m.Value = types.StringValue(value)
		}
		m.ID = m.Name
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

func (r thingResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var m thingModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...)
	if _, ok := r.cloud.begin(ctx, m.call(wire.OpUpdate), &resp.Diagnostics); !ok {
		return
	}
	if _, err := r.cloud.thing(ctx, http.MethodPut, m.thing()); err != nil {
		resp.Diagnostics.AddError("Cannot update thing", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (r thingResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var m thingModel
	resp.Diagnostics.Append(req.State.Get(ctx, &m)...)
	if _, ok := r.cloud.begin(ctx, m.call(wire.OpDelete), &resp.Diagnostics); !ok || m.SkipDestroy.ValueBool() {
		return
	}
	if _, err := r.cloud.thing(ctx, http.MethodDelete, m.thing()); err != nil && !errors.Is(err, errNotFound) {
		resp.Diagnostics.AddError("Cannot delete thing", err.Error())
	}
}

func (r thingResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if _, ok := r.cloud.begin(ctx, wire.Call{Op: wire.OpImport, Name: req.ID}, &resp.Diagnostics); ok {
		resource.ImportStatePassthroughID(ctx, path.Root("name"), req, resp)
	}
}
