package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
)

// bundle is a shared module. From archive 2.4.2 on, its plan fails if it leaves out the only file.
const bundle = `variable "excludes" {}
data "archive_file" "bundle" {
  type        = "zip"
  source_dir  = "${path.module}/src"
  output_path = "out/bundle.zip"
  excludes    = var.excludes
}
`

// The most trials that a root may take, and how much more ten times the roots may cost.
const (
	brokenFirstNight  = 5
	brokenSecondNight = 3
	cleanRoot         = 2
	tenfoldCost       = 12
)

// repository has n roots, of which two in five share one culprit. The release after the first bad one is bad too.
func repository(t *testing.T, n int) *bench {
	b := newBench(t, releases{"terraform": {"1.8.5"}, "archive": {"2.2.0", "2.3.0", "2.4.0", "2.4.1", "2.4.2", "2.7.1"}})
	b.write("modules/bundle/main.tf", bundle)
	b.write("modules/bundle/src/notes.txt", "notes\n")
	for i := range n {
		excludes := "[]"
		if i%5 < 2 {
			excludes = `["notes.txt"]`
		}
		b.write(fmt.Sprintf("stacks/team%03d/main.tf", i), fmt.Sprintf("module \"bundle\" {\n  source   = \"../../modules/bundle\"\n  excludes = %s\n}\n", excludes))
		b.write(fmt.Sprintf("stacks/team%03d/.terraform.lock.hcl", i), "provider \"registry.terraform.io/hashicorp/archive\" {\n  version = \"2.2.0\"\n}\n")
	}
	return b
}

// night checks the repository, and holds each root but the one that is searched in full to its number of trials.
func (b *bench) night(name string, exitCode, mostIfBroken int) cost {
	c := b.measureExit(b.search("check", "--recursive", "stacks", "--plan-only", "--core-version", string(b.core), "--history", "history.json"), exitCode)
	var got struct {
		Culprits []bisect.SharedCulprit
		Results  []*bisect.Result
	}
	b.must(json.Unmarshal(c.stdout, &got))
	trials := map[bisect.Status][]int{}
	for _, r := range got.Results {
		trials[r.Check.Status] = append(trials[r.Check.Status], r.TrialsRun)
	}
	n, broken, clean := len(got.Results), slices.Sorted(slices.Values(trials[bisect.Regressed])), trials[bisect.Clean]
	if len(got.Culprits) != 1 || got.Culprits[0].Boundaries[0].After != "2.4.2" || len(broken) != n*2/5 || len(clean) != n*3/5 {
		b.Fatalf("%d roots are regressed and %d clean, with the culprits %+v", len(broken), len(clean), got.Culprits)
	}
	first, others := broken[len(broken)-1], broken[len(broken)-2]
	fmt.Printf("%-14s %s: %.1f s; trials: %d in the first broken root, at most %d in another and %d in a clean one; %s\n",
		fmt.Sprint(n, " roots"), name, c.wall.Seconds(), first, others, slices.Max(clean), c.overhead())
	if others > mostIfBroken || slices.Max(clean) > cleanRoot {
		b.Errorf("a further broken root may take %d trials, and a clean one %d", mostIfBroken, cleanRoot)
	}
	return c
}

// roots counts the trials of two nights in a repository of 50 roots.
func roots(t *testing.T) {
	b := repository(t, 50)
	b.night("first night", 2, brokenFirstNight)
	b.night("second night", 0, brokenSecondNight)
}

// tenTimesTheRoots holds tfbisect's own cost at 500 roots against that at 50.
func tenTimesTheRoots(t *testing.T) {
	few := repository(t, 50).night("first night", 2, brokenFirstNight)
	many := repository(t, 500).night("first night", 2, brokenFirstNight)
	cpu, memory := many.ownCPU.Seconds()/few.ownCPU.Seconds(), float64(many.memory)/float64(few.memory)
	fmt.Printf("%-14s own CPU %.1fx, memory %.1fx\n", "500 against 50", cpu, memory)
	if max(cpu, memory) > tenfoldCost {
		t.Errorf("ten times the roots may cost %d times as much", tenfoldCost)
	}
}
