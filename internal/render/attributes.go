package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfbisect/tfbisect/finding"
)

// evident lists the attributes to show of a change: the telling ones of those that the good release leaves alone, and
// then the other telling ones.
func evident(f finding.Finding) []finding.Attribute {
	own := finding.Finding{Attributes: slices.DeleteFunc(slices.Clone(f.Attributes), func(a finding.Attribute) bool { return a.Shared })}
	first := own.Telling()
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(f.Telling()), func(a finding.Attribute) bool { return slices.Contains(first, a) }))
}

// remark is what a comment beside an attribute says, if anything.
func remark(a finding.Attribute) string {
	var remarks []string
	if a.Forces {
		remarks = append(remarks, "forces replacement")
	}
	if a.Shared {
		remarks = append(remarks, "with the good release too")
	}
	return strings.Join(remarks, ", ")
}

// structure lists what differs inside an attribute that holds a JSON document before and after, with paths
// from the top of the document. For any other attribute it is nil.
func structure(a finding.Attribute) (differences []finding.Attribute) {
	before, after := leaves(a.Before), leaves(a.After)
	if before == nil || after == nil {
		return nil
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if before[path] != after[path] {
			differences = append(differences, finding.Attribute{Path: path, Before: before[path], After: after[path]})
		}
	}
	return differences
}

// leaves has the JSON of each plain value in a document, by its path. It is nil if the value is no string with a document.
func leaves(value string) map[string]string {
	var text string
	var document yaml.Node
	if json.Unmarshal([]byte(value), &text) != nil || yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	// The parser of YAML takes JSON with masks in it, but almost any line of text as well.
	top := document.Content[0]
	if len(top.Content) == 0 || top.Style != yaml.FlowStyle {
		return nil
	}
	all := map[string]string{}
	addLeaves(all, "", top)
	return all
}

func addLeaves(all map[string]string, path string, n *yaml.Node) {
	switch {
	case n.Kind == yaml.MappingNode && len(n.Content) > 0:
		for pair := range slices.Chunk(n.Content, 2) {
			addLeaves(all, strings.TrimPrefix(path+"."+pair[0].Value, "."), pair[1])
		}
	case n.Kind == yaml.SequenceNode && len(n.Content) > 0:
		for i, item := range n.Content {
			addLeaves(all, fmt.Sprintf("%s[%d]", path, i), item)
		}
	case n.Kind == yaml.MappingNode:
		all[path] = "{}"
	case n.Kind == yaml.SequenceNode:
		all[path] = "[]"
	case n.Tag == "!!str":
		all[path] = fmt.Sprintf("%q", n.Value)
	default:
		all[path] = n.Value
	}
}

// shown is an attribute's value for display.
func shown(value string) string { return cmp.Or(value, "(absent)") }
