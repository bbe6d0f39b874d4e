package ledger

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Users have files like these on disk. They must open in every later release.
func TestFormat1Opens(t *testing.T) {
	run := &Run{Dir: t.TempDir()}
	write(t, filepath.Join(run.Dir, "run.json"), `{"format":1,"dir":"/m","root":"m","workspace":"default","mirror":"/mirror","core_dir":"/cores",
"scenario":{"core":"terraform","services":[{"name":"api","command":["./api"]}],"env":{"A":"${service.api.url}"},"var_files":["v.tfvars"]},
"variables":["TF_VAR_a=1"],"selectors":["AWS_PROFILE=dev"],"temp":"/t","owner":"o"}`)
	write(t, filepath.Join(run.Dir, entryFile), `{"format":1,"trial_id":"tabc","subject":["h/n/p"],"variant":"v1","acting":["a.b"],"imported":["a.c"],
"writers":[{"releases":{"core":"1.8.5","providers":{"h/n/p":"1.0.0"}},"layers":[{"dir":"two","remove":["x.tf"]}],"variables":{"n":{"text":"2","json":true}}}],
"checkpoints":[{"file":"checkpoint-0.tfstate","writers":1}]}`)
	write(t, filepath.Join(run.Dir, notesFile), `{"address":"a.b","stage":"apply_start"}
`+"\x00\x00"+`{"address":"a.b","stage":"apply_complete","id":"7"}
{"address":"a.d","sta`+"\x00\x00")

	record, err := run.Record()
	if diff := cmp.Diff(Record{
		Format: 1, Dir: "/m", Root: "m", Workspace: "default", Mirror: "/mirror", CoreDir: "/cores", Temp: "/t", Owner: "o",
		Variables: []string{"TF_VAR_a=1"}, Selectors: []string{"AWS_PROFILE=dev"},
		Scenario: scenario.Scenario{
			Core: release.Terraform, Services: []scenario.Service{{Name: "api", Command: []string{"./api"}}},
			Env: map[string]scenario.Template{"A": "${service.api.url}"}, VarFiles: []string{"v.tfvars"},
		},
	}, record); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	entry, err := Load(run.Dir)
	if diff := cmp.Diff(Entry{
		Format: 1, TrialID: "tabc", Subject: []release.Provider{"h/n/p"}, Variant: "v1", Acting: []string{"a.b"}, Imported: []string{"a.c"},
		Writers: []Writer{{
			Releases: release.Set{Core: "1.8.5"}.With("1.0.0", "h/n/p"), Layers: []scenario.Layer{{Dir: "two", Remove: []string{"x.tf"}}},
			Variables: map[string]scenario.Value{"n": scenario.JSON("2")},
		}},
		Checkpoints: []Checkpoint{{File: "checkpoint-0.tfstate", Writers: 1}},
	}, entry); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	if notes := LastNotes(run.Dir); len(notes) != 1 || notes["a.b"].ID != "7" {
		t.Errorf("notes: %v", notes)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, entryFile), `{"format":3,"writers":"of another shape"}`)
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "newer tfbisect") {
		t.Errorf("got %v", err)
	}
}
