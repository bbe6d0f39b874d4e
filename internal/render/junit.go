package render

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Time  string      `xml:"time,attr"`
	Cases []junitCase `xml:"testcase"`
}

// junitCase keeps its name from night to night, so that a CI server can follow it.
type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newProblem(message, text string) *junitProblem { return &junitProblem{message, text} }

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// JUnit prints each module as a suite, whose first case says whether it works.
func JUnit(results []*bisect.Result) (string, error) {
	all := junitReport{junitCounts: junitCounts{Name: "tfbisect " + results[0].Command}}
	for _, r := range results {
		suite := junitSuite{junitCounts: junitCounts{Name: redact.Printable(r.Place())}, Time: fmt.Sprintf("%.3f", r.Seconds)}
		answer := answerCase(r)
		answer.Class, answer.Time = suite.Name, suite.Time
		suite.Cases = []junitCase{answer}
		if len(r.Leftovers) > 0 {
			problem := newProblem(leftoversAlert(r))
			suite.Cases = append(suite.Cases, junitCase{Class: suite.Name, Name: "cleanup", Time: "0", Error: problem})
		}
		if len(r.Unaccounted) > 0 {
			doubt := newProblem(unaccountedAlert(r))
			// Skipped shows in a CI's report without failing the job. Only a lost object does that, as by the exit code.
			unaccounted := junitCase{Class: suite.Name, Name: "unaccounted objects", Time: "0", Skipped: doubt}
			if len(r.Lost()) > 0 {
				unaccounted.Skipped, unaccounted.Error = nil, doubt
			}
			suite.Cases = append(suite.Cases, unaccounted)
		}
		for _, c := range suite.Cases {
			suite.add(c)
			all.add(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	out, err := xml.MarshalIndent(all, "", "  ")
	return inertMarkup(xml.Header + string(out) + "\n"), err
}

// answerCase passes only if the module was seen to work. It fails if it was seen not to, and is otherwise an error.
func answerCase(r *bisect.Result) junitCase {
	c := junitCase{Name: redact.Printable(strings.TrimSpace(r.Command + " " + r.Name()))}
	// Which subject is to blame differs from run to run, and the case's name must not.
	if compared(r) {
		c.Name = r.Command
	}
	problem := newProblem(redact.Printable(gist(r)), plain(func(d *document) { d.answer(r) }))
	switch {
	case r.Check != nil:
		c.Name, problem.Message = "check", redact.Printable(statusOf(r.Check).Standing+": "+moduleText(r))
		switch status := r.Check.Status; {
		case r.Check.New() || status == bisect.Broken:
			c.Failure = problem
		case status == bisect.Regressed || status == bisect.Excluded:
			c.Skipped = problem
		case status == bisect.Clean:
			c.Output = problem.Text
		default:
			c.Error = problem
		}
	case r.Outcome == bisect.Inconclusive:
		c.Error = problem
	case r.Command == "versions", len(r.UpgradePath) > 0, r.Command != "upgrade-path" && r.Outcome == bisect.NotReproduced:
		c.Output = problem.Text
	default:
		c.Failure = problem
	}
	return c
}

// compared reports whether a result is that of a bisect that searched among several things.
func compared(r *bisect.Result) bool {
	return r.Check == nil && (len(r.Moved) > 0 || slices.ContainsFunc(r.ExtraTrials, func(t bisect.Trial) bool { return len(t.Selection) > 0 }))
}
