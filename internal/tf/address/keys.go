package address

import (
	"regexp"
	"strings"
)

var instanceKey = regexp.MustCompile(`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`)

// StripKeys takes the instance keys out of an address, or the indexes out of an attribute's path.
func StripKeys(address string) string {
	if !strings.Contains(address, "[") {
		return address
	}
	return instanceKey.ReplaceAllString(address, "")
}

// Keys joins the instance keys of an address, with their brackets.
func Keys(address string) string { return strings.Join(instanceKey.FindAllString(address, -1), "") }

var lastKey = regexp.MustCompile(instanceKey.String() + `$`)

// AllInstances is the address of all the instances of an object's resource, in one instance of its module.
func AllInstances(object string) string { return lastKey.ReplaceAllString(object, "") }

// RewriteKeys applies edit to the quoted keys in an address or a path. They are values, as the names around them are not.
func RewriteKeys(address string, edit func(string) string) string {
	if !strings.Contains(address, `["`) {
		return address
	}
	return instanceKey.ReplaceAllStringFunc(address, func(key string) string {
		if key[1] != '"' {
			return key
		}
		return edit(key)
	})
}

// Within reports whether path is the attribute parent or lies inside it.
func Within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// IsData reports whether an address is a data source's, and is not misled by a module called data.
func IsData(text string) bool {
	a, _ := Parse(text)
	return a.Mode == "data"
}
