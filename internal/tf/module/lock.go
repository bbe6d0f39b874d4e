package module

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// LockEntry is a provider's block in a lock file.
type LockEntry struct {
	Provider   release.Provider
	Version    release.Version
	Constraint release.Constraint
	Hashes     []string
}

// text is the block as init writes it.
func (e LockEntry) text() string {
	text := fmt.Sprintf("provider %q {\n  version = %q\n", e.Provider, e.Version)
	if e.Constraint != "" {
		text = fmt.Sprintf("provider %q {\n  version     = %q\n  constraints = %q\n", e.Provider, e.Version, AsLocked(e.Constraint))
	}
	if len(e.Hashes) == 0 {
		return text + "}"
	}
	text += "  hashes = [\n"
	for _, hash := range slices.Compact(slices.Sorted(slices.Values(e.Hashes))) {
		text += fmt.Sprintf("    %q,\n", hash)
	}
	return text + "  ]\n}"
}

// Relock puts an entry into the lock file whose text is src.
func Relock(path string, src []byte, e LockEntry) (Splice, error) {
	f, err := newFile(path, LockFile, src)
	if err != nil {
		return Splice{}, err
	}
	for _, block := range find(f.body, "provider") {
		if block.Labels[0] == string(e.Provider) {
			return f.splice(block.whole, e.text()), nil
		}
	}
	return Splice{Path: path, Start: len(src), End: len(src), Text: "\n" + e.text() + "\n"}, nil
}

var constraintPart = regexp.MustCompile(`([<>=!~]*)\s*v?(\d[\w.+-]*)`)

// operatorOrder is the order of the parts that name one version. The last number that ~> is given may rise.
var operatorOrder = []string{">", ">=", "", "~> patch", "~> minor", "<=", "<", "!="}

// AsLocked spells a constraint as init does, which refuses a lock file with any other spelling.
func AsLocked(c release.Constraint) string {
	type part struct {
		version release.Version
		rank    int
		text    string
	}
	var parts []part
	for _, match := range constraintPart.FindAllStringSubmatch(string(c), -1) {
		operator := strings.TrimPrefix(match[1], "=")
		version, _ := release.ParseVersion(match[2])
		kind, number := operator, string(version)
		switch {
		case operator != "~>":
		case strings.Count(match[2], ".") >= 2:
			kind = "~> patch"
		default:
			kind, number = "~> minor", strings.TrimSuffix(number, ".0")
		}
		parts = append(parts, part{version, slices.Index(operatorOrder, kind), strings.TrimSpace(operator + " " + number)})
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(a.version.Compare(b.version), a.rank-b.rank) })
	var texts []string
	for _, p := range slices.Compact(parts) {
		texts = append(texts, p.text)
	}
	return strings.Join(texts, ", ")
}
