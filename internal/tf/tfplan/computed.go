package tfplan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
)

var (
	// generated matches a time of day, a digest or a UUID.
	generated = regexp.MustCompile(`\d\d:\d\d:\d\d|[0-9a-f]{16}|[0-9a-f]{8}(-[0-9a-f]{4}){3}|[A-Za-z0-9+/]{22}=`)
	// tellingText matches a string that is too long to be in another by chance.
	tellingText = regexp.MustCompile(`^".{3,}"$`)
)

// isComputed reports whether an attribute's new value shows that it was worked out, from the arguments that change or
// from another attribute that does. Any other value may be a constant in the provider: a new default.
func isComputed(a finding.Attribute, arguments, changed []finding.Attribute) bool {
	quoted := func(argument finding.Attribute) bool {
		return quotes(a.Before, argument.Before) && quotes(a.After, argument.After)
	}
	isPartOf := func(other finding.Attribute) bool { return isPartOfTime(a.After, other.After) }
	return a.After == finding.Masked || generated.MatchString(a.After) || slices.ContainsFunc(arguments, quoted) || slices.ContainsFunc(changed, isPartOf)
}

func quotes(value, other string) bool {
	return tellingText.MatchString(other) && strings.Contains(value, strings.Trim(other, `"`))
}

func isPartOfTime(number, timestamp string) bool {
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return false
	}
	at, err := time.Parse(time.RFC3339, strings.Trim(timestamp, `"`))
	if err != nil {
		return false
	}
	return n == at.Unix() || slices.Contains([]int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second()}, int(n))
}
