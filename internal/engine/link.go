// Package engine holds only [Link]. The released API names that type by this package's path, so it stays here.
package engine

import "github.com/tfbisect/tfbisect/internal/run/remote"

// Link lets a fleet pass through public packages without its methods and types becoming theirs.
type Link struct{ fleet remote.Fleet }

// LinkTo wraps a fleet.
func LinkTo(f remote.Fleet) Link { return Link{f} }

// Reach unwraps one.
func Reach(l Link) remote.Fleet { return l.fleet }
