package textfile

import (
	"encoding/json"
	"strings"
)

// JSON writes a value for people to read too: indented, and with <, > and & as they are.
func JSON[T any](value T) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.String(), err
}
