package scenario

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/release"
)

const whole = `provider = "HashiCorp/Google"
lockstep = ["google-beta"]
good     = "v5.33"
pins     = { "hashicorp/null" = "3.2.4" }
service "api" { command = ["./api"] }
env       = { PROXY = service.api.url, KEPT = "$${trial.id}" }
variables = { name = "n-${trial.id}", big = 9007199254740993 }
overlay {
  versions = ">= 6.0.0"
  remove   = ["old.tf"]
}
step "apply" { version = "5.30.0" }
step "plan" { refresh = false }
failure "output" {
  name = "o"
  want = [1, "a"]
}
`

func parseText(src string) (Scenario, error) {
	return parse([]byte(src), FileName, func(name string) bool { return name != "missing" })
}

func TestLoad(t *testing.T) {
	t.Parallel()
	want := Scenario{
		Provider: "HashiCorp/Google", Lockstep: []release.Provider{"google-beta"}, Good: "5.33.0",
		Pins:      map[release.Provider]release.Version{"hashicorp/null": "3.2.4"},
		Services:  []Service{{"api", []string{"./api"}}},
		Env:       map[string]Template{"PROXY": "${service.api.url}", "KEPT": "$${trial.id}"},
		Variables: map[string]Value{"name": JSON(`"n-${trial.id}"`), "big": JSON("9007199254740993")},
		Overlays:  []Overlay{{Versions: ">= 6.0.0", Layer: Layer{Remove: []string{"old.tf"}}}},
		Steps:     []Step{{Kind: Apply, Version: "5.30.0"}, {Kind: Plan, NoRefresh: true}},
		Failure:   Failure{Kind: Output, Name: "o", Want: new(`[1,"a"]`)},
	}
	dir := t.TempDir()
	for _, src := range []string{whole, "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"), string(want.HCL())} {
		if err := os.WriteFile(filepath.Join(dir, FileName), []byte(src), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Load(dir)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
	}
	got, err := want.Normalize()
	if err != nil || got.Lockstep[0] != "registry.terraform.io/hashicorp/google-beta" || want.Lockstep[0] != "google-beta" || !got.UsesTrialID() {
		t.Errorf("normalised to %+v, %v", got, err)
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{
		`provder = "x"`:                      `Did you mean "provider"?`,
		`stepp "plan" {}`:                    `Did you mean "step"?`,
		`step "aply" {}`:                     `Did you mean "apply"?`,
		`failure "permadif" {}`:              `Did you mean "permadiff"?`,
		`env = { A = trial.idd }`:            `Did you mean "trial.id"?`,
		`env = { "A=B" = 1 }`:                "environment variable",
		`env = { (trial.id) = 1 }`:           "environment variable",
		`good = trial.id`:                    "Variables not allowed",
		`good = 2.10`:                        "in quotes",
		`pins = { null = 3.10 }`:             "in quotes",
		`good = "latest"`:                    "not a version",
		`core = "pulumi"`:                    "terraform or opentofu",
		`lockstep = [null]`:                  "holds null",
		`variables = [1]`:                    "must be an object",
		`var_files = ["missing"]`:            "Not found",
		`overlay { remove = ["../x"] }`:      "inside the module",
		`step "import" { address = "a.b" }`:  "needs address and id",
		`failure "error" { match = "(" }`:    "not a regular expression",
		`failure "replace" { match = "x" }`:  "takes no match",
		"service \"a\" {}\nservice \"b\" {}": "needs a command",
	} {
		_, err := parseText("\n" + src)
		if err == nil || !strings.HasPrefix(err.Error(), FileName+":2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s gives %v, want only %q on line 2", src, err, want)
		}
	}
}

func TestNormalizeRefuses(t *testing.T) {
	t.Parallel()
	for want, s := range map[string]Scenario{
		"either a provider or the core": {SearchCore: true, Provider: "aws"},
		"both the good and the bad":     {Good: "v1.0", Bad: "1.0.0"},
		"no step would be judged":       {Steps: []Step{{Kind: Plan, Setup: true}}},
		"names no service":              {Env: map[string]Template{"A": "${service.x.url}"}},
	} {
		if _, err := s.Normalize(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestExpand(t *testing.T) {
	t.Parallel()
	if got := Template("${trial.id} $${trial.id} ${HOME}").Expand(map[string]string{TrialID: "x"}); got != "x ${trial.id} ${HOME}" {
		t.Errorf("got %q", got)
	}
}

func TestHCLRoundTrip(t *testing.T) {
	t.Parallel()
	piece := rapid.SampledFrom([]string{"for", "a", "é", " ", "\n", "\r", `"`, `\`, "$", "%", "{", "}", "${", "%{", "<", "${trial.id}", "$${trial.id}", "${service.api.url}"})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	scenarios := rapid.Custom(func(t *rapid.T) Scenario {
		draw := func() string { return text.Draw(t, "text") }
		value, _ := json.Marshal(map[string]any{rapid.SampledFrom([]string{"for", "a b", "null"}).Draw(t, "key"): []any{draw(), 1.5, nil, map[string]any{}}})
		return Scenario{
			SearchCore: rapid.Bool().Draw(t, "core"),
			Services:   []Service{{"api", []string{draw()}}},
			Env:        map[string]Template{"A": Template(draw())},
			Steps: []Step{
				{Kind: Import, Address: "a.b", ID: Template("i" + draw()), Setup: true},
				{Kind: Plan, Target: []string{draw()}, Variables: map[string]Value{"for": JSON(Template(value))}},
			},
			Failure: rapid.SampledFrom([]Failure{{}, {Kind: Exec, Command: []Template{Template(draw())}}, {Kind: Output, Name: "o", Want: new(draw())}}).Draw(t, "failure"),
		}
	})
	for seed := range 200 {
		want := scenarios.Example(seed)
		got, err := parseText(string(want.HCL()))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Fatalf("seed %d: %v\n%s\n%s", seed, err, want.HCL(), diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(whole)
	f.Add("variables = { a = null, b = [for x in [1] : x] }\nfailure \"exec\" { command = [trial.id] }")
	f.Fuzz(func(t *testing.T, src string) {
		if _, err := parseText(src); err != nil && !strings.Contains(err.Error(), FileName+":") {
			t.Errorf("a mistake without a place: %v", err)
		}
	})
}
