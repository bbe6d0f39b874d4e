package bisect

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func TestWhatIsGivenWinsOverTheFile(t *testing.T) {
	type sc = scenario.Scenario
	pins := func(p release.Provider, v release.Version) map[release.Provider]release.Version {
		return map[release.Provider]release.Version{p: v}
	}
	aws := scenario.Subject{Providers: []release.Provider{"aws"}}
	stated := scenario.Failure{Kind: scenario.Error, Match: "a", Address: "b"}
	for name, c := range map[string]struct{ file, given, want sc }{
		"one end":          {sc{Provider: "aws", Good: "1", Bad: "2"}, sc{Provider: "hashicorp/aws", Bad: "3"}, sc{Provider: "hashicorp/aws", Good: "1", Bad: "3"}},
		"another provider": {sc{Provider: "aws", Good: "1", Bad: "2"}, sc{Provider: "null"}, sc{Provider: "null"}},
		"the core instead": {sc{Provider: "aws", Bad: "2"}, sc{SearchCore: true}, sc{SearchCore: true}},
		"a provider again": {sc{SearchCore: true, Bad: "2"}, sc{Provider: "aws"}, sc{Provider: "aws"}},
		"steps stay tied": {
			sc{Provider: "aws", Steps: []scenario.Step{{Version: "1"}, {}}, Overlays: []scenario.Overlay{{Versions: "2"}}}, sc{SearchCore: true},
			sc{SearchCore: true, Steps: []scenario.Step{{Version: "1", Subject: aws}, {}}, Overlays: []scenario.Overlay{{Versions: "2", Subject: aws}}},
		},
		"no steps":          {sc{Steps: []scenario.Step{{}}}, sc{Steps: []scenario.Step{}}, sc{Steps: []scenario.Step{{}}}},
		"the other's ends":  {sc{SearchCore: true, Bad: "2"}, sc{Core: "tofu"}, sc{Core: "tofu", SearchCore: true}},
		"the other core":    {sc{CoreVersion: "1.5.7", Bad: "2"}, sc{Core: "tofu"}, sc{Core: "tofu", Bad: "2"}},
		"another spelling":  {sc{Pins: pins("null", "1")}, sc{Pins: pins("HashiCorp/Null", "2")}, sc{Pins: pins("registry.terraform.io/hashicorp/null", "2")}},
		"a kind of failure": {sc{Failure: stated}, sc{Failure: scenario.Failure{Kind: scenario.Auto}}, sc{Failure: scenario.Failure{Kind: scenario.Auto}}},
		"only a match":      {sc{Failure: stated}, sc{Failure: scenario.Failure{Match: "c"}}, sc{Failure: scenario.Failure{Kind: scenario.Error, Match: "c", Address: "b"}}},
	} {
		if diff := cmp.Diff(c.want, merge(c.file, c.given), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestTheZeroSpecApprovesNothing(t *testing.T) {
	for _, p := range []Preview{{Applies: true}, {PullsState: true}, {WritesFiles: true}, {RunsPrograms: true}} {
		if err := newCall(Spec{CacheDir: t.TempDir()}).approve([]Preview{{}, p}); !errors.Is(err, ErrNotApproved) {
			t.Errorf("%+v: %v", p, err)
		}
	}
	if err := newCall(Spec{CacheDir: t.TempDir()}).approve([]Preview{{State: "a file"}}); err != nil {
		t.Error(err)
	}
}
