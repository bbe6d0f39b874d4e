package module

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// The limits on a module tree. A module that calls itself reaches the first.
const (
	maxDepth = 64
	maxCalls = 20_000
)

// Tree is a root module and the modules that it calls.
type Tree struct {
	// Nodes has one entry for each call, the root first.
	Nodes []*Node
	// Modules has one entry for each folder, the root first.
	Modules []*Module
	// Remote is set when a call needs the core to fetch or resolve its source.
	Remote bool
	// Incomplete is set when such a module is not installed.
	Incomplete bool
	// Tests is set by [Tree.AddTests].
	Tests Tests

	core     release.Core
	manifest map[string]record
	byDir    map[string]*Module
	// absolute is set when a call names a folder by its absolute path.
	absolute bool
}

// Node is a module at one place in the tree.
type Node struct {
	*Module
	// Address is empty for the root, and otherwise such as module.a.module.b.
	Address string

	key      string
	parent   *Node
	via      *call
	children map[string]*Node
	// fetchedBy is set for a root module that is remote.
	fetchedBy Call
}

// Qualify gives the full address of something in this module.
func (n *Node) Qualify(local string) string {
	if n.Address == "" {
		return local
	}
	return n.Address + "." + local
}

// record is an entry of the core's list of installed modules.
type record struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

type manifestFile struct{ Modules []record }

// ManifestPath is where the core lists installed modules, relative to the root module.
const ManifestPath = ".terraform/modules/modules.json"

// Load reads the module in dir and those that it calls by path.
func Load(dir string, core release.Core) (*Tree, error) { return load(dir, core, nil) }

// LoadInstalled also reads the remote modules that the core has installed under dir.
func LoadInstalled(dir string, core release.Core) (*Tree, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	return load(dir, core, manifest)
}

func readManifest(dir string) (map[string]record, error) {
	manifest := map[string]record{}
	src, err := os.ReadFile(filepath.Join(dir, ManifestPath))
	if errors.Is(err, fs.ErrNotExist) {
		return manifest, nil
	}
	var installed manifestFile
	if err = errors.Join(err, json.Unmarshal(src, &installed)); err != nil {
		return nil, fmt.Errorf("reading the list of installed modules: %w", err)
	}
	for _, r := range installed.Modules {
		manifest[r.Key] = r
	}
	return manifest, nil
}

// Fetched is a remote module that the core has downloaded. Only a registry's has a version.
type Fetched struct{ Key, Version, Dir string }

// ManifestWith returns the list of the modules that are installed under dir, with some that the core has left out of it.
func ManifestWith(dir string, core release.Core, fetched []Fetched) ([]byte, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	for _, f := range fetched {
		manifest[f.Key] = record{Key: f.Key, Version: f.Version, Dir: f.Dir}
	}
	t, err := load(dir, core, manifest)
	if err != nil {
		return nil, err
	}
	var out manifestFile
	for _, n := range t.Nodes[1:] {
		if r, listed := manifest[n.key]; listed {
			r.Source = cmp.Or(r.Source, n.via.source)
			out.Modules = append(out.Modules, r)
		}
	}
	return json.Marshal(out)
}

func load(dir string, core release.Core, manifest map[string]record) (*Tree, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{core: core, manifest: manifest, byDir: map[string]*Module{}}
	return t, t.descend(&Node{}, dir, dir, 0)
}

// Root is the root module.
func (t *Tree) Root() *Node { return t.Nodes[0] }

func (t *Tree) descend(n *Node, root, dir string, depth int) (err error) {
	if depth > maxDepth || len(t.Nodes) > maxCalls {
		return fmt.Errorf("modules nest more than %d deep or number more than %d, in %s: does one call itself?", maxDepth, maxCalls, Relative(root, dir))
	}
	if n.Module, err = t.module(root, dir); err != nil {
		return err
	}
	n.children = map[string]*Node{}
	t.Nodes = append(t.Nodes, n)
	for _, c := range n.calls {
		child := &Node{Address: n.Qualify("module." + c.name), key: strings.TrimPrefix(n.key+"."+c.name, "."), parent: n, via: c}
		if err := t.enter(child, root, depth); err != nil {
			return err
		}
		if child.Module != nil {
			n.children[c.name] = child
		}
	}
	return nil
}

