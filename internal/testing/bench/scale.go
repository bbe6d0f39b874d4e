package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// modules measures the harness on ten times the modules in one check.
func (b bench) modules() error {
	offered, err := b.offer("modules", "terraform=1.8.5", "random=3.4.1,3.4.2")
	if err != nil {
		return err
	}
	for _, n := range []int{20, 200} {
		dir := filepath.Join(offered, fmt.Sprint(n))
		if err := writeFiles(dir, lockedModules(n, "")); err != nil {
			return err
		}
		if err := show(fmt.Sprint(n, " modules"), b.command(offered, "check", "--recursive", "--plan-only", dir)); err != nil {
			return err
		}
	}
	return nil
}

func show(name string, cmd *exec.Cmd) error {
	c, err := measure(cmd)
	if err == nil {
		fmt.Printf("%-14s %.1f s; %s\n", name, c.wall.Seconds(), c.overhead())
	}
	return err
}

// resources measures a search in which the bad release replaces every resource, which is the most that there can be to
// compare and explain. The state has copies of one instance, each with a value of its own, since the core takes
// minutes to create so many.
func (b bench) resources() (err error) {
	const config = "resource \"random_string\" \"s\" {\n  count     = %d\n  length    = 10\n  min_upper = 2\n}\n"
	t, w := track{core: "1.8.5"}, workload{provider: "random", good: "3.1.0"}
	if t.offered, err = b.offer("resources", "terraform="+t.core, "random=3.1.0,3.4.1"); err != nil {
		return err
	}
	if err := t.apply(w, fmt.Sprintf(config, 1)); err != nil {
		return err
	}
	one, err := os.ReadFile(filepath.Join(t.module(), "terraform.tfstate"))
	instance := regexp.MustCompile(`(?s)\{\s*"index_key": 0,.*?\n {8}\}`).FindString(string(one))
	_, result, _ := strings.Cut(regexp.MustCompile(`"result": ".*"`).FindString(instance), ": ")
	for _, n := range []int{300, 3000} {
		var copies []string
		for i := range n {
			own := strings.ReplaceAll(instance, result, fmt.Sprintf(`"ABcdef%04d"`, i))
			copies = append(copies, strings.Replace(own, "0", fmt.Sprint(i), 1))
		}
		state := strings.Replace(string(one), instance, strings.Join(copies, ","), 1)
		if err = errors.Join(err, writeFiles(t.module(), map[string]string{"main.tf": fmt.Sprintf(config, n), "terraform.tfstate": state})); err == nil {
			err = show(fmt.Sprint(n, " resources"), b.command(t.offered, "bisect", t.module(), "--good", w.good, "--bad", "3.4.1"))
		}
	}
	return err
}

// secrets measures a search against a state of 20 MB that holds little but sensitive values.
func (b bench) secrets() error {
	const config = `resource "random_string" "name" {
  length    = 10
  min_upper = 2
}
resource "terraform_data" "keys" {
  count = 135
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
	return show(fmt.Sprint(state.Size()/1e6, " MB of state"), b.command(t.offered, "bisect", t.module(), "--good", w.good, "--bad", "3.4.1"))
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
