package module

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// LockFile is the name of the dependency lock file.
const LockFile = ".terraform.lock.hcl"

// Lock is the version of each provider in a lock file.
type Lock map[release.Provider]release.Version

// ReadLock reads the lock file in dir. Without one the lock is empty.
func ReadLock(dir string) (Lock, error) {
	src, err := textfile.Read(filepath.Join(dir, LockFile), textfile.MaxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return Lock{}, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseLock(src)
}

// ParseLock reads the text of a lock file.
func ParseLock(src []byte) (Lock, error) {
	f, diags := textfile.ParseHCL(textfile.Decode(src), LockFile)
	if diags.HasErrors() {
		return nil, fmt.Errorf("the lock file cannot be read; mend it, or delete it and run init:\n%w", textfile.Errors(diags))
	}
	lock := Lock{}
	for _, block := range find(f.Body, "provider") {
		p, errProvider := release.ParseProvider(block.Labels[0], release.Terraform)
		v, errVersion := release.ParseVersion(literalOf(block.Body, "version"))
		if err := errors.Join(errProvider, errVersion); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", LockFile, block.DefRange.Start.Line, err)
		}
		lock[p] = v
	}
	return lock, nil
}

// Text is a lock file with these versions, and no hashes.
func (l Lock) Text() (text []byte) {
	for _, p := range slices.Sorted(maps.Keys(l)) {
		text = fmt.Appendln(text, LockEntry{Provider: p, Version: l[p]}.text())
	}
	return text
}

// LockedHashes lists the hashes that the text of a lock file has for one release.
func LockedHashes(src []byte, p release.Provider, v release.Version) (hashes []string) {
	f, diags := textfile.ParseHCL(textfile.Decode(src), LockFile)
	if diags.HasErrors() {
		return nil
	}
	for _, block := range find(f.Body, "provider") {
		if a := attribute(block.Body, "hashes"); a != nil && block.Labels[0] == string(p) && literalOf(block.Body, "version") == string(v) {
			items, _ := hcl.ExprList(a.Expr)
			for _, item := range items {
				hashes = append(hashes, literals(item)...)
			}
		}
	}
	return hashes
}

// Of is a provider's locked version, also when the other core wrote the lock file under its own registry's name.
func (l Lock) Of(p release.Provider) release.Version {
	other := map[string]release.Core{release.Terraform.Host(): release.OpenTofu, release.OpenTofu.Host(): release.Terraform}
	if core, isPublic := other[p.Host()]; isPublic && l[p] == "" {
		p = release.Provider(core.Host() + "/" + p.Namespace() + "/" + p.Type())
	}
	return l[p]
}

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
