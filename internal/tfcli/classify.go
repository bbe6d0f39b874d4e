package tfcli

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
)

// anyOf is a test for some patterns. They are compiled on first use, since that takes as long as the rest of the start.
func anyOf(patterns ...string) func(text string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|")) })
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	cannotLoad = anyOf(`failed to load plugin schemas`, `incompatible API version with plugin`, `unrecognized remote plugin message`,
		`failed to instantiate provider`, `could not load plugin`, `required plugins are not installed`, `inconsistent dependency lock file`,
		`incompatible provider version`, `failed to (install|query available) provider`, `could not satisfy plugin requirements`,
		`no suitable version installed`, `plugin exited before we could connect`, `backend initialization required`, `^module not installed`)
	stateTooNew = anyOf(`managed by newer provider version`, `state snapshot was created by .* newer than`, `unsupported checkable object kind`,
		`written by a future terraform version`, `unsupported state file format`, `state version is newer`)
	unsupported = anyOf(`^invalid (ephemeral )?(resource type|data source)`, `^unsupported (argument|block type|attribute|terraform core version)`,
		`^missing required argument`, `^(call to )?unknown (provider )?function`, `^function not found in provider`, `^insufficient \S+ blocks`,
		`invalid or unknown key`, `provider doesn't support (resource|data source)`, `unknown root level key`, `^error (parsing|loading) (.*\.tf(\.json)?:|modules?:)`,
		`^invalid provider (local name|source|configuration alias)`, `^invalid resource instance data`)
	// A plugin that goes away without a panic was most likely killed from outside.
	pluginGone = anyOf(`plugin did not respond`, `^request cancelled`, `transport is closing`, `connection is shut down`, `rpc error: code = (unavailable|canceled)`)
	nameInUse  = anyOf(
		`already ?_?exists?`, `AlreadyOwnedByYou`, `you already own it`, `name is not available`, `AlreadyTaken`,
		`already (in use|taken)`, `name that is still in use`, `\.Duplicate\b`)
	conflict    = anyOf(`conflict`, `\b409\b`, `duplicate`, `\bexists\b`, `\bin ?use\b`, `must be unique`, `\btaken\b`)
	environment = anyOf(
		// Credentials.
		`expired ?token`, `token (has |is |was )?expired`, `(credentials?|session|security token|access token)\b[^.]{0,50}\bexpired`, `requestexpired`,
		`invalid_grant`, `InvalidClientTokenId`, `UnrecognizedClientException`, `no valid credential`, `could not find default credentials`,
		`\bunauthenticated($|[^\w ]| desc =)`, `InvalidAuthenticationToken`, `ExpiredAuthenticationToken`,
		`\bunauthorized\b`, `AuthFailure`, `authentication (failed|required)`, `(invalid|bad) (authentication )?credentials`, `please run .?az login`,
		// Throttling and quotas.
		`throttl(ing|ed) ?(exception|error)`, `\bthrottling: `, `RequestThrottled`, `(is|was|are|were|been|being) throttled`, `due to throttling`,
		`rate.?(limit.?)?exceeded`, `rate.?limit(ed| reached)`, `too.?many.?requests`, `SlowDown`, `LimitExceeded`, `RESOURCE_EXHAUSTED`,
		`quota\b[^.]{0,80}(exceeded|reached|exhausted)`, `exceed(s|ed|ing)[^.]{0,60}quota`, `quota_?exceeded`, `insufficient\w* ?(quota|capacity)`,
		// The disk, the memory, the network and the server.
		`no space left on device`, `not enough space on the disk`, `disk quota`, `too many open files`, `cannot allocate memory`, `out of memory`,
		`connection (refused|reset)`, `no such host`, `network is unreachable`, `no route to host`, `i/o timeout`, `TLS handshake timeout`,
		`temporary failure in name resolution`, `server misbehaving`, `Client\.Timeout exceeded`, `": (unexpected )?EOF`,
		`service ?unavailable`, `bad gateway`, `gateway time-?out`, `(status ?(code)?|HTTP(/[\d.]+)?|error|code)[:= ]+(401|429|502|503|504)\b`)
	// The core and the providers' validators judge the configuration alone, and quote names and values in which any word may stand.
	validation = anyOf(`^provider produced`, `^duplicate `, `^conflicting configuration`, `^reference to `, `^incorrect attribute`, `^value for unconfigurable`,
		`^invalid (attribute|value|index|reference|combination|configuration for|(count|for_each) argument|template|string)`,
		`^(resource|module output value) (pre|post)condition failed`, `^(\S+: )?expected .{1,200} to (be|not|contain|match)\b`)
	// The name of an attribute or a resource, such as allow_unauthorized or aws_api_gateway.bad_gateway.
	snakeName  = regexp.MustCompile(`\b[a-z][a-z0-9]*(_[a-z0-9]+)+(\.[\w-]+)*`)
	snakeCode  = regexp.MustCompile(`^(invalid_grant|too_many_requests)$|_(exceeded|already_exists)$|^already_exists$`)
	ourWarning = anyOf(`^resource targeting is in effect`, `^applied changes may be incomplete`, `^incomplete lock file information`)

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
		if m := namedAddress.FindStringSubmatch(strings.Join(strings.Fields(f.Detail), " ")); m != nil && finding.SameResource(f, finding.Finding{Address: m[1]}) {
			f.Address = m[1]
		}
	}
	if f.Kind != finding.Error {
		return f
	}
	switch text := f.Text(); {
	case cannotLoad(text):
		f.Class = finding.CannotLoad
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
	return environment(withoutNames(message)) || NameInUse(message)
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
	providerStack = regexp.MustCompile(`Stack trace from the |terraform-provider-\S+: goroutine \d`)
)

const stackLines = 16

func findCrash(text string) (finding.Finding, bool) {
	at := panicLine.FindStringSubmatchIndex(text)
	if at == nil {
		at = coreCrash.FindStringSubmatchIndex(text)
	}
	if at == nil || !goroutine.MatchString(text[at[3]:]) || strings.Contains(text[at[2]:at[3]], "out of memory") {
		return finding.Finding{}, false
	}
	stack := strings.Split(strings.TrimSpace(coreLog.ReplaceAllString(providerLog.ReplaceAllString(text[at[3]:], ""), "")), "\n")
	summary, _, _ := strings.Cut(strings.TrimSpace(text[at[2]:at[3]]), " [recovered")
	return finding.Finding{
		Kind: finding.Crash, Summary: summary, Detail: strings.Join(stack[:min(len(stack), stackLines)], "\n"),
		InCore: !providerStack.MatchString(text),
	}, true
}

// absorb puts the crash first, in place of the errors that only say that the plugin has gone.
func absorb(crash finding.Finding, findings []finding.Finding) []finding.Finding {
	rest := slices.DeleteFunc(findings, func(f finding.Finding) bool {
		gone := f.Kind == finding.Error && (pluginGone(f.Text()) || f.Summary == "Plugin error" || strings.Contains(f.Text(), "unexpected EOF"))
		if gone && crash.Address == "" {
			crash.Address, crash.Source = f.Address, f.Source
		}
		return gone || strings.HasSuffix(f.Summary, "plugin crashed!")
	})
	return append([]finding.Finding{crash}, rest...)
}
