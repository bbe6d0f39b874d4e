package debuglog

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// A log holds secrets that no mask can know, such as the tokens that a provider fetches. So the value of a field, a
// header or a parameter is shown only if it is of a kind that is listed here.
var (
	harmlessField = regexp.MustCompile(`(?i)^(?:@module|@caller|timestamp|pid|version|aws\.(?:region|operation|service)|rpc\.(?:method|service|system)|` +
		`tf_(?:rpc|req_id|resource_type|data_source_type|provider_addr|proto_version|http_(?:op_type|trans_id|req_method|res_status_code))|` +
		`diagnostic_(?:severity|summary|detail)|(?:http\.(?:request\.|response\.)?(?:header\.)?)?` +
		`(?:method|status_code|duration|user.agent|content.type|content.length|host|date|retry.after|amz_sdk_request|x.(?:amzn?|ms).request.?id))$`)
	urlField  = regexp.MustCompile(`^(?:http\.url|url\.full|tf_http_req_uri)$`)
	bodyField = regexp.MustCompile(`^(?:http\.(?:request|response)\.body|tf_http_re[qs]_body)$`)

	// outcome is the name of a leaf that says how a call went or which API it is of, and constant the value of one.
	outcome  = regexp.MustCompile(`(?i)^(?:action|api-version|__type|code)$|error.*\.(?:code|reason)$|(?:status|state)$`)
	constant = regexp.MustCompile(`^(?:[A-Z][A-Za-z_.]{1,60}|\d{3}|\d{4}-\d\d-\d\d(?:-preview)?)$`)

	// data is where a message goes on to print a structure, a body or a header.
	data = regexp.MustCompile(`\{|<[A-Za-z?]|map\[|\["|\[\d+ \d|cty\.|\?\S+=|(?i:cookie|authorization|signature|body|payload|headers?|response|value)"?\s*[:=]`)
	// furtherLine is one after an entry's first that is shown: a panic, or the core's word on an attribute.
	furtherLine = regexp.MustCompile(`^(?:panic: |fatal error: |\s+- \.\w|\s+The following problems)`)
	stackLine   = regexp.MustCompile(`^(?:goroutine \d+ \[[\w ,]+\]:|\s+\S+\.go:\d+(?: \+0x\w+)?|[\w./*()@-]+\((?:[{}, ?.]|0x[0-9a-f]+)*\))$`)
)

const (
	// maxShown bounds one message or value. Four times as much is masked first, so that the cut goes through no secret.
	maxShown  = 2000
	maxLeaves = 200
	leftOut   = "(left out)"
)

// CopySafely writes a log without whatever cannot be made safe to show. All that is left goes through mask.
func CopySafely(to io.Writer, log io.Reader, mask func(string) string) error {
	out := bufio.NewWriter(to)
	for e := range entries(log) {
		// Cores before 0.15 are asked for all that they can log.
		if strings.Contains(e.head, "[TRACE]") {
			continue
		}
		text := strings.TrimSpace(safe{mask}.entry(e))
		fmt.Fprintln(out, strings.TrimSpace(e.head), cmp.Or(text, leftOut))
	}
	return out.Flush()
}

type safe struct{ mask func(string) string }

func (s safe) entry(e *entry) string {
	text := string(e.text)
	if d, ok := dumpIn(text); ok {
		return s.dump(d)
	}
	// A secret may hold what looks like a field or the end of a line, so the message is masked before it is taken apart.
	message, _ := splitFields(s.text(text))
	var shown []string
	for i, line := range strings.Split(message, "\n") {
		switch at := data.FindStringIndex(line); {
		case stackLine.MatchString(line):
		case (i > 0 || e.stray) && !furtherLine.MatchString(line):
			line = leftOut
		case at != nil:
			line = line[:at[0]] + leftOut
		}
		shown = append(shown, line)
	}
	message = strings.Join(slices.Compact(shown), "\n")
	_, all := splitFields(text)
	switch {
	case len(all) == 0:
		return message
	// Only an entry that came whole has fields. In any other, what looks like one is a part of the message.
	case e.provider == "" || all.get("timestamp") == "":
		return message + " " + leftOut
	}
	return message + s.fields(all, " %s=%q")
}

func (s safe) text(text string) string {
	text = s.mask(text[:min(len(text), 4*maxShown)])
	if len(text) > maxShown {
		return strings.ToValidUTF8(text[:maxShown], "") + leftOut
	}
	return text
}

func (s safe) dump(d dump) string {
	start := "HTTP response " + d.status
	if d.method != "" {
		start = "HTTP request " + d.method + " " + s.url(d.target)
	}
	return start + s.fields(d.headers, "\n  %s: %s") + "\n  " + s.body(d.body, d.headers.get("Content-Type"))
}

func (s safe) fields(all fields, format string) string {
	var shown strings.Builder
	for _, f := range all[:min(len(all), maxLeaves)] {
		value := finding.Masked
		switch {
		case harmlessField.MatchString(f.name):
			value = s.text(f.value)
		case urlField.MatchString(f.name):
			value = s.url(f.value)
		case bodyField.MatchString(f.name):
			value = s.body(f.value, all.get("http.request.header.content_type", "Content-Type"))
		}
		fmt.Fprintf(&shown, format, s.name(f.name), value)
	}
	return shown.String()
}

func (s safe) name(name string) string { return s.mask(pathOf(strings.Split(name, "."))) }

func (s safe) url(target string) string {
	path, query, _ := strings.Cut(target, "?")
	if query == "" {
		return s.text(path)
	}
	return s.text(path) + "?" + s.leaves(formLeaves(query), "&")
}

func (s safe) body(body, contentType string) string {
	leaves, ok := leavesOf(body, contentType)
	if !ok {
		return leftOut
	}
	return s.leaves(leaves, " ")
}

func (s safe) leaves(all fields, separator string) string {
	var shown []string
	for _, leaf := range all[:min(len(all), maxLeaves)] {
		value := finding.Masked
		saysLittle := slices.Contains([]string{"", "true", "false", "null", "{}", "[]"}, leaf.value)
		if saysLittle || outcome.MatchString(leaf.name) && constant.MatchString(leaf.value) {
			value = s.mask(leaf.value)
		}
		shown = append(shown, s.mask(leaf.name)+"="+value)
	}
	if len(all) > maxLeaves {
		shown = append(shown, leftOut)
	}
	return strings.Join(slices.Compact(shown), separator)
}
