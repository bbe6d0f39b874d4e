package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/fleet"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
)

var update = flag.Bool("update", false, "write docs/flags.md")

// words is a command's path without the program's name.
func words(cmd *cobra.Command) []string { return strings.Fields(cmd.CommandPath())[1:] }

func TestShortHelpFitsAScreenAndLongHelpHasAll(t *testing.T) {
	for _, cmd := range commands(new(app).root()) {
		short, _ := execute(t, append(words(cmd), "-h")...)
		long, _ := execute(t, append(words(cmd), "--help")...)
		if strings.Count(short, "\n") > 40 || strings.Count(short, "\n      --") > fewFlags || !strings.Contains(short, " --help") {
			t.Errorf("the short help is:\n%s", short)
		}
		for _, f := range shown(cmd.Flags()) {
			if !strings.Contains(long, " --"+f.Name+" ") {
				t.Errorf("the help of %s lacks --%s", cmd.Name(), f.Name)
			}
		}
		for line := range strings.SplitSeq(short+long, "\n") {
			if utf8.RuneCountInString(line) > helpWidth {
				t.Errorf("the help of %s has a long line: %s", cmd.Name(), line)
			}
		}
	}
	if short, _ := execute(t, "bisect", "-h"); !strings.Contains(short, "--var-file") || strings.Contains(short, "--lockstep") {
		t.Errorf("the short help is:\n%s", short)
	}
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/flags.md"
	want := reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(want, strings.ReplaceAll(string(got), "\r\n", "\n")); err != nil || diff != "" {
		t.Errorf("docs/flags.md is stale (%v): run `go test ./internal/cli -update`\n%s", err, diff)
	}
}

const referenceHead = `<!-- Generated from the commands by "go test ./internal/cli -update". -->
# Commands and flags

'tfbisect COMMAND -h' shows the flags that most runs need. '--help' shows them all, with examples and exit codes.
A flag may have one dash or two. 'DIR' is the folder of the module, by default the current one. A **trial** is one run of the module,
in a private copy, with one set of versions.

## Commands

| command | what it does |
|---|---|
`

// described is a flag. Its first meaning holds for each of its commands that has no other.
type described struct {
	group, name, usage string
	commands           []string
	meanings           []*meaning
}

type meaning struct {
	help     string
	commands []string
}

func (d *described) add(command, help string) {
	i := slices.IndexFunc(d.meanings, func(m *meaning) bool { return m.help == help })
	if i < 0 {
		i, d.meanings = len(d.meanings), append(d.meanings, &meaning{help: help})
	}
	d.commands, d.meanings[i].commands = append(d.commands, command), append(d.meanings[i].commands, command)
}

func (d *described) text() string {
	text := d.meanings[0].help
	for _, other := range d.meanings[1:] {
		text += fmt.Sprintf(".<br>For %s: %s", strings.Join(other.commands, ", "), other.help)
	}
	return text
}

// reference is docs/flags.md.
func reference() string {
	a := new(app)
	a.Spec.Timeout, a.Fleet.TaskQueue = sandbox.DefaultTimeout, fleet.DefaultTaskQueue
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceHead, "'", "`"))
	root := a.root()
	all := describe(nil, root.PersistentFlags(), "all")
	var runTrials []string
	for _, group := range root.Groups() {
		for _, cmd := range commands(root)[1:] {
			top, _, _ := root.Find(words(cmd)[:1])
			if top.GroupID != group.ID || cmd.HasSubCommands() {
				continue
			}
			name := strings.Join(words(cmd), " ")
			fmt.Fprintf(&page, "| `%s%s` | %s |\n", name, strings.TrimPrefix(cmd.Use, cmd.Name()), cmd.Short)
			all = describe(all, cmd.LocalFlags(), name)
			if cmd.Flag("var") != nil {
				runTrials = append(runTrials, name)
			}
		}
	}
	fmt.Fprintf(&page, "\nBelow, *trials* stands for the commands that run them: %s.\n", strings.Join(runTrials, ", "))
	for _, group := range option.Groups {
		fmt.Fprintf(&page, "\n## %s\n\n| flag | commands | meaning |\n|---|---|---|\n", group.Title)
		for _, d := range all {
			if d.group == group.Title {
				fmt.Fprintf(&page, "| `%s` | %s | %s |\n", d.usage, abridged(d.commands, runTrials), d.text())
			}
		}
	}
	return page.String()
}

// describe adds a command's flags to those of the commands before it.
func describe(all []*described, set *pflag.FlagSet, command string) []*described {
	for _, f := range shown(set) {
		if f.Annotations[groupKey] == nil {
			continue
		}
		value, help := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "false"}, f.DefValue) {
			help += " (default " + f.DefValue + ")"
		}
		i := slices.IndexFunc(all, func(d *described) bool { return d.name == f.Name })
		if i < 0 {
			usage := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
			i, all = len(all), append(all, &described{group: f.Annotations[groupKey][0], name: f.Name, usage: usage})
		}
		all[i].add(command, markdown(help))
	}
	return all
}

// abridged names some commands, and those that run trials with one word if at most one of them is missing.
func abridged(names, runTrials []string) string {
	without := func(all, these []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(these, name) })
	}
	missing := without(runTrials, names)
	if len(missing) > 1 {
		return strings.Join(names, ", ")
	}
	trials := strings.Join(append([]string{"*trials*"}, missing...), " but ")
	return strings.Join(append(without(names, runTrials), trials), ", ")
}

// markdown keeps a line of help from being read as markup.
func markdown(help string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`).Replace(help)
}
