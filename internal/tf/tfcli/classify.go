package tfcli

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

var (
	// The name of an attribute or a resource, such as allow_unauthorized or aws_api_gateway.bad_gateway.
	snakeName = regexp.MustCompile(`\b[a-z][a-z0-9]*(_[a-z0-9]+)+(\.[\w-]+)*`)
	snakeCode = regexp.MustCompile(`^(invalid_grant|too_many_requests)$|_(exceeded|already_exists)$|^already_exists$`)

	blockHeader  = regexp.MustCompile(`^(resource|data|ephemeral) "([^"]+)" "([^"]+)"`)
	addressInner = `((?:module\.[\w-]+(?:\[[^\]]+\])?\.)*(?:data\.)?[a-z][a-z0-9]*_[\w-]+\.[\w-]+(?:\[[^\]]+\])?)`
	namedAddress = regexp.MustCompile(`(?:(?:changes to|plan for|value for|work with|instance|instance data for|state of|object for|of) |^)` + addressInner + `(?:[,:.]?\s|$)`)
)

// complete gives a diagnostic its address and class. The block is the header of the one that it points into.
func complete(f finding.Finding, block string) finding.Finding {
	configuring := strings.HasPrefix(block, `provider "`) || strings.Contains(f.Address, `provider["`) ||
		strings.HasPrefix(f.Summary, "Invalid provider configuration")
	if configuring {
		f.Address = ""
	} else if f.Address == "" {
		if m := blockHeader.FindStringSubmatch(block); m != nil {
			f.Address = strings.TrimPrefix(m[1]+".", "resource.") + m[2] + "." + m[3]
		}
		// The detail may add the module and the key. What contradicts the block is an attribute's path or another resource.
		if m := namedAddress.FindStringSubmatch(strings.Join(strings.Fields(ends(f.Detail)), " ")); m != nil && finding.SameResource(f, finding.Finding{Address: m[1]}) {
			f.Address = m[1]
		}
	}
	if f.Kind != finding.Error {
		return f
	}
	switch text := ends(f.Text()); {
	case constraints(text):
		f.Class = finding.Unsupported
	case mismatch(text):
		f.Class = finding.CannotLoad
	case noSchema(text) && !Environmental(text):
		f.Class = finding.NoSchema
	case stateTooNew(text):
		f.Class = finding.StateTooNew
	case unsupported(text):
		f.Class = finding.Unsupported
	case !validation(text) && (Environmental(text) || pluginGone(text)):
		f.Class = finding.Environment
	case configuring:
		f.Class = finding.Configuring
	}
	return f
}

// Environmental reports whether a message tells of trouble around the trial, such as a dead network.
func Environmental(message string) bool {
	message = ends(message)
	message = withoutNames(message)
	return environment(message) || nameInUse(message)
}

// ReadsLikeValidation reports whether an error is worded as those are that come from the configuration alone.
func ReadsLikeValidation(f finding.Finding) bool {
	return f.Kind == finding.Error && (f.Class == finding.Unsupported || f.Class == "" && validation(ends(f.Text())))
}

// NameInUse reports whether a message says that an object of that name is there already.
func NameInUse(message string) bool { return nameInUse(withoutNames(message)) }

// MayBeConflict is a looser [NameInUse], for where another object of the name is known to be possible.
func MayBeConflict(message string) bool { return NameInUse(message) || conflict(withoutNames(message)) }

// CutShort reports whether a command's work was broken off, so that a provider may not have said what it had done.
func (r Result) CutShort() bool {
	return r.Killed || r.TimedOut || r.Interrupted || slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
		return f.Kind == finding.Crash || f.Kind == finding.Error && pluginGone(f.Text())
	})
}

// withoutNames takes the names of attributes and resources out of a message, since any word may stand in them.
func withoutNames(message string) string {
	if !strings.Contains(message, "_") {
		return message
	}
	return snakeName.ReplaceAllStringFunc(message, func(name string) string {
		if snakeCode.MatchString(name) {
			return name
		}
		return "_"
	})
}

var (
	panicLine = regexp.MustCompile(`(?m)(?:^|terraform-provider-\S+: )((?:panic|fatal error): .*)$`)
	coreCrash = regexp.MustCompile(`(?s)(?:TERRAFORM|OPENTOFU) CRASH !+\n.*(?:TERRAFORM|OPENTOFU) CRASH !+\s+([^\n]+)`)
	goroutine = regexp.MustCompile(`goroutine \d+ [^\n]*\[`)
	// Before Terraform 0.15, and in OpenTofu 1.11, a provider's stack arrives inside the core's log.
	providerLog   = regexp.MustCompile(`(?m)^\S+ \[\w+\] +(?:plugin|provider)\.terraform-provider-\S+ ?`)
	coreLog       = regexp.MustCompile(`(?m)^\d{4}[/-]\d\d[/-]\d\d.*\n?`)
	providerStack = regexp.MustCompile(`terraform-provider-\S+: goroutine \d`)
)

// A crash keeps stackLines of its stack, which are looked for in maxStack bytes. The stacks of all other goroutines may follow.
const stackLines, maxStack = 16, 64 << 10

func findCrash(text string) (finding.Finding, bool) {
	at := panicLine.FindStringSubmatchIndex(text)
	if at == nil {
		at = coreCrash.FindStringSubmatchIndex(text)
	}
	if at == nil || !goroutine.MatchString(text[at[3]:]) || strings.Contains(text[at[2]:at[3]], "out of memory") {
		return finding.Finding{}, false
	}
	after := text[at[3]:min(len(text), at[3]+maxStack)]
	stack := strings.Split(strings.TrimSpace(coreLog.ReplaceAllString(providerLog.ReplaceAllString(after, ""), "")), "\n")
	summary, _, _ := strings.Cut(strings.TrimSpace(text[at[2]:at[3]]), " [recovered")
	return finding.Finding{
		Kind: finding.Crash, Summary: summary, Detail: strings.Join(stack[:min(len(stack), stackLines)], "\n"),
		InCore: !strings.Contains(text, "Stack trace from the ") && !providerStack.MatchString(text),
	}, true
}

// absorb puts the crash first, in place of the errors that only say that the plugin has gone. Each resource that the
// plugin was working on gets such an error, in no fixed order, and any of them may have caused the crash.
func absorb(crash finding.Finding, findings []finding.Finding) []finding.Finding {
	var rest []finding.Finding
	sources := map[string]*finding.Source{}
	for _, f := range findings {
		gone := f.Kind == finding.Error && (pluginGone(f.Text()) || f.Summary == "Plugin error" || strings.Contains(f.Text(), "unexpected EOF"))
		if gone {
			sources[f.Address] = f.Source
		} else if !strings.HasSuffix(f.Summary, "plugin crashed!") {
			rest = append(rest, f)
		}
	}
	crash = about(crash, slices.DeleteFunc(slices.Sorted(maps.Keys(sources)), func(address string) bool { return address == "" }))
	if len(crash.InFlight) == 0 {
		crash.Source = sources[crash.Address]
	}
	return append([]finding.Finding{crash}, rest...)
}

// about gives a crash or a timeout the sorted addresses of the resources that were in flight.
func about(f finding.Finding, inFlight []string) finding.Finding {
	if len(inFlight) > 0 {
		f.Address = inFlight[0]
	}
	if len(inFlight) > 1 {
		f.InFlight = inFlight
	}
	return f
}
