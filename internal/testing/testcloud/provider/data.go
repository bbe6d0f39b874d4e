package main

import (
	"cmp"
	"context"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud/wire"
)

type thingData struct {
	cloud    *client
	typeName string
}

func (d thingData) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = d.typeName
}

func (d thingData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{Attributes: map[string]schema.Attribute{
		"id":    schema.StringAttribute{Computed: true},
		"name":  schema.StringAttribute{Required: true},
		"value": schema.StringAttribute{Computed: true},
	}}
}

func (d thingData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m struct {
		ID    types.String `tfsdk:"id"`
		Name  types.String `tfsdk:"name"`
		Value types.String `tfsdk:"value"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	fault, ok := d.cloud.begin(ctx, wire.Call{Op: wire.OpReadData, Name: m.Name.ValueString()}, &resp.Diagnostics)
	if !ok {
		return
	}
	thing, err := d.cloud.thing(ctx, http.MethodGet, wire.Thing{Name: m.Name.ValueString()})
	if err != nil {
		resp.Diagnostics.AddError("Cannot read thing", err.Error())
		return
	}
	m.ID, m.Value = m.Name, types.StringValue(cmp.Or(fault.Drift, thing.Value))
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}
