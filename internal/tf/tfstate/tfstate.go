// Package tfstate reads state files directly, which needs no core or provider and works for every core's format.
package tfstate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// State is what tfbisect needs to know of a state.
type State struct {
	// Encrypted is set for OpenTofu's encrypted state, of which nothing else is known.
	Encrypted bool
	// Legacy is set when it names a provider as Terraform did before 0.13, with no namespace.
	Legacy bool
	// Writer is the release of the core that wrote it.
	Writer    release.Version
	Instances []Instance
	Outputs   map[string]Output
}

// Instance is one resource instance.
type Instance struct {
	Address, Type string
	Data          bool
	Provider      release.Provider
	Attributes    json.RawMessage
	// Sensitive lists the marked paths: names joined by dots, without indexes.
	Sensitive []string
	// Tainted is set when its creation failed half way.
	Tainted bool
	// SkipDestroy is OpenTofu's record of lifecycle { destroy = false }.
	SkipDestroy bool
}

// Output is a root module's output, in the shape of output -json.
type Output struct {
	Sensitive bool            `json:"sensitive"`
	Type      json.RawMessage `json:"type,omitempty"`
	Value     json.RawMessage `json:"value"`
}

// Managed lists the addresses of the objects that a destroy would delete.
func (s State) Managed() (addresses []string) {
	for _, i := range s.Instances {
		if !i.Data {
			addresses = append(addresses, i.Address)
		}
	}
	return addresses
}

// Empty reports whether the state is known to hold no object.
func (s State) Empty() bool { return !s.Encrypted && len(s.Managed()) == 0 }

// Read reads a state that a core wrote. A missing or empty file is the empty state.
func Read(path string) (State, error) {
	src, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(src)) == 0 {
		return State{}, nil
	}
	if err != nil {
		return State{}, err
	}
	return Parse(src, path)
}

type file struct {
	Version       int               `json:"version"`
	Writer        string            `json:"terraform_version"`
	FormatVersion string            `json:"format_version"`
	Encrypted     string            `json:"encrypted_data"`
	Backend       json.RawMessage   `json:"backend"`
	Outputs       map[string]Output `json:"outputs"`
	Resources     []resourceV4      `json:"resources"`
	Modules       []moduleV3        `json:"modules"`
}

func (f file) writer() release.Version {
	v, _ := release.ParseVersion(f.Writer)
	return v
}

const howToGet = "get the state with `terraform state pull > state.json`"

// Parse reads a state, and says what the text is instead if it is none. The name is for messages.
func Parse(src []byte, name string) (State, error) {
	var f file
	src = textfile.Decode(src)
	switch {
	case len(bytes.TrimSpace(src)) == 0:
		return State{}, fmt.Errorf("%s is empty: %s", name, howToGet)
	case bytes.HasPrefix(src, []byte("PK\x03\x04")):
		return State{}, fmt.Errorf("%s is a saved plan, not a state: %s", name, howToGet)
	case textfile.JSONDepth(src) > textfile.MaxNesting:
		return State{}, fmt.Errorf("%s nests more than %d levels deep: check that it is the file you meant", name, textfile.MaxNesting)
	}
	// The decoder's own message may quote the file, which holds secrets.
	if err := json.Unmarshal(src, &f); err != nil {
		where := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			where = fmt.Sprintf(" (its JSON breaks off on line %d)", 1+bytes.Count(src[:syntax.Offset], []byte("\n")))
		}
		return State{}, fmt.Errorf("%s is not a state file%s: %s", name, where, howToGet)
	}
	switch {
	case f.Encrypted != "":
		return State{Encrypted: true}, nil
	case f.FormatVersion != "":
		return State{}, fmt.Errorf("%s is the output of `terraform show -json`, which cannot be planned against: %s", name, howToGet)
	case len(f.Backend) > 0 && string(f.Backend) != "null" && len(f.Resources) == 0 && len(f.version3().Instances) == 0:
		return State{}, fmt.Errorf("%s only records where the state is kept: %s", name, howToGet)
	case f.Version == 3:
		return f.version3(), nil
	case f.Version == 4:
		return f.version4(), nil
	}
	return State{}, fmt.Errorf("%s is not a state of format 3 or 4: %s", name, howToGet)
}

