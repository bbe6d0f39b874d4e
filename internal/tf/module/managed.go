package module

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/release"
)

// StateOnly reports whether objects of this type exist nowhere but in state, so that forgetting one destroys it.
func StateOnly(p release.Provider) bool {
	return p == Builtin || isOfficial(p, "random", "null", "time", "tls", "cloudinit")
}

// IsArchive reports whether a provider is the one that packs local files.
func IsArchive(p release.Provider) bool { return isOfficial(p, "archive") }

// isOfficial reports whether a provider is HashiCorp's of one of these types, from either public registry.
func isOfficial(p release.Provider, types ...string) bool {
	public := p.Host() == release.Terraform.Host() || p.Host() == release.OpenTofu.Host()
	return public && p.Namespace() == "hashicorp" && slices.Contains(types, p.Type())
}

// Managed is a resource block whose objects an apply creates.
type Managed struct {
	Address string `json:"address"`
	// Repeated is set when it, or a module call above it, has count or for_each.
	Repeated bool `json:"repeated,omitempty"`
	// StateOnly is set when it has no provisioner and exists nowhere but in state.
	StateOnly bool `json:"state_only,omitempty"`
	// Foreign says why applying it may meet an object that no trial has made. [Tree.Foreign] works that out.
	Foreign string `json:"foreign,omitempty"`
}

// Managed lists what an apply creates. An action counts too, since it acts on the world.
func (t *Tree) Managed() []Managed { return t.blocksOf("resource", "action") }

// DataSources lists what a plan reads. None counts as existing only in state.
func (t *Tree) DataSources() []Managed { return t.blocksOf("data", "ephemeral") }

func (t *Tree) blocksOf(modes ...string) (all []Managed) {
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			if slices.Contains(modes, r.Mode) {
				all = append(all, Managed{
					Address:   n.Qualify(r.Address()),
					Repeated:  n.repeats(r.bodies),
					StateOnly: r.Mode == "resource" && !r.Provisioned && StateOnly(t.ProviderOf(n, r)),
				})
			}
		}
	}
	return all
}

// repeats reports whether a block of this module, or a call above it, has count or for_each.
func (n *Node) repeats(bodies []hcl.Body) bool {
	return lastAttribute(bodies, "count") != nil || lastAttribute(bodies, "for_each") != nil || n.parent != nil && n.parent.repeats(n.via.bodies)
}

// Imports reports whether any module has an import block.
func (t *Tree) Imports() bool { return len(t.find("import")) > 0 }

// Forgets reports whether any module has a removed block, by which an apply may drop objects from the state.
func (t *Tree) Forgets() bool { return len(t.find("removed")) > 0 }

// HasOutput reports whether the root module declares an output.
func (t *Tree) HasOutput(name string) bool { return t.Root().outputs[name] != nil }
