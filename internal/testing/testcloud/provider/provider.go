package main

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud/wire"
)

type acme struct{ cloud *client }

func (p *acme) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = p.cloud.provider, string(p.cloud.version)
}

func (p *acme) Schema(ctx context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	_, diags := p.cloud.schema(ctx)
	resp.Diagnostics.Append(diags...)
}

func (p *acme) Configure(ctx context.Context, _ provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	p.cloud.begin(ctx, wire.Call{Op: wire.OpConfigure}, &resp.Diagnostics)
}

func (p *acme) Resources(context.Context) []func() resource.Resource {
	var all []func() resource.Resource
	for _, name := range p.typeNames() {
		all = append(all, func() resource.Resource { return thingResource{p.cloud, name} })
	}
	return all
}

func (p *acme) DataSources(context.Context) []func() datasource.DataSource {
	var all []func() datasource.DataSource
	for _, name := range p.typeNames() {
		all = append(all, func() datasource.DataSource { return thingData{p.cloud, name} })
	}
	return all
}

// typeNames drops a suffix such as "-beta", as google-beta does.
func (p *acme) typeNames() []string {
	stem, _, _ := strings.Cut(p.cloud.provider, "-")
	return slices.Compact([]string{"acme_thing", stem + "_thing"})
}
