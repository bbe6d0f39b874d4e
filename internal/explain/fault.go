package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Fault is what the evidence points to when every release that was tried fails.
type Fault string

// The faults.
const (
	TheProvider      Fault = "provider"
	TheConfiguration Fault = "configuration"
	TheRemoteAPI     Fault = "remote_api"
	TheCore          Fault = "core"
)

var (
	fromAPI = regexp.MustCompile(`(?i)googleapi: |status ?code|api error|\bHTTP[ /]?\d|request ?id|unexpected status|\b[45]\d\d (bad|forbidden|not found|conflict|internal)`)
	// These are the core's own words, about the language or its rules.
	fromLanguage = regexp.MustCompile(`^(Reference to undeclared|Invalid (reference|index|function|for_each|count|value|operand|template|expression)|Error in function call|Cycle|Duplicate|Output refers to sensitive|Inconsistent conditional|\w+ (pre|post)condition failed|Unreadable module)`)
	fromRule     = regexp.MustCompile(`(?i)provider configuration not present|configuration for \S+ is not present|instance cannot be destroyed`)
)

// PointsTo guesses what is at fault when every release fails. It is a reading of the evidence, not a proof.
func PointsTo(f finding.Finding, searched trial.Axis) (Fault, string) {
	text := f.Text()
	drifted := slices.ContainsFunc(f.Telling(), func(a finding.Attribute) bool { return a.Drifted })
	unknown := len(f.Attributes) > 0 && f.Telling()[0].After == finding.Unknown
	switch {
	case f.Kind == finding.Exec && (f.Status == 126 || f.Status == 127):
		return TheConfiguration, fmt.Sprintf("the scenario's command: exit code %d is a shell's for a program that it cannot find or run.", f.Status)
	case f.Kind == finding.Exec || f.Kind == finding.Output:
		return TheConfiguration, "the scenario or the configuration, since no release gives what is expected. If those are right, it is a long-standing bug."
	case ofAnotherProvider(searched, f.Provider) && f.Provider != module.Builtin:
		return TheProvider, fmt.Sprintf("something that was not searched: the failure is on a resource of %s, which was held at one release.", f.Provider)
	case f.InCore:
		return TheCore, "the core: it is the core that crashes."
	case f.Kind == finding.Crash || strings.HasPrefix(f.Summary, "Provider produced"):
		return TheProvider, "a long-standing bug in the provider: no configuration should make it do this."
	case fromRule.MatchString(text):
		return TheCore, "a long-standing rule of the core, which the configuration has to follow."
	case len(f.Cause) > 1 && !unknown && finding.IsData(f.Cause[len(f.Cause)-1].Address):
		return TheRemoteAPI, fmt.Sprintf("%s, which gives another value than before: what it reads has changed, or its provider reads it unsteadily.", f.Cause[len(f.Cause)-1].Address)
	case len(f.Cause) > 1:
		return TheConfiguration, fmt.Sprintf("the configuration: the change starts at %s, and any release would pass it on.", f.Cause[len(f.Cause)-1].Address)
	case f.Kind == finding.Change && (f.Provider == module.Builtin || f.Basis == "" || unknown && f.Action == finding.Replace):
		return TheConfiguration, "the configuration: it gives a value that changes, or that is not known when planning."
	case f.Class == finding.Unsupported || f.Class == finding.Configuring || fromLanguage.MatchString(f.Summary):
		return TheConfiguration, "the configuration: it is refused before the provider acts on it."
	case drifted || f.Kind == finding.Error && fromAPI.MatchString(text):
		return TheRemoteAPI, "the remote API: it is its answer that differs from the configuration, in every release."
	case f.Action == finding.Replace && len(f.Attributes) > 0 && f.Telling()[0].Before == f.Telling()[0].After && f.Telling()[0].After != finding.Masked:
		return TheProvider, "the provider, which asks for this in every release. With this configuration that may be by design."
	case f.Kind == finding.Change && f.Basis == finding.SameConfig:
		return TheConfiguration, "the configuration: it differs from the state, whichever release compares them."
	case searched.Kind == trial.Core && f.Provider == "":
		return TheCore, "the core: it has long behaved this way."
	case f.Kind == finding.Error && !f.Applying:
		return TheConfiguration, "the configuration: every release refuses it when planning."
	}
	return TheProvider, "a long-standing bug in the provider."
}
