// Package environ reads an environment that is given in the form of os.Environ.
package environ

import (
	"runtime"
	"slices"
	"strings"
)

// Get is a variable's value as a child process would see it: the last entry counts, and Windows ignores case.
func Get(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if have, value, _ := strings.Cut(pair, "="); have == name || runtime.GOOS == "windows" && strings.EqualFold(have, name) {
			return value
		}
	}
	return ""
}

// Variables lists the entries that give the module's variables their values.
func Variables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return !strings.HasPrefix(pair, "TF_VAR_") })
}
