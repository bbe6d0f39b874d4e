package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testtemporal"
)

// lockedModules lays out n modules whose one provider has a newer release. More is added to each.
func lockedModules(t *testing.T, n int, more string) *bench {
	b := newBench(t, releases{"terraform": {"1.8.5"}, "random": {"3.4.1", "3.4.2"}})
	for i := range n {
		b.write(fmt.Sprintf("m%d/main.tf", i), "resource \"random_pet\" \"p\" {}\n"+more)
		b.write(fmt.Sprintf("m%d/.terraform.lock.hcl", i), "provider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.4.1\"\n}\n")
	}
	return b
}

// modules measures the harness on ten times the modules in one check.
func modules(t *testing.T) {
	for _, n := range []int{20, 200} {
		b := lockedModules(t, n, "")
		b.show(fmt.Sprint(n, " modules"), b.search("check", "--recursive", "--plan-only"))
	}
}

// fleet times a check of modules that mostly wait, on one worker and on four.
func fleet(t *testing.T) {
	const n = 24
	// Modules whose names are fixed would take turns.
	b := lockedModules(t, n, slowResource+"variable \"name\" {}\n")
	b.env = append(b.env, "TFBISECT_FLEET_KEY=only for this benchmark")
	address := testtemporal.Start(t).Address
	seconds := func(workers int) float64 {
		queue := fmt.Sprint("pool-of-", workers)
		for range workers {
			b.start(b.tfbisect("worker", "--parallel", "2", "--temporal", address, "--task-queue", queue))
		}
		c := b.measure(b.search("check", "--recursive", "--var", "name=${trial.id}", "--temporal", address, "--task-queue", queue))
		if clean := strings.Count(string(c.stdout), `"status": "clean"`); clean != n {
			t.Fatalf("only %d modules are clean", clean)
		}
		return c.wall.Seconds()
	}
	one, four := seconds(1), seconds(4)
	fmt.Printf("%-14s %d modules: 1 worker %.1f s, 4 workers %.1f s: %.2fx\n", "fleet", n, one, four, one/four)
}

// applied gives a module its state with random 3.1.0. Its random strings with min_upper are replaced by 3.4.1.
func applied(t *testing.T, config string) (b *bench, state string) {
	b = newBench(t, releases{"terraform": {"1.8.5"}, "random": {"3.1.0", "3.4.1"}})
	b.apply(config, "random", "3.1.0")
	content, err := os.ReadFile(filepath.Join(b.dir, "terraform.tfstate"))
	b.must(err)
	return b, string(content)
}

// mostForResources is the own CPU that a search with up to 3,000 resources may take.
const mostForResources = 3 * time.Second

// resources measures a search in which the bad release replaces every resource, which is the most that there can be to
// compare and explain. The state has copies of one instance, each with a value of its own, since the core takes
// minutes to create so many.
func resources(t *testing.T) {
	const config = "resource \"random_string\" \"s\" {\n  count     = %d\n  length    = 10\n  min_upper = 2\n}\n"
	b, state := applied(t, fmt.Sprintf(config, 1))
	instance := regexp.MustCompile(`(?s)\{\s*"index_key": 0,.*?\n {8}\}`).FindString(state)
	_, result, _ := strings.Cut(regexp.MustCompile(`"result": ".*"`).FindString(instance), ": ")
	for _, n := range []int{300, 3000} {
		var copies []string
		for i := range n {
			own := strings.ReplaceAll(instance, result, fmt.Sprintf(`"ABcdef%04d"`, i))
			copies = append(copies, strings.Replace(own, "0", fmt.Sprint(i), 1))
		}
		b.write("main.tf", fmt.Sprintf(config, n))
		b.write("terraform.tfstate", strings.Replace(state, instance, strings.Join(copies, ","), 1))
		c := b.measure(b.search("bisect", "--good", "3.1.0", "--bad", "3.4.1"))
		fmt.Printf("%-14s %.1f s; %s\n", fmt.Sprint(n, " resources"), c.wall.Seconds(), c.overhead())
		if c.ownCPU > mostForResources {
			t.Errorf("the search may cost %s of own CPU", mostForResources)
		}
	}
}

// secrets measures a search against a state of 20 MB that holds little but sensitive values.
func secrets(t *testing.T) {
	b, state := applied(t, `resource "random_string" "name" {
  length    = 10
  min_upper = 2
}
resource "terraform_data" "keys" {
  count = 135
  input = sensitive([for i in range(550) : base64sha512("${count.index} ${i}")])
}
`)
	b.show(fmt.Sprint(len(state)/1e6, " MB of state"), b.search("bisect", "--good", "3.1.0", "--bad", "3.4.1"))
}
