// Package tfplan reads a plan's JSON: what changes, why, and what is sensitive.
package tfplan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
)

// value is decoded JSON, together with the plan's masks for it, which have the same shape.
type value struct {
	data, unknown, sensitive any
	absent                   bool
	// paired is set when it is sensitive only for the name beside it, which says nothing of others at its path.
	paired bool
	// inCommand is set for an item of a list that has a flag. Only [diff] sets it.
	inCommand bool
}

func (v value) isUnknown() bool   { return v.unknown == true }
func (v value) isSensitive() bool { return v.sensitive == true }

// marksAny reports whether a mask is true anywhere.
func marksAny(mask any) bool {
	switch mask := mask.(type) {
	case []any:
		return slices.ContainsFunc(mask, marksAny)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(mask)), marksAny)
	}
	return mask == true
}

// union is the mask that marks what either does.
func union(a, b any) any {
	if a == true || !marksAny(b) {
		return a
	}
	if b == true || !marksAny(a) {
		return b
	}
	listA, isList := a.([]any)
	listB, alsoList := b.([]any)
	if isList && alsoList {
		out := make([]any, max(len(listA), len(listB)))
		for i := range out {
			x, _ := child(a, i)
			y, _ := child(b, i)
			out[i] = union(x, y)
		}
		return out
	}
	mapA, isMap := a.(map[string]any)
	mapB, alsoMap := b.(map[string]any)
	if !isMap || !alsoMap {
		return true
	}
	out := maps.Clone(mapA)
	for key, mask := range mapB {
		out[key] = union(out[key], mask)
	}
	return out
}

// step is a map's key (a string) or a list's index (an int).
type step any

func child(data any, s step) (any, bool) {
	switch container := data.(type) {
	case map[string]any:
		if key, isKey := s.(string); isKey {
			item, ok := container[key]
			return item, ok
		}
	case []any:
		if i, ok := s.(int); ok && i >= 0 && i < len(container) {
			return container[i], true
		}
	}
	return nil, false
}

func (v value) at(s step) value { return v.part(s, v.pairs()) }

// parts yields what a container holds.
func (v value) parts() iter.Seq2[step, value] {
	return func(yield func(step, value) bool) {
		isPaired := v.pairs()
		for _, s := range v.steps() {
			if !yield(s, v.part(s, isPaired)) {
				return
			}
		}
	}
}

func (v value) pairs() func(key string) bool {
	object, _ := v.data.(map[string]any)
	return redact.PairedValues(object)
}

func (v value) part(s step, isPaired func(key string) bool) value {
	data, present := child(v.data, s)
	unknown, _ := child(v.unknown, s)
	sensitive, _ := child(v.sensitive, s)
	key, isKey := s.(string)
	if v.isSensitive() || isKey && isText(data) && redact.Credential(key) {
		sensitive = true
	}
	paired := sensitive != true && isText(data) && isPaired(key)
	if paired {
		sensitive = true
	}
	if v.isUnknown() {
		unknown = true
	}
	return value{data: data, unknown: unknown, sensitive: sensitive, paired: paired, absent: !present && unknown != true}
}

func isText(data any) bool {
	s, ok := data.(string)
	return ok && s != ""
}

// steps lists the keys or indexes of a container. An unknown attribute is only in the mask.
func (v value) steps() (all []step) {
	switch container := v.data.(type) {
	case map[string]any:
		keys := slices.Collect(maps.Keys(container))
		if mask, ok := v.unknown.(map[string]any); ok {
			keys = slices.AppendSeq(keys, maps.Keys(mask))
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			all = append(all, key)
		}
	case []any:
		for i := range container {
			all = append(all, i)
		}
	}
	return all
}

// isName reports whether a key can stand after a dot. Every key of every resource comes by here, which is too many for a pattern.
func isName(key string) bool {
	const starts, follows = "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789-"
	return key != "" && strings.IndexByte(starts, key[0]) >= 0 && strings.TrimLeft(key, starts+follows) == ""
}

func join(path string, s step) string {
	if key, ok := s.(string); ok && isName(key) {
		return strings.TrimPrefix(path+"."+key, ".")
	}
	return fmt.Sprintf("%s[%#v]", path, s)
}

// String is compact JSON with what is sensitive or unknown masked.
func (v value) String() string {
	switch {
	case v.isUnknown():
		return finding.Unknown
	case v.absent:
		return ""
	case v.isSensitive() && v.data != nil:
		return finding.Masked
	}
	var parts []string
	for s, item := range v.parts() {
		if key, isKey := s.(string); !isKey {
			parts = append(parts, item.String())
		} else if !item.absent {
			parts = append(parts, encode(key)+":"+item.String())
		}
	}
	switch v.data.(type) {
	case map[string]any:
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		return "[" + strings.Join(parts, ",") + "]"
	}
	return encode(v.data)
}

func encode(data any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(data)
	return strings.TrimSpace(out.String())
}

// diff calls visit for each path at which two values differ. Null, empty and absent all differ.
func diff(path string, before, after value, visit func(path string, before, after value)) {
	_, beforeMap := before.data.(map[string]any)
	_, afterMap := after.data.(map[string]any)
	beforeList, isList := before.data.([]any)
	afterList, alsoList := after.data.([]any)
	// The keys of a sensitive map are sensitive too.
	hidden := path != "" && (before.isSensitive() || after.isSensitive())
	if !after.isUnknown() && !hidden && (beforeMap && afterMap || isList && alsoList && len(beforeList) == len(afterList)) {
		shared := func(s step) bool {
			_, present := child(before.data, s)
			return present
		}
		isCommand := slices.ContainsFunc(beforeList, isFlag) || slices.ContainsFunc(afterList, isFlag)
		for _, s := range append(before.steps(), slices.DeleteFunc(after.steps(), shared)...) {
			if !staysAt(s, before, after) {
				item := after.at(s)
				item.inCommand = isCommand
				diff(join(path, s), before.at(s), item, visit)
			}
		}
		return
	}
	if after.isUnknown() || before.absent != after.absent || !reflect.DeepEqual(before.data, after.data) {
		if hidden {
			before.sensitive, after.sensitive = true, true
		}
		visit(path, before, after)
	}
}

func isFlag(item any) bool {
	text, _ := item.(string)
	return redact.IsFlag(text)
}

// staysAt reports whether two containers have the same known value at a step, which spares working out its masks.
func staysAt(s step, before, after value) bool {
	was, had := child(before.data, s)
	will, has := child(after.data, s)
	unknown, _ := child(after.unknown, s)
	return had == has && !marksAny(unknown) && reflect.DeepEqual(was, will)
}

// leaves calls visit for each string and number, with its path.
func (v value) leaves(path string, visit func(path string, leaf value, text string)) {
	switch data := v.data.(type) {
	case string:
		visit(path, v, data)
	case json.Number:
		visit(path, v, data.String())
	}
	for s, item := range v.parts() {
		if item.data != nil && item.data != true && item.data != false {
			item.leaves(join(path, s), visit)
		}
	}
}

// decode reads JSON with its numbers exact. What is no JSON is null.
func decode(raw json.RawMessage) (data any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&data)
	return data
}
