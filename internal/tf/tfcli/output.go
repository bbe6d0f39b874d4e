package tfcli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/tf/address"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
)

type format int

const (
	jsonLines format = iota
	plainText
	// legacyText is Terraform 0.11's, whose plan can be read from nowhere else.
	legacyText
)

// Capped is a buffer that drops what comes after its first few megabytes, since a provider may print without end.
type Capped struct{ buf bytes.Buffer }

const maxOutput = 8 << 20

func (c *Capped) Write(p []byte) (int, error) {
	c.buf.Write(p[:min(len(p), maxOutput-c.buf.Len())])
	return len(p), nil
}

func (c *Capped) String() string { return c.buf.String() }

// output reads a command's stdout as it comes.
type output struct {
	format     format
	log        io.Writer
	onProgress func(Progress)
	// interrupted is closed when the core says that it has had an interrupt.
	interrupted chan struct{}
	// pacer is nil for a command that changes real objects, whose progress must be on record at once.
	pacer *pacer

	line, text, stderr Capped
	seen               Result
	// applying is set once the core has gone on from the plan to carry it out.
	applying bool
}

func newOutput(f format) *output {
	w := work{visited: map[string]bool{}, pending: map[string]int{}, running: map[string]bool{}}
	return &output{format: f, interrupted: make(chan struct{}), seen: Result{work: w}}
}

func (o *output) logf(format string, args ...any) {
	if o.log != nil {
		fmt.Fprintf(o.log, format+"\n", args...)
	}
}

func (o *output) Write(p []byte) (int, error) {
	if o.pacer != nil {
		defer o.pacer.pace(len(p), time.Now())
	}
	for piece := range bytes.Lines(p) {
		_, _ = o.line.Write(piece)
		if piece[len(piece)-1] != '\n' {
			break
		}
		var m message
		if line := o.line.buf.Bytes(); o.format == jsonLines && json.Unmarshal(line, &m) == nil && m.Type != "" {
			o.message(m)
		} else {
			_, _ = o.text.Write(line)
			o.notice(string(line))
			o.operation(textOperation(string(line)))
		}
		o.line.buf.Reset()
	}
	return len(p), nil
}

// notice looks for what a core says on getting a signal.
func (o *output) notice(text string) {
	switch {
	case strings.HasPrefix(text, "Two interrupts received"):
		o.seen.Killed = true
	case strings.HasPrefix(text, "Interrupt received") && !o.seen.Interrupted:
		o.seen.Interrupted = true
		close(o.interrupted)
	}
}

// message is a line of the core's JSON output. terraform-json has no types for changes and progress.
type message struct {
	Type       string             `json:"type"`
	Message    string             `json:"@message"`
	Diagnostic *tfjson.Diagnostic `json:"diagnostic"`
	Change     event              `json:"change"`
	Hook       event              `json:"hook"`
	State      json.RawMessage    `json:"state"`
	testMessage
}

type event struct {
	Resource struct {
		Addr string `json:"addr"`
	} `json:"resource"`
	Action string `json:"action"`
	Reason string `json:"reason"`
	ID     string `json:"id_value"`
}

func (o *output) message(m message) {
	o.seen.work.note(m)
	o.seen.Tests.note(m)
	o.operation(m)
	switch m.Type {
	case "diagnostic":
		if m.Diagnostic != nil {
			o.diagnostic(*m.Diagnostic)
			if m.Run != "" {
				o.seen.Tests.place(&o.seen.Findings[len(o.seen.Findings)-1], m)
			}
		}
		return
	case "planned_change":
		action, ok := map[string]finding.Action{
			"create": finding.Create, "update": finding.Update, "replace": finding.Replace, "delete": finding.Delete, "remove": finding.Forget,
		}[m.Change.Action]
		if ok && !address.IsData(m.Change.Resource.Addr) {
			change := finding.Finding{Kind: finding.Change, Address: m.Change.Resource.Addr, Action: action}
			// A saved plan has another word for it, which is the one that results give.
			if m.Change.Reason == "tainted" {
				change.Reason = "replace_because_tainted"
			}
			o.seen.Changes = append(o.seen.Changes, change)
		}
	case "log":
		o.notice(strings.TrimSpace(m.Message))
		if len(m.State) > 0 {
			o.seen.Unsaved = m.State
		}
	case "change_summary":
		o.seen.Planned = true
	case "apply_start", "apply_complete", "apply_errored":
		// Data sources are read while planning, too.
		o.applying = o.applying || o.seen.Planned || m.Hook.Action != "read" && m.Hook.Action != ""
	}
	o.logf("%s", m.Message)
}

