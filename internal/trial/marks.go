package trial

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
)

// Marks are attributes that some release calls sensitive, as type.path.
type Marks []string

// Cover reports whether an attribute is, holds or lies in one that is marked.
func (m Marks) Cover(key string) bool {
	key = finding.StripKeys(key)
	return slices.ContainsFunc(m, func(marked string) bool { return finding.Within(key, marked) || finding.Within(marked, key) })
}
