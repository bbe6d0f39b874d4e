package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// scale measures the harness on ten times the work: resources in one search, and modules in one check.
func (b bench) scale() error {
	if !b.wants("resources") && !b.wants("modules") {
		return nil
	}
	offered, err := b.offer("scale", "terraform=1.8.5", "random=3.1.0,3.4.1,3.4.2")
	if err != nil {
		return err
	}
	run := func(n int, noun string, files map[string]string, args ...string) error {
		if !b.wants(noun) {
			return nil
		}
		dir := filepath.Join(offered, fmt.Sprint(noun, n))
		if err := writeFiles(dir, files); err != nil {
			return err
		}
		c, err := measure(b.command(offered, append(args, dir)...))
		if err == nil {
			fmt.Printf("%-14s %.1f s; %s\n", fmt.Sprint(n, " ", noun), c.wall.Seconds(), c.overhead())
		}
		return err
	}
	for _, n := range []int{300, 3000} {
		// Every one of them is replaced by the bad release, which is the most that there can be to compare and explain.
		main := fmt.Sprintf("resource \"random_string\" \"s\" {\n  count     = %d\n  length    = 10\n  min_upper = 2\n}\n", n)
		if err := run(n, "resources", map[string]string{"main.tf": main}, "bisect", "--upgrade-from", "3.1.0", "--bad", "3.4.1"); err != nil {
			return err
		}
	}
	for _, n := range []int{20, 200} {
		if err := run(n, "modules", lockedModules(n, ""), "check", "--recursive", "--plan-only"); err != nil {
			return err
		}
	}
	return nil
}

// secrets measures a search against a state of 20 MB that holds little but sensitive values.
func (b bench) secrets() error {
	const config = `resource "random_string" "name" {
  length    = 10
  min_upper = 2
}
resource "terraform_data" "keys" {
  count = 200
  input = sensitive([for i in range(550) : base64sha512("${count.index} ${i}")])
}
`
	t, w := track{core: "1.8.5"}, workload{provider: "random", good: "3.1.0"}
	var err error
	if t.offered, err = b.offer("secrets", "terraform="+t.core, "random=3.1.0,3.4.1"); err != nil {
		return err
	}
	if err := t.apply(w, config); err != nil {
		return err
	}
	state, err := os.Stat(filepath.Join(t.module(), "terraform.tfstate"))
	if err != nil {
		return err
	}
	c, err := measure(b.command(t.offered, "bisect", t.module(), "--good", w.good, "--bad", "3.4.1"))
	if err == nil {
		fmt.Printf("%-14s %.1f s; %s\n", fmt.Sprint(state.Size()/1e6, " MB of state"), c.wall.Seconds(), c.overhead())
	}
	return err
}

// lockedModules are n modules whose one provider has a newer release. More is added to each.
func lockedModules(n int, more string) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("m%d/main.tf", i)] = "resource \"random_pet\" \"p\" {}\n" + more
		files[fmt.Sprintf("m%d/.terraform.lock.hcl", i)] = "provider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.4.1\"\n}\n"
	}
	return files
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}
