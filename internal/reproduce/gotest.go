package reproduce

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/scenario"
)

// goTest is the steps as terraform-plugin-testing takes them.
type goTest struct {
	// Name is a part of each name that the test declares.
	Name string
	// Configs has each text that a step runs. A module that does not fit in one text has Files in their place.
	Configs []string
	Files   map[string]string
	Steps   []testStep
	// Settles is set when the good release's plans are empty, as the framework expects of them unless told otherwise.
	Settles bool
	// Destroys is set when a last step cleans up, since the framework might not be able to read the state.
	Destroys bool
}

type testStep struct {
	step
	// Config is an index of Configs, and Values has each variable's as JSON.
	Config int
	Values map[string]string
}

// goTest says what the test has, or why there can be none.
func (v *view) goTest() (t goTest, _ error) {
	if err := v.testable(); err != nil {
		return t, err
	}
	for _, part := range alphanumeric.FindAllString(cmp.Or(v.Failure.Type(), v.Axis.Lead().Type()), -1) {
		t.Name += strings.ToUpper(part[:1]) + part[1:]
	}
	changes := slices.ContainsFunc(v.Good.Findings, func(f finding.Finding) bool { return f.Kind == finding.Change })
	plansLast := v.Steps[len(v.Steps)-1].Kind == scenario.Plan && v.Good.Completed == len(v.Steps)
	t.Settles = v.Run[0].Kind == scenario.Apply && plansLast && !changes && len(v.SetUp)+len(v.Steps) == 2
	for _, s := range v.Run {
		layers := s.layersAt(v.Scenario.Bad)
		config, fits := v.Public.AsOneText(layers)
		switch {
		case !reflect.DeepEqual(layers, s.layersAt(v.Scenario.Good)):
			return t, errors.New("the two releases need different configurations")
		case !fits && len(v.Scenario.Layers()) > 0:
			return t, errors.New("its steps change a module that has more than plain configuration files")
		case !fits:
			t.Files = map[string]string{}
			for name, f := range v.Public.Files {
				t.Files[name] = destroyable(f.Text)
			}
		}
		config = destroyable(config)
		if fits && !slices.Contains(t.Configs, config) {
			t.Configs = append(t.Configs, config)
		}
		var raw map[string]json.RawMessage
		if err := json.Unmarshal([]byte(s.Inputs), &raw); err != nil {
			return t, err
		}
		values := map[string]string{}
		for name, value := range raw {
			values[name] = string(value)
		}
		t.Steps = append(t.Steps, testStep{s, slices.Index(t.Configs, config), values})
	}
	t.Destroys = v.Applies() && (t.Files != nil || slices.ContainsFunc(t.Configs, beyondFramework.MatchString))
	if t.Destroys {
		destroy := t.Steps[len(t.Steps)-1]
		destroy.Kind, destroy.Number = scenario.Destroy, destroy.Number+1
		t.Steps = append(t.Steps, destroy)
	}
	return t, nil
}

var (
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]+`)
	// beyondFramework finds what may put into a state something that the framework's own clean-up gives up on.
	beyondFramework = regexp.MustCompile(`\b(module|for_each|output)\b`)
	protection      = regexp.MustCompile(`(\bprevent_destroy"?\s*[=:]\s*)"?true"?`)
)

// destroyable lets the framework clean up.
func destroyable(config string) string { return protection.ReplaceAllString(config, "${1}false") }

func (v *view) testable() error {
	switch {
	case v.NeedsCores():
		return errors.New("a provider's test cannot choose the release of the core")
	case slices.Contains([]finding.Kind{finding.Warning, finding.Timeout, finding.Exec}, v.Check.Kind):
		return fmt.Errorf("terraform-plugin-testing cannot check for a failure of the kind %s", v.Check.Kind)
	case v.Check.Instead != nil:
		return errors.New("the good release gives another error at the same step")
	case len(v.Scenario.Services) > 0:
		return errors.New("the steps need a service")
	case v.OwnWorkspace() != "":
		return errors.New("the module reads the name of its workspace")
	}
	for _, s := range v.Run {
		known := slices.Contains([]scenario.StepKind{scenario.Apply, scenario.Plan, scenario.Validate, scenario.Destroy}, s.Kind)
		if !known || s.MayFail || len(s.Arguments) > 0 {
			return fmt.Errorf("terraform-plugin-testing has no safe match for step %d (%s) as it is given", s.Number, s.Kind)
		}
	}
	return nil
}

// ChecksPlan reports whether it takes more to see the failure than the framework does by itself.
func (v *view) ChecksPlan() bool {
	return v.Check.Kind == finding.Output || v.Check.Kind == finding.Change && !v.GoTest.Settles
}
