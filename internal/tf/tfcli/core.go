// Package tfcli runs a core's commands and reads what they print. All differences between cores are in this file.
package tfcli

import (
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// Core is an installed release of Terraform or OpenTofu.
type Core struct {
	Name    release.Core
	Version release.Version
	Path    string
}

// OpenTofu's numbers start at 1.6, so Terraform's thresholds hold for it too.
func (c Core) atLeast(v release.Version) bool { return c.Version.Base().Compare(v) >= 0 }

// showsJSON says that show, validate and providers schema print JSON.
func (c Core) showsJSON() bool { return c.atLeast("0.12.0") }

// streamsJSON says that plan, apply and refresh print JSON.
func (c Core) streamsJSON() bool { return c.atLeast("0.15.3") }

// planFormat is how plan, apply and refresh are best read.
func (c Core) planFormat() format {
	switch {
	case c.streamsJSON():
		return jsonLines
	case c.showsJSON():
		return plainText
	}
	return legacyText
}

// RunsTests says that the core has the test command for .tftest.hcl files.
func (c Core) RunsTests() bool { return c.atLeast("1.6.0") }

// MarksSensitive says that a plan's JSON marks sensitive values.
func (c Core) MarksSensitive() bool { return c.atLeast("0.15.0") }

// SharesModules says that the core reads modules that another core installed. Older ones fetch their own.
func (c Core) SharesModules() bool { return c.atLeast("0.12.0") }

// hidesPanics says that a provider's panic reaches only the core's log.
func (c Core) hidesPanics() bool { return c.Name == release.OpenTofu && c.atLeast("1.10.0") }

// HasLogLevels says that the core can be asked for less than all that it can log.
func (c Core) HasLogLevels() bool { return c.atLeast("0.15.0") }

// flatPlugins says that a plugin folder holds bare executables, with no host or namespace.
func (c Core) flatPlugins() bool { return !c.atLeast("0.13.0") }

// Validates says that the core can check a configuration without planning it.
func (c Core) Validates() bool { return c.showsJSON() }

// ChecksBackendFirst says that init opens no backend whose block has an argument that it does not know.
func (c Core) ChecksBackendFirst() bool { return c.atLeast("0.12.0") }

// HasLegacyNamespace says that the core loads an older state, whose providers it asks for under the namespace "-".
func (c Core) HasLegacyNamespace() bool { return !c.atLeast("0.14.0") }

// skipsInit says that a data folder and lock file written by us are known to do in place of init.
func (c Core) skipsInit() bool { return c.atLeast("1.3.0") }

// Speaks reports whether the core can run a provider with one of these plugin protocols. None means unknown.
func (c Core) Speaks(protocols []int) bool {
	speaks := []int{4}
	switch {
	case c.atLeast("0.15.4"):
		speaks = []int{5, 6}
	case c.atLeast("0.12.0"):
		speaks = []int{5}
	}
	return len(protocols) == 0 || slices.ContainsFunc(protocols, func(p int) bool { return slices.Contains(speaks, p) })
}

// Limits says what cannot be known from this core's output.
func (c Core) Limits() []string {
	name := c.Name.Title() + " " + string(c.Version)
	switch {
	case !c.showsJSON():
		return []string{name + " prints no JSON: its errors and plans were read from text, which hides types and some addresses"}
	case !c.streamsJSON():
		return []string{name + " prints diagnostics only as text, and does not say which attribute forces a replacement"}
	}
	return nil
}
