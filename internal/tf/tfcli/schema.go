package tfcli

import (
	"context"
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// Sensitive lists what the folder's providers mark sensitive, as type.path, with "provider" for the type of their own
// configuration. A large provider's schema has tens of megabytes, so it is read as it comes, a type at a time.
func (s *Session) Sensitive(ctx context.Context) (keys []string, _ Result, _ error) {
	if !s.Core.showsJSON() {
		return nil, Result{Failed: true}, nil
	}
	result, err := s.stream(ctx, "providers schema", func(d *json.Decoder) (err error) {
		keys, err = readSensitive(d)
		return err
	}, "-json")
	return keys, result, err
}

// Schema reads all of the schema of the folder's one provider. It is nil if there is none to be had.
func (s *Session) Schema(ctx context.Context) (schema *tfjson.ProviderSchema, _ error) {
	if !s.Core.showsJSON() {
		return nil, nil
	}
	result, err := s.stream(ctx, "providers schema", func(d *json.Decoder) error {
		providers := func(string) error { return each(d, func(string) error { return d.Decode(&schema) }) }
		return members{"provider_schemas": providers}.read(d)
	}, "-json")
	if err != nil || result.Failed {
		return nil, err
	}
	return schema, nil
}

// schemaBlock is as much of a block's schema as says what is sensitive.
type schemaBlock struct {
	Attributes map[string]struct {
		Sensitive bool
		WriteOnly bool        `json:"write_only"`
		Nested    schemaBlock `json:"nested_type"`
	}
	Blocks map[string]schema `json:"block_types"`
}

type schema struct{ Block schemaBlock }

func (b schemaBlock) sensitive(path string) (keys []string) {
	for name, a := range b.Attributes {
		if a.Sensitive || a.WriteOnly {
			keys = append(keys, path+"."+name)
		} else if len(a.Nested.Attributes) > 0 {
			keys = append(keys, a.Nested.sensitive(path+"."+name)...)
		}
	}
	for name, nested := range b.Blocks {
		keys = append(keys, nested.Block.sensitive(path+"."+name)...)
	}
	return keys
}

func readSensitive(d *json.Decoder) (keys []string, _ error) {
	read := func(owner string) error {
		var s schema
		err := d.Decode(&s)
		keys = append(keys, s.Block.sensitive(owner)...)
		return err
	}
	types := func(string) error { return each(d, read) }
	provider := members{"provider": read, "resource_schemas": types, "data_source_schemas": types}
	providers := func(string) error { return each(d, func(string) error { return provider.read(d) }) }
	err := members{"provider_schemas": providers}.read(d)
	return slices.Compact(slices.Sorted(slices.Values(keys))), err
}
