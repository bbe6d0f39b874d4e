package root

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/scenario"
)

func TestArgumentsAreTakenInTheOrderThatTheCoreHasThem(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "my prod.tfvars"), []byte("early = 2\nlate = 2\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	got, err := ReadArguments(dir, []string{
		`TF_CLI_ARGS_plan=-var-file "my prod.tfvars" --var=late=3 -refresh=false -target aws_s3_bucket.secret -lock=false`,
		`TF_CLI_ARGS=-var early=1 -var 'kept=a b'`, "TF_CLI_ARGS_init=-backend-config=key=x", "TF_CLI_ARGS_destroy=-var a=b", "TF_CLI_ARGS_fmt=",
	}, false)
	want := Arguments{
		VarFiles: []string{"my prod.tfvars"}, BackendConfig: []string{"key=x"}, NoRefresh: true,
		Variables: map[string]scenario.Value{"kept": scenario.Text("a b"), "late": scenario.Text("3")},
		Dropped:   []string{"trials do not get -target, -lock from TF_CLI_ARGS_plan", "trials do not get TF_CLI_ARGS_destroy"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	if _, err := ReadArguments(dir, []string{`TF_CLI_ARGS=-var 'a=secret`}, false); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("an open quote gives %v", err)
	}
}
