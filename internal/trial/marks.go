package trial

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// Marks are attributes that some release calls sensitive, as type.path.
type Marks []string

// Cover reports whether an attribute is, holds or lies in one that is marked.
func (m Marks) Cover(key string) bool {
	key = address.StripKeys(key)
	return slices.ContainsFunc(m, func(marked string) bool { return address.Within(key, marked) || address.Within(marked, key) })
}