func (o *output) validated(report *tfjson.ValidateOutput) {
	for _, d := range report.Diagnostics {
		o.diagnostic(d)
	}
}

func (o *output) diagnostic(d tfjson.Diagnostic) {
	f, label := finding.Finding{Kind: finding.Error, Summary: d.Summary, Detail: d.Detail, Address: d.Address}, "Error"
	if d.Severity == tfjson.DiagnosticSeverityWarning {
		f.Kind, label = finding.Warning, "Warning"
	}
	where := ""
	if d.Range != nil {
		f.Source = &finding.Source{File: filepath.ToSlash(d.Range.Filename), Line: d.Range.Start.Line}
		where = " (" + f.Source.String() + ")"
	}
	block := ""
	if d.Snippet != nil && d.Snippet.Context != nil {
		block = *d.Snippet.Context
	}
	o.logf("%s", strings.TrimSpace(label+": "+d.Summary+where+"\n"+d.Detail))
	o.seen.Findings = append(o.seen.Findings, complete(f, block))
}

// result gathers what the command showed. With failed it makes sure that an error says why.
func (o *output) result(failed, signalled bool) Result {
	r := o.seen
	stdout, stderr := o.text.String()+o.line.String(), o.stderr.String()
	if text := strings.TrimSpace(stdout + "\n" + stderr); text != "" {
		o.logf("%s", text)
	}
	r.ChangesKnown = o.format != plainText
	if o.format == legacyText {
		r.Changes = legacyPlan(stdout)
	}
	if o.format != jsonLines {
		r.Findings = append(r.Findings, textDiagnostics(stdout, finding.Warning)...)
	}
	// A plan that fails half way is summed up like any other, so the summary alone does not show that it finished.
	r.Planned = r.Planned && !failed || o.applying || startedApplying.MatchString(stdout)
	if !failed {
		r.Findings = tidy(append(r.Findings, textDiagnostics(stderr, finding.Warning)...))
		return r
	}
	r.Findings = append(r.Findings, textDiagnostics(stderr, "")...)
	// This one comes from an apply, before it starts on the resource.
	r.Planned = r.Planned || slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Summary == "Provider produced inconsistent final plan" })
	if crash, ok := findCrash(stderr + "\n" + stdout); ok {
		r.Findings = absorb(crash, r.Findings)
	}
	if !slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Kind != finding.Warning }) && (signalled || strings.TrimSpace(stderr+stdout) != "") {
		summary, detail, _ := strings.Cut(cmp.Or(strings.TrimSpace(stderr), strings.TrimSpace(stdout)), "\n")
		f := complete(finding.Finding{Kind: finding.Error, Summary: summary, Detail: strings.TrimSpace(detail)}, "")
		if signalled {
			f = finding.Finding{Kind: finding.Error, Summary: "The core was killed, perhaps for lack of memory", Class: finding.Environment}
		}
		r.Findings = append(r.Findings, f)
	}
	r.Findings = tidy(r.Findings)
	return r
}

// tidy drops repeats, and the warnings that are about how tfbisect runs the core. An address may still lack its module,
// so the folder tells apart resources of one name.
func tidy(findings []finding.Finding) []finding.Finding {
	seen := map[[4]string]bool{}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		key := [4]string{string(f.Kind), f.Test + f.Address, f.Text(), path.Dir(cmp.Or(f.Source, &finding.Source{}).File)}
		drop := seen[key] || f.Kind == finding.Warning && ourWarning(f.Summary)
		seen[key] = true
		return drop
	})
}
