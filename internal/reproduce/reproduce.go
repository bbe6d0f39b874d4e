// Package reproduce writes a reduced module's steps for people who have only the core: as a script with its README, as
// plain commands, and as a test for the provider's suite. It runs nothing and writes no file.
package reproduce

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/reduce"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Case is a reduced module, and what its trials showed. All but the whole module must be masked.
type Case struct {
	reduce.Concealed
	// Root declares the module's variables.
	Root *module.Module
	// Axis is what was searched, among the Candidates, and Base has the other releases.
	Axis       trial.Axis
	Candidates []release.Version
	Base       trial.Selection
	Workspace  string
	Timeout    time.Duration

	// SetUp makes the state that Steps start from. Findings count only Steps.
	SetUp, Steps []scenario.Step
	// Failure is what the bad release showed in the reduced module, and Found what it showed in the search.
	Failure, Found finding.Finding
	// Good is what the good release showed.
	Good finding.Observation

	// Untried says why no trials of these steps have shown the boundary, if none have.
	Untried string
	// Unapproved is set when the steps apply a copy of a live module, and nobody has allowed that.
	Unapproved bool
	// NeedsState is set when no steps were found that show the failure without the user's state.
	NeedsState bool
}

// Reproduction is what goes with a reduced module.
type Reproduction struct {
	// Files has the texts by name, of which Script and Test are two. Test is empty if there is none.
	Files        map[string]reduce.File
	Script, Test string
	// Commands run the steps with the bad release. They are empty if the steps cannot be scripted.
	Commands string
	// Tried is set when the script's steps are those of trials that showed the boundary.
	Tried bool
	// Notes say what could not be written, or was not tried.
	Notes []string
}

//go:embed templates
var templateFiles embed.FS

// view is what the templates show.
type view struct {
	Case
	Scenario scenario.Scenario
	// Subject is the provider, or the core's title.
	Subject                                    string
	ScriptName, ReadmeName, TestName, Commands string
	Run                                        []step
	Check                                      check
	GoTest                                     goTest
	// Secrets are the environment variables that must give what was left out.
	Secrets []string
	// NoScript and NoTest say why there is none.
	NoScript, NoTest error

	templates *template.Template
}

// Write words a case.
func Write(c Case) (Reproduction, error) {
	v := &view{Case: c, Scenario: c.Public.Scenario, Subject: c.Public.Scenario.Core.Title(), Secrets: c.secrets()}
	if !v.OfCore() {
		v.Subject = c.Axis.Lead().Short(v.Scenario.Core)
	}
	v.ScriptName, v.ReadmeName, v.TestName = c.freeName("reproduce.sh"), c.freeName("README.md"), c.freeName("reproduce_test.go")
	var err error
	if v.templates, err = template.New("").Funcs(functions).Funcs(template.FuncMap{"include": v.include}).ParseFS(templateFiles, "templates/*"); err != nil {
		return Reproduction{}, err
	}
	v.Run, v.NoScript = v.steps()
	if v.NoScript == nil {
		if v.Commands, err = v.include("commands.sh.tmpl", v); err != nil {
			return Reproduction{}, err
		}
		v.Check, v.NoScript = v.check()
	}
	v.NoTest = v.NoScript
	if v.NoScript == nil {
		v.GoTest, v.NoTest = v.goTest()
	}
	return v.write()
}

func (v *view) write() (Reproduction, error) {
	r := Reproduction{Script: v.ScriptName, Commands: v.Commands, Tried: v.NoScript == nil && v.Untried == "", Notes: v.notes()}
	scriptTemplate := "reproduce.sh.tmpl"
	if v.NoScript != nil {
		scriptTemplate = "unscripted.sh.tmpl"
	}
	script, scriptErr := v.include(scriptTemplate, v)
	readme, readmeErr := v.include("README.md.tmpl", v)
	r.Files = map[string]reduce.File{v.ScriptName: {Text: script, Executable: true}, v.ReadmeName: {Text: readme}}
	if err := errors.Join(scriptErr, readmeErr); err != nil || v.NoTest != nil {
		return r, err
	}
	test, err := v.include("test.go.tmpl", v)
	if err != nil {
		return r, err
	}
	formatted, err := format.Source([]byte(test))
	r.Test, r.Files[v.TestName] = v.TestName, reduce.File{Text: string(formatted)}
	return r, err
}

func (v *view) include(name string, data any) (string, error) {
	var text strings.Builder
	err := v.templates.ExecuteTemplate(&text, name, data)
	return text.String(), err
}

func (v *view) notes() (notes []string) {
	if v.NoScript != nil {
		return []string{fmt.Sprintf("the failure cannot be scripted, so %s only exits 125 and there is no Go test: %v", v.ScriptName, v.NoScript)}
	}
	if v.Untried != "" {
		notes = append(notes, fmt.Sprintf("%s is untried: %s", v.ScriptName, v.Untried))
	}
	if v.NoTest != nil {
		notes = append(notes, fmt.Sprintf("there is no Go test: %v", v.NoTest))
	}
	return notes
}

// OfCore reports whether the boundary is between two releases of the core.
func (c Case) OfCore() bool { return c.Axis.Kind == trial.Core }

// freeName keeps a file of the module's own from being overwritten.
func (c Case) freeName(name string) string {
	taken := slices.Collect(maps.Keys(c.Whole.Files))
	for slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(name, other) }) {
		name = "tfbisect-" + name
	}
	return name
}

// secrets lists the environment variables that give what the public scenario lacks. Without them a variable's default, or
// another account, might be used.
func (c Case) secrets() []string {
	names := func(sc scenario.Scenario) []string {
		all := slices.Collect(maps.Keys(sc.Env))
		for _, step := range append([]scenario.Step{{Variables: sc.Variables}}, sc.Steps...) {
			for name := range step.Variables {
				all = append(all, "TF_VAR_"+name)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	public := names(c.Public.Scenario)
	return slices.DeleteFunc(names(c.Whole.Scenario), func(name string) bool { return slices.Contains(public, name) })
}

// OwnWorkspace is the trials' workspace, if that is not the default one and the module asks for its name.
func (c Case) OwnWorkspace() string {
	if cmp.Or(c.Workspace, "default") == "default" || !c.Public.ReadsWorkspace() {
		return ""
	}
	return c.Workspace
}