// enter descends into the module that a node's call leads to, if that is there.
func (t *Tree) enter(n *Node, root string, depth int) error {
	_, absolute := absoluteSource(n.via.source)
	t.absolute = t.absolute || absolute
	dir, local := localSource(n.parent.Dir, n.via.source)
	if !local {
		t.Remote = true
		installed, ok := t.manifest[n.key]
		if !ok {
			t.Incomplete = true
			return nil
		}
		dir = filepath.Join(root, installed.Dir)
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil //nolint:nilerr // A folder that is missing may come with a later step. If not, the core will say so.
	}
	return t.descend(n, root, dir, depth+1)
}

func (t *Tree) module(root, dir string) (*Module, error) {
	if m, ok := t.byDir[dir]; ok {
		return m, nil
	}
	names, err := configFiles(dir, t.core)
	if err != nil {
		return nil, err
	}
	m := newModule(dir)
	for _, name := range names {
		path := filepath.Join(dir, name)
		f, err := parseFile(path, Relative(root, path))
		if err != nil {
			return nil, err
		}
		m.read(f)
	}
	t.byDir[dir] = m
	t.Modules = append(t.Modules, m)
	return m, nil
}

// find returns the blocks at a path in all of the tree's files.
func (t *Tree) find(path string) (all []placedBlock) {
	for _, m := range t.Modules {
		for _, f := range m.files {
			all = append(all, find(f.body, path)...)
		}
	}
	return all
}

// Relative writes a path from root with slashes, or leaves it as it is where there is no way.
func Relative(root, path string) string {
	if rel, err := filepath.Rel(root, path); err == nil {
		return filepath.ToSlash(rel)
	}
	return path
}

// Under is a path that starts from dir, unless it is absolute.
func Under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func localSource(dir, source string) (string, bool) {
	slashed := strings.ReplaceAll(source, `\`, "/")
	if strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../") {
		return filepath.Join(dir, slashed), true
	}
	return absoluteSource(source)
}

// absoluteSource recognises a folder on this machine. The core would link to it, and so reach the user's own files.
func absoluteSource(source string) (string, bool) {
	path := strings.TrimPrefix(strings.TrimPrefix(source, "file::"), "file://")
	if !filepath.IsAbs(path) || strings.Contains(path, "?") {
		return "", false
	}
	for _, archive := range []string{".zip", ".tar.", ".tgz", ".tbz2", ".txz"} {
		if strings.Contains(filepath.Base(path), archive) {
			return "", false
		}
	}
	return filepath.Clean(path), true
}

// Manifest returns the list of installed modules for this tree. Sources stand as they are written, which every
// core accepts, whereas a core's own normal form makes an older one fetch the module again.
func (t *Tree) Manifest() []byte {
	var out manifestFile
	for _, n := range t.Nodes {
		r := record{Key: n.key, Dir: Relative(t.Root().Dir, n.Dir), Version: t.manifest[n.key].Version}
		if n.via != nil {
			r.Source = cmp.Or(n.via.source, t.manifest[n.key].Source)
		}
		out.Modules = append(out.Modules, r)
	}
	text, _ := json.Marshal(out)
	return text
}

// Find returns the resource block behind an address, and its module. The block is nil if there is none.
func (t *Tree) Find(text string) (*Node, *Resource) {
	a, _ := address.Parse(text)
	n := t.Root()
	for _, call := range a.Calls {
		n = n.children[call]
		if n == nil {
			return nil, nil
		}
	}
	return n, n.byAddress[a.InModule()]
}
