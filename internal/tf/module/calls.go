package module

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/release"
)

// Call is a call of a remote module that has versions.
type Call struct {
	// Address has no instance keys. A folder that is called twice has its calls only under the first address.
	Address string `json:"address"`
	// Source and Constraint are as the module's files have them.
	Source     string             `json:"source"`
	Constraint release.Constraint `json:"constraint,omitempty"`
	// Version is the one that is installed, or the git ref. It is empty if there is neither.
	Version release.Version `json:"version,omitempty"`
	// Nested is set when the call stands in a remote module.
	Nested bool `json:"nested,omitempty"`
}

// site is a call with the place where it stands.
type site struct {
	Call
	call *call
	// installed is the core's record of it.
	installed record
}

// allSites lists the calls in the tree's files, whatever their source. None has its Version.
func (t *Tree) allSites() (all []site) {
	seen := map[*Module]bool{}
	for _, n := range t.Nodes {
		if seen[n.Module] {
			continue
		}
		seen[n.Module] = true
		for _, c := range n.calls {
			written := Call{Address: n.Qualify("module." + c.name), Source: c.source, Constraint: c.constraint, Nested: n.RemoteCall() != ""}
			all = append(all, site{written, c, t.manifest[strings.TrimPrefix(n.key+"."+c.name, ".")]})
		}
	}
	return all
}

// sites lists those that have versions.
func (t *Tree) sites() (all []site) {
	for _, s := range t.allSites() {
		if source := modsource.Parse(s.Source, t.core); source.Kind != modsource.Unversioned {
			s.Version = cmp.Or(source.Ref, release.Version(s.installed.Version))
			all = append(all, s)
		}
	}
	return all
}

// FetchedBy says that the root module is itself a remote one, as the source of a Terragrunt unit may be.
func (t *Tree) FetchedBy(c Call) { t.Root().fetchedBy = c }

// RemoteCall is the outermost call of a remote module that the node lies in. It is empty for one of the user's own.
func (n *Node) RemoteCall() string {
	if n.via == nil {
		return n.fetchedBy.Address
	}
	outer := n.parent.RemoteCall()
	if outer != "" || isLocal(n.via.source) {
		return outer
	}
	return n.Address
}

// IsGiven reports whether the call that leads to the node, or an override of it, sets a variable. The node may be nil.
func (n *Node) IsGiven(variable string) bool {
	return n != nil && n.via != nil && lastAttribute(n.via.bodies, variable) != nil
}

// Calls lists the calls of remote modules that have versions, each before those inside it.
func (t *Tree) Calls() (all []Call) {
	if own := t.Root().fetchedBy; own.Version != "" {
		all = append(all, own)
	}
	for _, s := range t.sites() {
		all = append(all, s.Call)
	}
	return all
}

// AllCalls lists the calls in the tree, whatever their source. None has its Version.
func (t *Tree) AllCalls() (all []Call) {
	for _, s := range t.allSites() {
		all = append(all, s.Call)
	}
	return all
}

// Local reports whether a call names a folder on this machine.
func (c Call) Local() bool { return isLocal(c.Source) }

func isLocal(source string) bool {
	_, local := localSource("", source)
	return local
}

// Stale reports whether a remote module is installed at another version than its call asks for.
func (t *Tree) Stale() bool {
	return slices.ContainsFunc(t.sites(), func(s site) bool {
		if wanted := modsource.Parse(s.call.source, t.core); wanted.Kind == modsource.Git {
			return modsource.Parse(s.installed.Source, t.core).Ref != wanted.Ref
		}
		return !s.Constraint.Allows(s.Version)
	})
}

// Installed reads the list of modules that the user's init has installed in dataDir. It returns the list for a copy
// that has them in .terraform, or nil if there are none.
func Installed(dir, dataDir string) []byte {
	var all, kept manifestFile
	store := filepath.Join(dataDir, "modules")
	if src, err := os.ReadFile(filepath.Join(store, filepath.Base(ManifestPath))); err != nil || json.Unmarshal(src, &all) != nil {
		return nil
	}
	for _, r := range all.Modules {
		if inside, err := filepath.Rel(store, Under(dir, r.Dir)); err == nil && filepath.IsLocal(inside) {
			r.Dir = path.Join(path.Dir(ManifestPath), filepath.ToSlash(inside))
			kept.Modules = append(kept.Modules, r)
		}
	}
	if len(kept.Modules) == 0 {
		return nil
	}
	text, _ := json.Marshal(kept)
	return text
}
