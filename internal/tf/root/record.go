package root

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// RecordName is the file in .terraform in which init notes the backend.
const RecordName = "terraform.tfstate"

// Record is what init noted of the backend, which includes the settings that it was given with -backend-config.
type Record struct {
	// Text is the file as it is. It is empty if there is none.
	Text []byte
	Type string
	// Core is the release that wrote it, if that said so.
	Core     release.Version
	settings map[string]ctyjson.SimpleJSONValue
}

// ReadRecord reads the record in a .terraform folder. Without one it is the zero value.
func ReadRecord(dataDir string) Record {
	var file struct {
		Version string `json:"terraform_version"`
		Backend struct {
			Type   string
			Config map[string]ctyjson.SimpleJSONValue
		}
	}
	src, _ := os.ReadFile(filepath.Join(dataDir, RecordName))
	_ = json.Unmarshal(src, &file)
	core, _ := release.ParseVersion(file.Version)
	return Record{Text: src, Type: file.Backend.Type, Core: core, settings: file.Backend.Config}
}

// Beyond has the settings that init had from elsewhere than the block. Any that is no string is empty.
func (r Record) Beyond(block module.Backend) map[string]string {
	beyond := map[string]string{}
	for name, recorded := range r.settings {
		if block.Type != r.Type || recorded.Value == cty.NilVal || recorded.IsNull() {
			continue
		}
		text := ""
		if recorded.Type() == cty.String {
			text = recorded.AsString()
		}
		// A setting that is written as an expression cannot be compared.
		if written, isWritten := block.Settings[name]; !isWritten || written != "" && text != "" && written != text {
			beyond[name] = text
		}
	}
	return beyond
}

// Config writes the settings [Record.Beyond] a block as a file for -backend-config.
func (r Record) Config(block module.Backend) []byte {
	settings := map[string]cty.Value{}
	for name := range r.Beyond(block) {
		settings[name] = withoutNulls(r.settings[name].Value)
	}
	return SettingsFile(settings)
}

// With is the record's text with other values for some settings. The core takes those as it would from -backend-config.
func (r Record) With(settings map[string]cty.Value) ([]byte, error) {
	if len(settings) == 0 {
		return r.Text, nil
	}
	var file map[string]any
	decoder := json.NewDecoder(bytes.NewReader(r.Text))
	// The record's hash has more digits than a float keeps.
	decoder.UseNumber()
	err := decoder.Decode(&file)
	backend, _ := file["backend"].(map[string]any)
	config, _ := backend["config"].(map[string]any)
	if err != nil || config == nil {
		return nil, fmt.Errorf("%s in .terraform has no backend's settings: run init again", RecordName)
	}
	for name, value := range settings {
		config[name] = ctyjson.SimpleJSONValue{Value: value}
	}
	return json.Marshal(file)
}

// SettingsFile writes settings as a file for -backend-config.
func SettingsFile(settings map[string]cty.Value) []byte {
	file := hclwrite.NewEmptyFile()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		// This is the one setting of any backend that is a block.
		if name != "workspaces" || !settings[name].Type().IsObjectType() {
			file.Body().SetAttributeValue(name, settings[name])
			continue
		}
		body := file.Body().AppendNewBlock(name, nil).Body()
		for key, item := range settings[name].Elements() {
			body.SetAttributeValue(key.AsString(), item)
		}
	}
	return file.Bytes()
}

// withoutNulls leaves out of an object what was not set, since another core may not know those names.
func withoutNulls(value cty.Value) cty.Value {
	if !value.Type().IsObjectType() {
		return value
	}
	set := value.AsValueMap()
	maps.DeleteFunc(set, func(_ string, item cty.Value) bool { return item.IsNull() })
	return cty.ObjectVal(set)
}
