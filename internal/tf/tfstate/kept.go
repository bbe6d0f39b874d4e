package tfstate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// NeverDestroyed is the core's own setting by which a destroy only forgets an object.
// On a resource it is untested with real cores: Terraform 1.16 and OpenTofu 1.12 are the first to have it.
const NeverDestroyed = "lifecycle { destroy = false }"

// keepingValues has the arguments by which providers make a destroy drop an object from the state and leave it be,
// each with the value that does so.
var keepingValues = map[string]string{
	"skip_destroy": "true", "skip_delete": "true", "retain_on_delete": "true", "keep_on_destroy": "true", "deletion_policy": "abandon",
}

// KeepsObject reports whether an argument with this value makes a destroy leave the object in place.
func KeepsObject(argument, value string) bool {
	keeping, ok := keepingValues[argument]
	return ok && strings.EqualFold(value, keeping)
}

// KeptBy names the setting by which a destroy would leave the object in place. It is empty if there is none.
func (i Instance) KeptBy() string {
	if i.SkipDestroy {
		return NeverDestroyed
	}
	for _, name := range slices.Sorted(maps.Keys(keepingValues)) {
		// Looking for the name first saves decoding nearly every object.
		if bytes.Contains(i.Attributes, []byte(name)) && KeepsObject(name, strings.Trim(string(i.topAttributes()[name]), `"`)) {
			return name
		}
	}
	return ""
}

// ID is the object's id, if it has one.
func (i Instance) ID() (id string) {
	_ = json.Unmarshal(i.topAttributes()["id"], &id)
	return id
}

func (i Instance) topAttributes() (attributes map[string]json.RawMessage) {
	_ = json.Unmarshal(i.Attributes, &attributes)
	return attributes
}
