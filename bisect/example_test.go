package bisect_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/scenario"
)

func ExampleBisect() {
	result, err := bisect.Bisect(context.Background(), bisect.Spec{
		Dir:         "../fixtures/random-long-password",
		Scenario:    scenario.Scenario{Good: "3.4.2", Bad: "3.5.0"},
		AutoApprove: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	if b, ok := result.Regression(); ok {
		fmt.Println("last good:", b.Before)
		fmt.Println("first bad:", b.After)
		fmt.Println(result.Failure.Summary)
	}
	// Output:
	// last good: 3.4.3
	// first bad: 3.5.0
	// error on random_password.token: Hash Generation Error
}

// A predicate decides in Go what counts as the failure.
func ExampleBisect_predicate() {
	result, err := bisect.Bisect(context.Background(), bisect.Spec{
		Dir:      "../fixtures/local-sensitive-content-warning",
		PlanOnly: true,
		Scenario: scenario.Scenario{Bad: "2.2.0"},
		Predicate: func(f finding.Finding) bool {
			return f.Kind == finding.Warning && strings.Contains(strings.ToLower(f.Text()), "deprecated")
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.Boundaries[0].After)
	// Output: found 2.2.0
}

// A scenario in Go can say all that tfbisect.hcl can. Approve sees what will be created, and events tell of progress.
func ExampleSweep() {
	trials := 0
	result, err := bisect.Sweep(context.Background(), bisect.Spec{
		Dir:      "../fixtures/random-long-password",
		NoFile:   true,
		Versions: ">= 3.4.3, <= 3.5.1",
		Scenario: scenario.Scenario{
			Steps:   []scenario.Step{{Kind: scenario.Apply}},
			Failure: scenario.Failure{Kind: scenario.Error, Match: "Hash Generation"},
		},
		Approve: func(previews []bisect.Preview) error {
			fmt.Println("creates", previews[0].Resources[0].Address)
			return nil
		},
		OnEvent: func(e bisect.Event) {
			if e.Kind == bisect.TrialEnded {
				trials++
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Releases, "in", trials, "trials")
	// Output:
	// creates random_password.token
	// [{3.4.3 good} {3.5.0 bad} {3.5.1 good}] in 8 trials
}
