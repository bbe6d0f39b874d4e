package tfcli

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

var (
	textHeading     = regexp.MustCompile(`(?m)^(Error|Warning): (.*)$`)
	textPlace       = regexp.MustCompile(`(?m)^\s+on (.+) line (\d+)(?:, in (.*))?:$`)
	textWith        = regexp.MustCompile(`^\s+with (.+),$`)
	textSnippet     = regexp.MustCompile(`^\s+(\d+: |\d+:$|[|│├]|\(source code not available\))`)
	textEnd         = regexp.MustCompile(`(?m)^(Stack trace from|panic: |!!!!|------|Terraform does not automatically rollback|Apply complete|Plan: |No changes|(Terraform|OpenTofu) has been successfully|\S+: (Creating|Modifying|Destroying|Refreshing state)\.\.\.)`)
	legacyList      = regexp.MustCompile(`\d+ errors?(\(s\))? occurred:`)
	legacyItem      = regexp.MustCompile(`(?m)^\s*\* `)
	legacyAddress   = regexp.MustCompile(`^` + addressInner + `(?:\.\d+)?: `)
	startedApplying = regexp.MustCompile(`(?m): (Creating|Modifying|Destroying)\.\.\.`)
)

// textDiagnostics reads the diagnostics in a core's output for people: those of one kind, or with none given all.
func textDiagnostics(text string, only finding.Kind) (found []finding.Finding) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	headings := textHeading.FindAllStringSubmatchIndex(text, -1)
	for i, h := range headings {
		body := text[h[1]:]
		if i+1 < len(headings) {
			body = text[h[1]:headings[i+1][0]]
		}
		if end := textEnd.FindStringIndex(body); end != nil {
			body = body[:end[0]]
		}
		f := finding.Finding{Kind: finding.Kind(strings.ToLower(text[h[2]:h[3]])), Summary: strings.TrimSpace(text[h[4]:h[5]])}
		switch {
		case only != "" && f.Kind != only:
		// A later core says where an error is, and a list in it is the provider's own.
		case legacyList.MatchString(f.Summary+body) && legacyItem.MatchString(body) && !textPlace.MatchString(body):
			for _, item := range legacyItem.Split(body, -1)[1:] {
				if f.Summary = strings.TrimSpace(item); !legacyList.MatchString(item) {
					found = append(found, textBody(f, ""))
				}
			}
		default:
			found = append(found, textBody(f, body))
		}
	}
	return found
}

// textBody leaves the quoted source out of the detail, as the JSON form does.
func textBody(f finding.Finding, body string) finding.Finding {
	if m := legacyAddress.FindStringSubmatch(f.Summary); m != nil {
		f.Address, f.Summary = m[1], strings.TrimPrefix(strings.TrimPrefix(f.Summary[len(m[0]):], m[0]), ": ")
	}
	var detail []string
	block := ""
	for line := range strings.SplitSeq(body, "\n") {
		if m := textPlace.FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[2])
			f.Source, block = &finding.Source{File: m[1], Line: number}, m[3]
		} else if m := textWith.FindStringSubmatch(line); m != nil {
			f.Address = m[1]
		} else if !textSnippet.MatchString(line) {
			detail = append(detail, line)
		}
	}
	f.Detail = strings.TrimSpace(strings.Join(detail, "\n"))
	return complete(f, block)
}

var (
	operationLine = regexp.MustCompile(`^(\S.*?)(?:\.(\d+))?: ((?:Creating|Modifying|Destroying|Reading)\.\.\.|(?:Creation|Modifications|Destruction|Read) complete)`)
	operationID   = regexp.MustCompile(`(?:\[id=|\(ID: )(.*)[\])]\s*$`)
)

// textOperation turns a line about one object into the message that a core with JSON output would print. It is empty
// for any other line. Those cores print none for an error, and do not say when a refresh ends.
func textOperation(line string) (m message) {
	if !strings.Contains(line, "ing...") && !strings.Contains(line, " complete") {
		return m
	}
	parts := operationLine.FindStringSubmatch(line)
	if parts == nil {
		return m
	}
	m.Type, m.Hook.Resource.Addr = string(Started), parts[1]
	if parts[2] != "" {
		m.Hook.Resource.Addr += "[" + parts[2] + "]"
	}
	if strings.HasSuffix(parts[3], "complete") {
		m.Type = string(Completed)
	}
	m.Hook.Action = map[byte]string{'C': "create", 'M': "update", 'D': "delete", 'R': "read"}[parts[3][0]]
	if id := operationID.FindStringSubmatch(line); id != nil {
		m.Hook.ID = id[1]
	}
	return m
}

var (
	legacyChange    = regexp.MustCompile(`^\s*(-/\+|[-+~]|<=) (\S+)`)
	legacyValue     = `("(?:[^"\\]|\\.)*"|<\w+>)`
	legacyAttribute = regexp.MustCompile(`^ {6}(.+?): +` + legacyValue + ` => ` + legacyValue + `(.*)$`)
)

// legacyPlan reads the changes in the text of a Terraform 0.11 plan.
func legacyPlan(text string) (changes []finding.Finding) {
	_, text, _ = strings.Cut(text, "will perform the following actions:")
	actions := map[string]finding.Action{"+": finding.Create, "-": finding.Delete, "~": finding.Update, "-/+": finding.Replace}
	inChange := false
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		if m := legacyChange.FindStringSubmatch(line); m != nil {
			if inChange = m[1] != "<="; inChange {
				changes = append(changes, finding.Finding{Kind: finding.Change, Action: actions[m[1]], Address: m[2]})
			}
		} else if m := legacyAttribute.FindStringSubmatch(line); m != nil && inChange && (m[2] != m[3] || m[4] != "") {
			value := strings.NewReplacer("<computed>", finding.Unknown, "<sensitive>", finding.Masked).Replace
			last := &changes[len(changes)-1]
			last.Attributes = append(last.Attributes, finding.Attribute{
				Path: m[1], Before: value(m[2]), After: value(m[3]), Forces: m[1] != "id" && strings.Contains(m[4], "forces new resource"),
			})
		}
	}
	return changes
}
