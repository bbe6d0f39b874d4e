package module

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
)

// Backend is where the state is kept.
type Backend struct {
	// Type is the backend's, or "cloud" or "state_store".
	Type string
	// Workspace is the one that a cloud block names.
	Workspace string
	// Settings are the block's arguments and the blocks in it. Any that is no plain value is empty.
	Settings map[string]string

	body hcl.Body
}

var backendBlocks = []string{"terraform.backend", "terraform.cloud", "terraform.state_store"}

// backendIn is the backend that a file declares, or nil.
func backendIn(body hcl.Body) (backend *Backend) {
	for _, block := range find(body, backendBlocks...) {
		backend = &Backend{Type: block.Type, Settings: settingsOf(block.Body)}
		if block.Type == "backend" {
			backend.Type, backend.body = block.Labels[0], block.Body
			continue
		}
		for _, workspaces := range find(block.Body, "workspaces") {
			backend.Workspace = literalOf(workspaces.Body, "name")
		}
	}
	return backend
}

// AddToBackend is the edit that gives each backend or cloud block of the root module one more argument, after the lines
// that it has. It reports false unless there are such blocks, and it can edit them all.
func (t *Tree) AddToBackend(copyDir, name string) (_ tree.Edit, added bool) {
	byFile := map[*File][]Splice{}
	for _, f := range t.Root().files {
		for _, block := range find(f.body, backendBlocks...) {
			if f.Text[block.braces.Start.Byte] != '{' || block.Type == "state_store" {
				return tree.Edit{}, false
			}
			closing := block.whole.End.Byte - 1
			splice := Splice{Start: closing, End: closing, Text: "\n" + name + " = true\n"}
			if f.IsJSON() || block.braces.Start.Line == block.whole.End.Line {
				splice = spot{file: f, at: block.braces}.insert(name+" = true", strconv.Quote(name)+": true")
			}
			byFile[f] = append(byFile[f], splice)
		}
	}
	return t.edit(copyDir, func(_ *Module, f *File) ([]byte, bool) {
		return []byte(Spliced(string(f.Text), byFile[f])), byFile[f] != nil
	}), len(byFile) > 0
}

// ComputedSetting works out a setting of the backend that is an expression, as OpenTofu allows. It is empty for any other.
func (t *Tree) ComputedSetting(name string, given Inputs) (string, error) {
	backend := t.Root().Backend
	if backend == nil || backend.body == nil || backend.Settings[name] != "" || attribute(backend.body, name) == nil {
		return "", nil
	}
	e := newEvaluator(given, true, "", filepath.ToSlash(t.Root().Dir))
	values := e.values(t.Root(), nil, attribute(backend.body, name).Expr)
	if len(values) != 1 || !values[0].IsKnown() || values[0].IsNull() || values[0].Type() != cty.String {
		return "", fmt.Errorf("the backend's %s cannot be worked out: give the variables that it needs, or pass --backend-config %[1]s=VALUE", name)
	}
	return values[0].AsString(), nil
}

func settingsOf(body hcl.Body) map[string]string {
	settings := map[string]string{}
	for name := range attributes(body) {
		settings[name] = literalOf(body, name)
	}
	for _, block := range nested(body) {
		settings[block.Type] = ""
	}
	return settings
}

// BackendFiles lists the values of -backend-config that name files. As for init, those have no equals sign.
func BackendFiles(config []string) []string {
	return slices.DeleteFunc(slices.Clone(config), func(entry string) bool { return strings.Contains(entry, "=") })
}

// BackendSettings reads values of -backend-config. Locate gives the path of a file that one names.
func BackendSettings(config []string, locate func(name string) string) (map[string]string, error) {
	settings := map[string]string{}
	for _, entry := range config {
		if name, value, isPair := strings.Cut(entry, "="); isPair {
			settings[name] = value
			continue
		}
		f, err := parseFile(locate(entry), filepath.Base(entry))
		if err != nil {
			return nil, fmt.Errorf("--backend-config takes KEY=VALUE or a file of such settings: %w", err)
		}
		maps.Copy(settings, settingsOf(f.body))
	}
	return settings, nil
}

// WithoutEncryption does to the value of TF_ENCRYPTION what [Encryption] does to a module's files.
func WithoutEncryption(config string) string {
	name := "TF_ENCRYPTION"
	if strings.HasPrefix(strings.TrimSpace(config), "{") {
		name += ".json"
	}
	f, err := newFile(name, name, []byte(config))
	if err != nil {
		return config
	}
	return string(f.keepingLines(f.dropping("state", "plan")))
}

// EvaluatesEarly reports whether the core may need the variables' values just to load the tree.
func (t *Tree) EvaluatesEarly() bool {
	computed := func(c *call) bool {
		version := lastAttribute(c.bodies, "version")
		return c.source == "" || version != nil && len(version.Expr.Variables()) > 0
	}
	repeated := func(p providerBlock) bool { return attribute(p.body, "for_each") != nil }
	return len(t.find("terraform.encryption")) > 0 || slices.ContainsFunc(t.Modules, func(m *Module) bool {
		return slices.ContainsFunc(m.calls, computed) || slices.ContainsFunc(m.providers, repeated)
	})
}
