package fleet

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// protocol counts the changes to what a workflow decides, or to what its messages mean. Raise it when the committed
// history no longer replays.
const protocol = "protocol 7"

const modulePath = "github.com/tfbisect/tfbisect"

// ownVersion is the protocol, followed by the release of tfbisect if the program was built from one.
func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == modulePath && semver.IsValid(m.Version) && !module.IsPseudoVersion(m.Version) && semver.Build(m.Version) == "" {
				return protocol + ", " + m.Version
			}
		}
	}
	return protocol
}

// compatible reports whether two programs may share a run. A build from source is known only by its protocol.
func compatible(a, b string) bool {
	protocolA, releaseA, _ := strings.Cut(a, ", ")
	protocolB, releaseB, _ := strings.Cut(b, ", ")
	return protocolA == protocolB && (releaseA == releaseB || releaseA == "" || releaseB == "")
}

// mismatch says that a client and a worker are not compatible. One that names no version has the first protocol.
func mismatch(client, worker string) error {
	const first = "protocol 1"
	return fmt.Errorf("the client's tfbisect (%s) and a worker's (%s) differ: run the same version on the client and on all workers of its task queue",
		cmp.Or(client, first), cmp.Or(worker, first))
}

// refuse is a worker's error for a run of another version, and nil for one of its own.
func (c *Client) refuse(client string) error {
	if compatible(client, c.version) {
		return nil
	}
	return mismatch(client, c.version)
}
