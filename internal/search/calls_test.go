package search

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestOnlyCallsThatCanBeComparedDiffer(t *testing.T) {
	call := func(operation string, requests, repeats int, parameters ...string) finding.Call {
		return finding.Call{Logger: "a", Type: "a_x", Operation: operation, Requests: requests, Repeats: repeats, Parameters: parameters, Last: operation == "Get"}
	}
	side := func(completed int, focus []string, calls ...finding.Call) *trial.Trial {
		return &trial.Trial{Focus: focus, Observation: finding.Observation{Completed: completed, Calls: calls}}
	}
	create, get, tag, signIn := call("Create", 1, 1, "Name"), call("Get", 1, 1), call("Tag", 1, 1), finding.Call{Logger: "a"}
	one, both := []string{"a_x.one"}, []string{"a_x.one", "a_x.two"}
	good := side(1, nil, create, get)
	for name, c := range map[string]struct {
		good, bad *trial.Trial
		want      string
	}{
		"a further call":          {good, side(1, nil, create, tag, get), "only_one Tag 0 1 [] []"},
		"a call less":             {good, side(1, nil, create), "only_one Get 1 0 [] []"},
		"more requests":           {good, side(1, nil, create, call("Get", 3, 1)), "more_often Get 1 3 [] []"},
		"parameters":              {good, side(0, nil, call("Create", 1, 1, "Title")), "parameters Create 0 0 [Name] [Title]"},
		"polling":                 {good, side(1, nil, create, call("Get", 1, 40)), ""},
		"polling until it fails":  {good, side(0, nil, create, call("Get", 1, 40)), "repeated Get 1 40 [] []"},
		"stopped after a call":    {good, side(0, nil, create), ""},
		"stopped before any":      {good, side(0, nil, signIn), "only_one Create 1 0 [] []"},
		"logs in another way":     {good, side(1, nil, finding.Call{Logger: "b"}), ""},
		"another type":            {good, side(1, nil, create, get, finding.Call{Logger: "a", Type: "a_y", Operation: "Put", Requests: 1}), ""},
		"a later step":            {side(2, nil, create, finding.Call{Step: 1, Logger: "a", Type: "a_x", Operation: "Get", Requests: 1}), side(2, nil, create), ""},
		"focused on some":         {side(1, nil, call("Create", 2, 1, "Name", "Size"), get), side(1, one, create, tag), "only_one Tag 0 1 [] []"},
		"focused on all its type": {good, side(1, both, create), "only_one Get 1 0 [] []"},
	} {
		j := &job.Job{}
		j.Inventory.Resources = make([]snapshot.Resource, 2)
		j.Inventory.Resources[0].Address, j.Inventory.Resources[1].Address = both[0], both[1]
		var got []string
		for _, d := range (callComparison{&Session{Job: j}, finding.Finding{Address: one[0], Applying: true}, c.good, c.bad}).differences() {
			got = append(got, fmt.Sprintf("%s %s %d %d %v %v", d.Change, d.Operation, d.Before, d.After, d.Dropped, d.Added))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
