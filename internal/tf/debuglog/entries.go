// Package debuglog reads what a core and its providers write with TF_LOG=debug: it lists the API calls in such a log,
// and makes a copy that is fit to be shown. A log of any size is read in bounded memory.
package debuglog

import (
	"bufio"
	"io"
	"iter"
	"regexp"
	"strings"
)

const (
	// maxEntry bounds the text that is kept of one line, and of one entry.
	maxEntry = 256 << 10
	// maxWaiting bounds the text of the entries that wait for an earlier one to end.
	maxWaiting = 4 << 20
)

// entry is what the core or a provider logged at once.
type entry struct {
	// head is the core's time and level, and the name of the provider's executable.
	head string
	// provider is that provider's type. It is empty for the core's own entries.
	provider string
	text     []byte
	// stray is set for what a provider printed that is no entry of its log, or the rest of one whose start is gone.
	stray bool
	ended bool
}

func (e *entry) add(line string) {
	if room := maxEntry - len(e.text); room > 0 {
		e.text = append(append(e.text, '\n'), line[:min(len(line), room)]...)
	}
}

var (
	head = regexp.MustCompile(`^\d{4}[-/]\d\d[-/]\d\d[T ][\d:.Z+-]+ \[[A-Z]+\] +(?:(?:provider|plugin)\.terraform-provider-([\w-]+?)(?:_v\d[^\s:]*|\.exe)?(?:: |:?$))?`)
	// ownHead is how Go's log package and the providers' habits start an entry.
	ownHead = regexp.MustCompile(`^(?:\d{4}/\d\d/\d\d \d\d:|\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\])`)
)

// lines yields each line without its end, and cut at [maxEntry].
func lines(log io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		r := bufio.NewReaderSize(log, maxEntry)
		for {
			line, more, err := r.ReadLine()
			if err != nil || !yield(string(line)) {
				return
			}
			for more {
				_, more, _ = r.ReadLine()
			}
		}
	}
}

// records yields the log as the core wrote it: each line that has a head, with the lines without one that follow it.
func records(log io.Reader) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		var current *entry
		for line := range lines(log) {
			m := head.FindStringSubmatch(line)
			if m == nil {
				if current != nil {
					current.add(line)
				}
				continue
			}
			if current != nil && !yield(current) {
				return
			}
			current = &entry{head: m[0], provider: m[1], text: []byte(line[len(m[0]):])}
		}
		if current != nil {
			yield(current)
		}
	}
}

// entries yields the log's entries in the order in which they began. Of a provider's plain entry the core makes one
// record for each line, and others may come between them.
func entries(log io.Reader) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		var waiting []*entry
		open, size := map[string]*entry{}, 0
		for e := range records(log) {
			// The core gives a time to each entry that came to it whole.
			whole := e.provider == "" || strings.Contains(string(e.text), " timestamp=")
			continues := !whole && !ownHead.Match(e.text)
			if earlier := open[e.provider]; earlier != nil {
				if continues && !earlier.ended {
					size -= len(earlier.text)
					earlier.add(string(e.text))
					size += len(earlier.text)
					continue
				}
				earlier.ended = true
			}
			e.stray, e.ended, open[e.provider] = continues, whole, e
			waiting, size = append(waiting, e), size+len(e.head)+len(e.text)
			for len(waiting) > 0 && (waiting[0].ended || size > maxWaiting) {
				first := waiting[0]
				first.ended, waiting, size = true, waiting[1:], size-len(first.head)-len(first.text)
				if !yield(first) {
					return
				}
			}
		}
		for _, e := range waiting {
			if !yield(e) {
				return
			}
		}
	}
}

// ProviderErrors copies the lines that providers logged as errors, among which some cores put a panic.
func ProviderErrors(to io.Writer, log io.Reader) {
	for e := range records(log) {
		if e.provider != "" && strings.Contains(e.head, "[ERROR]") {
			_, _ = io.WriteString(to, e.head+string(e.text)+"\n")
		}
	}
}
