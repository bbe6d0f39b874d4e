package terragrunt

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// given lists the texts that trials get of a rendering, apart from the backend's settings and the names of files of variables.
func (r *rendering) given() (texts []string) {
	for _, value := range r.Inputs {
		texts = append(texts, scalarsIn(value)...)
	}
	for _, g := range r.Generate {
		texts = append(texts, g.Contents)
	}
	for _, extra := range r.Terraform.ExtraArguments {
		for name, value := range extra.Env {
			if !environ.SteersCore(name) {
				texts = append(texts, value)
			}
		}
		for i, argument := range extra.Arguments {
			if strings.HasPrefix(argument, "-var=") || strings.HasPrefix(argument, "--var=") || i > 0 && strings.TrimLeft(extra.Arguments[i-1], "-") == "var" {
				texts = append(texts, argument)
			}
		}
	}
	return texts
}

// scalarsIn lists the keys, the strings and the numbers of a JSON value.
func scalarsIn(value json.RawMessage) (all []string) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return all
		}
		switch token := token.(type) {
		case string:
			all = append(all, token)
		case json.Number:
			all = append(all, token.String())
		}
	}
}

// pathsIn lists the user's own paths behind those in the copy that some texts have.
func (r *Renderer) pathsIn(texts []string) unit.Paths {
	found := map[string]bool{}
	for _, text := range texts {
		for _, after := range strings.Split(text, filepath.ToSlash(r.copyDir()))[1:] {
			// The name of a repository may have a character at which a path would otherwise end.
			path := unit.PathAt(after)
			for top := range r.repositories {
				if rest, ok := strings.CutPrefix(after, top); ok && len(top) > len(path) {
					path = top + unit.PathAt(rest)
				}
			}
			if len(path) > len("/") {
				found[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}
