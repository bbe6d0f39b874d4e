package textfile

import (
	"fmt"

	"github.com/agext/levenshtein"
)

// DidYouMean returns a sentence, with a space before it, that offers the option closest to a mistyped name.
// It is empty when none is close.
func DidYouMean[S ~string](given S, options []S) string {
	best, distance := S(""), min(3, len(given)/2+1)
	for _, option := range options {
		if d := levenshtein.Distance(string(given), string(option), nil); d < distance {
			best, distance = option, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", string(best))
}
