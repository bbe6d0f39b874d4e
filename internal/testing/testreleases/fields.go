package testreleases

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
)

// MissingFields lists the fields, with their types, that an older JSON document has and a newer one lacks.
func MissingFields(t testing.TB, older, newer []byte) (missing []string) {
	t.Helper()
	fields := func(text []byte) map[string]bool {
		var document any
		if err := json.Unmarshal(text, &document); err != nil {
			t.Fatal(err)
		}
		found := map[string]bool{}
		addFields(found, "", document)
		return found
	}
	now := fields(newer)
	for _, field := range slices.Sorted(maps.Keys(fields(older))) {
		if !now[field] {
			missing = append(missing, field)
		}
	}
	return missing
}

func addFields(found map[string]bool, path string, value any) {
	found[fmt.Sprintf("%s (%T)", path, value)] = true
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			addFields(found, path+"."+key, item)
		}
	case []any:
		for _, item := range v {
			addFields(found, path+"[]", item)
		}
	}
}
