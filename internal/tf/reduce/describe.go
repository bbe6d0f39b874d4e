package reduce

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// LocalName is the root module's name for a provider, or else one that it does not use for another.
func (m Module) LocalName(p release.Provider) string {
	g, err := m.graph()
	if err != nil {
		return p.Type()
	}
	var names []string
	for key, source := range g.sources {
		if key.dir == "." && source == p {
			names = append(names, key.address)
		}
	}
	if len(names) > 0 {
		return slices.Min(names)
	}
	name := p.Type()
	implied := g.source(".", name)
	_, declared := g.sources[id{".", name}]
	if _, used := m.Scenario.Pins[implied]; implied != p && (declared || used || implied == m.Scenario.Provider) {
		return p.Namespace() + "-" + name
	}
	return name
}

// HasBlock reports whether any configuration file may have a block of a type that takes no label.
func (m Module) HasBlock(kind string) bool {
	return m.mentions(regexp.MustCompile(`(?m)^\s*` + kind + `\s*\{|"` + kind + `"\s*:`))
}

var workspaceName = regexp.MustCompile(`\b(terraform|tofu)\.(workspace|env)\b`)

// ReadsWorkspace reports whether the module asks for the name of its workspace.
func (m Module) ReadsWorkspace() bool { return m.mentions(workspaceName) }

func (m Module) mentions(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(m.names(), func(name string) bool { return m.IsConfig(name) && pattern.MatchString(m.Files[name].Text) })
}

var moduleCall = regexp.MustCompile(`(?m)^module\s`)

// AsOneText joins the files that the module has under some layers. It reports false if that text is not all that it takes.
func (m Module) AsOneText(layers []scenario.Layer) (string, bool) {
	texts := map[string]string{}
	for name, f := range m.Files {
		if _, layered := m.place(name); !layered {
			texts[name] = f.Text
		}
	}
	for _, l := range layers {
		for _, gone := range l.Remove {
			maps.DeleteFunc(texts, func(name, _ string) bool { return within(name, path.Clean(gone)) })
		}
		for name, f := range m.Files {
			if inside, ok := strings.CutPrefix(name, path.Clean(l.Dir)+"/"); ok {
				texts[inside] = f.Text
			}
		}
	}
	var all []string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if path.Ext(name) != ".tf" || path.Dir(name) != "." || name == "override.tf" || strings.HasSuffix(name, "_override.tf") {
			return "", false
		}
		all = append(all, texts[name])
	}
	text := strings.Join(all, "\n")
	return text, !moduleCall.MatchString(text)
}
