package tfplan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

func unmirror(s string) string { return strings.ReplaceAll(s, "/copy", "") }

func planText(change string) string {
	return `{"format_version":"1.2","resource_changes":[{"address":"x_y.a","type":"x_y","mode":"managed","change":{` + change + `}}]}`
}

func parsed(t *testing.T, src string) *tfjson.Plan {
	t.Helper()
	plan, err := Parse([]byte(src), "plan")
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestAttributes(t *testing.T) {
	t.Parallel()
	for change, want := range map[string]string{
		`"before":{"a":null,"b":1},"after":{"a":"","b":1}`:                                                `a: null > ""`,
		`"before":{"m":{}},"after":{"m":{"k.1":null}}`:                                                    `m["k.1"]:  > null`,
		`"before":{"l":null},"after":{"l":[]}`:                                                            `l: null > []`,
		`"before":{"n":9007199254740993},"after":{"n":9007199254740992}`:                                  `n: 9007199254740993 > 9007199254740992`,
		`"before":{"l":[{"a":1}]},"after":{"l":[{}]},"after_unknown":{"l":[{"a":true}]}`:                  `l[0].a: 1 > (known after apply)`,
		`"before":{"m":{"k":1}},"after":{"m":{"j":2}},"after_sensitive":{"m":true}`:                       `m: (sensitive) > (sensitive)`,
		`"before":{"password":"x"},"after":{"password":"y"}`:                                              `password: (sensitive) > (sensitive)`,
		`"before":{"l":[{"k":"x"}]},"after":{"l":[{"k":"y"},{}]},"after_sensitive":{"l":[{"k":true},{}]}`: `l: [{"k":(sensitive)}] > [{"k":(sensitive)},{}]`,
		`"before":{"l":[1,2]},"after":{"l":[1,3]},"replace_paths":[["l"]]`:                                `l[1]: 2 > 3 forces`,
		`"before":{"l":[1]},"after":{"l":[1]},"replace_paths":[["l",0],[]]`:                               `l[0]: 1 > 1 forces`,
		`"before":{"p":"/m"},"after":{"p":"/copy/m"}`:                                                     `p: "/m" > "/copy/m" copy`,
	} {
		var got []string
		for _, a := range Changes(parsed(t, planText(`"actions":["update"],`+change)), nil, unmirror)[0].Attributes {
			got = append(got, a.Path+": "+a.Before+" > "+a.After+map[bool]string{true: " forces"}[a.Forces]+map[bool]string{true: " copy"}[a.CopyPath])
		}
		if !slices.Equal(got, []string{want}) {
			t.Errorf("%s\ngot  %q\nwant %q", change, got, want)
		}
	}
}

// chain.json is Terraform 1.15.5's plan of testdata/chain with revision=two, after an apply with the default.
func TestCauses(t *testing.T) {
	t.Parallel()
	src, err := os.ReadFile("testdata/chain.json")
	if err != nil {
		t.Fatal(err)
	}
	source, err := module.Load("testdata/chain", release.Terraform)
	if err != nil {
		t.Fatal(err)
	}
	plan := parsed(t, string(src))
	if !Describes(source, plan) || Describes(source, parsed(t, planText(`"actions":["create"]`))) {
		t.Error("Describes does not tell the module's plan from another")
	}
	for tree, want := range map[*module.Tree][]string{
		source: {
			"random_id.direct main.tf:25", "var.revision <nil>",
			"module.app.random_password.db app/main.tf:5", "module.app.var.seed main.tf:20", "local.seed main.tf:15", "module.names.output.seed names/main.tf:6",
			"module.names.data.local_file.seed main.tf:11", "terraform_data.settings main.tf:6", "var.revision <nil>",
		},
		nil: {
			"random_id.direct <nil>", "var.revision <nil>",
			"module.app.random_password.db <nil>", "module.app.var.seed <nil>", "local.seed (its source is inferred) <nil>",
			"module.names.data.local_file.seed <nil>", "terraform_data.settings <nil>", "var.revision <nil>",
		},
	} {
		var got []string
		for _, f := range Changes(plan, tree, unmirror) {
			for _, link := range f.Cause {
				got = append(got, fmt.Sprint(link.Address, " ", link.Source))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnAttributeFollowsOnlyIfItIsRecomputedBesideAnotherChange(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte("resource \"x_y\" \"a\" {\n  days = 60\n  tags = {}\n}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := module.Load(dir, release.Terraform)
	if err != nil {
		t.Fatal(err)
	}
	for change, want := range map[string][]string{
		`"before":{"days":30,"id":"i"},"after":{"days":60},"after_unknown":{"id":true}`:                      {"id"},
		`"before":{"days":30,"date":"a","day":1},"after":{"days":60,"date":"2027-01-29T00:00:00Z","day":29}`: {"date", "day"},
		`"before":{"days":"one","url":"x/one"},"after":{"days":"two","url":"x/two"}`:                         {"url"},
		`"before":{"days":30,"size":8,"tier":"standard"},"after":{"days":60,"size":16,"tier":"premium"}`:     nil,
		`"before":{"days":30,"mode":null},"after":{"days":60,"mode":"new default"}`:                          nil,
		`"before":{"tags":{"a":1},"disk":"gp2"},"after":{"tags":{"a":2},"disk":"gp3"}`:                       nil,
		`"before":{"days":60,"date":"a"},"after":{"days":60,"date":"b"}`:                                     nil,
	} {
		var got []string
		for _, a := range Changes(parsed(t, planText(`"actions":["update"],`+change)), source, unmirror)[0].Attributes {
			if a.Follows {
				got = append(got, a.Path)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q follow, want %q", change, got, want)
		}
	}
}

func TestAPlanThatFailedIsNotTakenForOneWithNoChanges(t *testing.T) {
	t.Parallel()
	if _, err := Parse([]byte(`{"format_version":"1.2","planned_values":{},"errored":true}`), "plan"); err == nil || !strings.Contains(err.Error(), "a plan that failed") {
		t.Errorf("got %v", err)
	}
}

func TestImports(t *testing.T) {
	t.Parallel()
	imported, endangered := Imports(parsed(t, planText(`"actions":["no-op"],"importing":{"id":"i"}`)), nil)
	if !slices.Equal(imported, []string{"x_y.a"}) || endangered != nil {
		t.Errorf("a clean import gives %q, %q", imported, endangered)
	}
	if _, endangered = Imports(parsed(t, planText(`"actions":["delete","create"]`)), imported); !slices.Equal(endangered, []string{"replace x_y.a"}) {
		t.Errorf("a replacement gives %q", endangered)
	}
}

func TestOutputs(t *testing.T) {
	t.Parallel()
	got, unknown := Outputs(parsed(t, `{"format_version":"1.2","planned_values":{},"output_changes":{"odd":null,
"known":{"after":{"true":9007199254740993},"after_unknown":{"true":false}},"partly":{"after":[null],"after_unknown":[true]}}}`))
	if len(got) != 1 || !slices.Equal(unknown, []string{"partly"}) || OutputText(got["known"].Value) != `{"true":9007199254740993}` {
		t.Errorf("got %+v and %q", got, unknown)
	}
}

func TestMarks(t *testing.T) {
	t.Parallel()
	var m Marks
	m.AddPlan(parsed(t, planText(`"actions":["update"],"before":{"l":["old"]},"after":{"l":["new"],"name":"plain"},"after_sensitive":{"l":[true]}`)))
	m.AddState(tfstate.State{Instances: []tfstate.Instance{{Type: "x_y", Attributes: []byte(`{"r":[{"k":"marked"}],"id":"plain"}`), Sensitive: []string{"r.k"}}}})
	if !slices.Equal(m.Secrets, []string{"old", "new", "marked"}) || !m.Keys["x_y.l"] || !m.Keys["x_y.r.k"] || len(m.Plain) != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestWhatIsNoPlan(t *testing.T) {
	t.Parallel()
	for _, src := range []string{"", "PK\x03\x04", `{"version":4}`, `{"format_version":"1.0","values":{}}`, strings.Repeat("[", 1000)} {
		if _, err := Parse([]byte(src), "f"); err == nil || !strings.Contains(err.Error(), "f is not a plan") {
			t.Errorf("%.30q gives %v", src, err)
		}
	}
}

func FuzzPlan(f *testing.F) {
	f.Add([]byte(planText(`"actions":["delete","create"],"before":{"l":[1]},"after":{"l":[2]},"after_sensitive":{"l":[true]},"replace_paths":[["l",0]]`)))
	f.Add([]byte(`{"format_version":"1.2","planned_values":{},"configuration":{"root_module":{"resources":[{"expressions":{"a":[{"b":{"references":["var.x"]}}]}}]}}}`))
	f.Fuzz(func(t *testing.T, src []byte) {
		plan, err := Parse(src, "f")
		if err != nil {
			return
		}
		new(Marks).AddPlan(plan)
		Outputs(plan)
		if changes := Changes(plan, nil, unmirror); len(changes) > len(plan.ResourceChanges) {
			t.Errorf("%d changes from %d", len(changes), len(plan.ResourceChanges))
		}
	})
}
