package tfcli

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// running is the set of resources on which an operation has begun and not ended.
type running map[string]bool

func (r running) note(m message) {
	switch address := m.Hook.Resource.Addr; {
	case address == "" || strings.HasPrefix(m.Type, "provision_"):
	case strings.HasSuffix(m.Type, "_start"):
		r[address] = true
	case strings.HasSuffix(m.Type, "_complete"), strings.HasSuffix(m.Type, "_errored"):
		delete(r, address)
	}
}

var (
	operationBegins = regexp.MustCompile(`^(\S.*?): (?:Creating|Modifying|Destroying|Reading)\.\.\.`)
	operationEnds   = regexp.MustCompile(`^(\S.*?): (?:Creation|Modifications|Destruction|Read) complete`)
)

// noteText reads a line from a core that has no JSON output. Those do not say when a refresh ends.
func (r running) noteText(line string) {
	if m := operationBegins.FindStringSubmatch(line); m != nil {
		r[m[1]] = true
	} else if m := operationEnds.FindStringSubmatch(line); m != nil {
		delete(r, m[1])
	}
}

// Timeout is the finding for a command that timed out. It names what was running when the time was up.
func (r Result) Timeout() finding.Finding {
	return about(finding.Finding{Kind: finding.Timeout}, slices.Sorted(maps.Keys(r.running)))
}