type resourceV4 struct {
	Module, Mode, Type, Name, Provider string

	Instances []struct {
		Key         json.RawMessage `json:"index_key"`
		Attributes  json.RawMessage `json:"attributes"`
		Status      string          `json:"status"`
		SkipDestroy bool            `json:"skip_destroy"`
		Sensitive   [][]struct {
			Value json.RawMessage `json:"value"`
		} `json:"sensitive_attributes"`
	}
}

// Version 4 has provider["host/namespace/type"], or provider.type before Terraform 0.13.
var providerRef = regexp.MustCompile(`provider(?:\["([^"]+)"\]|\.([\w-]+))`)

// provider reads a reference to one, and notes whether that is in the legacy form.
func (s *State) provider(ref string) release.Provider {
	m := providerRef.FindStringSubmatch(ref)
	if m == nil {
		return ""
	}
	s.Legacy = s.Legacy || m[2] != "" && m[2] != "terraform" || strings.Contains(m[1], "/-/")
	if m[2] == "terraform" {
		m[1] = "terraform.io/builtin/terraform"
	}
	// Terraform 0.13 writes this namespace for a provider that it has taken over from an older state.
	m[1] = strings.Replace(m[1], "/-/", "/hashicorp/", 1)
	p, _ := release.ParseProvider(cmp.Or(m[1], m[2]), release.Terraform)
	return p
}

func (f file) version4() State {
	s := State{Writer: f.writer(), Outputs: f.Outputs}
	for _, r := range f.Resources {
		provider := s.provider(r.Provider)
		address := r.Type + "." + r.Name
		if r.Mode == "data" {
			address = "data." + address
		}
		address = strings.TrimPrefix(r.Module+"."+address, ".")
		for _, raw := range r.Instances {
			i := Instance{Address: address, Type: r.Type, Data: r.Mode == "data", Provider: provider, Attributes: raw.Attributes}
			i.Tainted, i.SkipDestroy = raw.Status == "tainted", raw.SkipDestroy
			if len(raw.Key) > 0 {
				i.Address += "[" + key(raw.Key) + "]"
			}
			for _, path := range raw.Sensitive {
				var names []string
				for _, step := range path {
					var name string
					var index struct{ Value string }
					if json.Unmarshal(step.Value, &name) == nil || json.Unmarshal(step.Value, &index) == nil {
						names = append(names, name+index.Value)
					}
				}
				i.Sensitive = append(i.Sensitive, strings.Join(names, "."))
			}
			s.Instances = append(s.Instances, i)
		}
	}
	return s
}

// key writes an instance key as addresses have it, without JSON's escapes for HTML.
func key(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return string(hclwrite.TokensForValue(cty.StringVal(s)).Bytes())
}

type moduleV3 struct {
	Path      []string
	Outputs   map[string]Output
	Resources map[string]struct {
		Type, Provider string
		Primary        struct{ Attributes json.RawMessage }
	}
}

var countSuffix = regexp.MustCompile(`\.(\d+)$`)

func (f file) version3() State {
	s := State{Writer: f.writer()}
	for _, m := range f.Modules {
		prefix := ""
		for _, name := range m.Path[min(1, len(m.Path)):] {
			prefix += "module." + name + "."
		}
		if prefix == "" {
			s.Outputs = m.Outputs
		}
		for _, name := range slices.Sorted(maps.Keys(m.Resources)) {
			r := m.Resources[name]
			s.Instances = append(s.Instances, Instance{
				Address: prefix + countSuffix.ReplaceAllString(name, "[$1]"), Type: r.Type, Data: strings.HasPrefix(name, "data."),
				Provider: s.provider(r.Provider), Attributes: r.Primary.Attributes,
			})
		}
	}
	return s
}
