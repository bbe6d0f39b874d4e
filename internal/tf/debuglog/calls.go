package debuglog

import (
	"cmp"
	"hash/maphash"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// request is one that a provider logged.
type request struct {
	// layout names the way in which it was logged.
	layout string
	// resourceType, operation and rpc are set where the provider names them. An RPC is one piece of work on one resource.
	resourceType, operation, rpc string
	method, target               string
	body, contentType            string
}

// requestIn finds the request that a provider's entry tells of.
func requestIn(text string) (request, bool) {
	// These are the messages of aws and of the plugin SDK's transport.
	if !strings.HasPrefix(text, "HTTP Request Sent:") && !strings.HasPrefix(text, "Sending HTTP Request:") {
		d, ok := dumpIn(text)
		return request{layout: "dump", method: d.method, target: d.target, body: d.body, contentType: d.headers.get("Content-Type")}, ok && d.method != ""
	}
	_, f := splitFields(text)
	r := request{
		layout: "fields", resourceType: f.get("tf_resource_type"), rpc: f.get("tf_req_id"),
		method: f.get("http.method", "http.request.method", "tf_http_req_method"), target: f.get("http.url", "url.full", "tf_http_req_uri"),
		body: f.get("http.request.body", "tf_http_req_body"), contentType: f.get("http.request.header.content_type", "Content-Type"),
	}
	if source := f.get("tf_data_source_type"); source != "" {
		r.resourceType = "data." + source
	}
	if operation := f.get("rpc.method", "aws.operation"); operation != "" {
		r.operation = strings.ReplaceAll(f.get("rpc.service", "aws.service"), " ", "") + " " + operation
	}
	return r, r.method != ""
}

const (
	// maxNames bounds the bytes of operations and parameters in one list of calls, which journals and a fleet's history hold.
	maxNames = 64 << 10
	// maxRequests bounds the different requests that are counted.
	maxRequests = 200_000
)

// Calls sums up the requests in a log, in the order in which each call was first made. A list that lacked some would
// make false differences, so it reports false if there are too many.
func Calls(log io.Reader, m Module) ([]finding.Call, bool) {
	t := tally{index: map[[3]string]int{}, last: map[string]int{}, sent: map[uint64]int{}, seed: maphash.MakeSeed()}
	for e := range entries(log) {
		if e.provider == "" {
			continue
		}
		if r, ok := requestIn(string(e.text)); ok {
			t.add(e.provider, r, m)
		}
		if t.names > maxNames || len(t.sent) > maxRequests {
			return nil, false
		}
	}
	for i := range t.calls {
		c := &t.calls[i]
		c.Last = t.last[c.Type] == i
		slices.Sort(c.Parameters)
	}
	return t.calls, true
}

var passingToken = regexp.MustCompile(`(?i)(?:client|request|idempotency|next|page|continuation|skip)[_-]?token$`)

type tally struct {
	calls []finding.Call
	// index has each call's place, and last that of each resource type's latest.
	index map[[3]string]int
	last  map[string]int
	// sent counts each request, by its hash.
	sent  map[uint64]int
	seed  maphash.Seed
	names int
}

func (t *tally) add(provider string, r request, m Module) {
	target, err := url.Parse(r.target)
	if err != nil {
		return
	}
	c := finding.Call{Logger: provider + " " + r.layout, Type: r.resourceType, Operation: r.operation}
	if c.Operation == "" {
		route := m.routeOf(target.EscapedPath())
		if route.isProgress() {
			return
		}
		c.Type, c.Operation = cmp.Or(c.Type, m.typeAt(provider, route)), r.method+" /"+strings.Join(route, "/")
	}
	// Such a call concerns no resource, and only shows that the provider logs its calls.
	if c.Type == "" {
		t.find(finding.Call{Logger: c.Logger})
		return
	}
	i := t.find(c)
	call := &t.calls[i]
	leaves, known := leavesOf(r.body, r.contentType)
	identity := []string{r.rpc, c.Type, c.Operation, target.Host, target.Path}
	if !known {
		call.Unread, leaves = true, nil
	}
	for _, leaf := range append(formLeaves(target.RawQuery), leaves...) {
		// A retry may have a new token for idempotency, and a further page has one of its own.
		if passingToken.MatchString(leaf.name) {
			continue
		}
		identity = append(identity, leaf.name, leaf.value)
		if !slices.Contains(call.Parameters, leaf.name) {
			call.Parameters, t.names = append(call.Parameters, leaf.name), t.names+len(leaf.name)
		}
	}
	hash := maphash.String(t.seed, strings.Join(identity, "\x00"))
	t.sent[hash]++
	if t.sent[hash] == 1 {
		call.Requests++
	}
	call.Repeats, t.last[c.Type] = max(call.Repeats, t.sent[hash]), i
}

// find gives a call's place, and adds the call if it is new.
func (t *tally) find(c finding.Call) int {
	key := [3]string{c.Logger, c.Type, strings.ToLower(c.Operation)}
	if _, known := t.index[key]; !known {
		t.index[key], t.calls, t.names = len(t.calls), append(t.calls, c), t.names+len(c.Type)+len(c.Operation)
	}
	return t.index[key]
}
