package root

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

func TestARecordIsWrittenOutAgain(t *testing.T) {
	dir := t.TempDir()
	const rest = `,"token":null,"workspaces":{"name":"a","prefix":null}},"hash":18446744073709551615,"type":"remote"}}`
	if err := os.WriteFile(filepath.Join(dir, RecordName), []byte(`{"backend":{"config":{"hostname":"old"`+rest), 0o600); err != nil {
		t.Fatal(err)
	}
	record := ReadRecord(dir)
	if got := string(record.Config(module.Backend{Type: "remote"})); got != "hostname = \"old\"\nworkspaces {\n  name = \"a\"\n}\n" {
		t.Errorf("the settings are\n%s", got)
	}
	forced := map[string]cty.Value{"hostname": cty.StringVal("new")}
	if got, err := record.With(forced); err != nil || string(got) != `{"backend":{"config":{"hostname":"new"`+rest {
		t.Errorf("the record is %s, %v", got, err)
	}
	if _, err := (Record{Text: []byte("{}")}).With(forced); err == nil {
		t.Error("a record without a backend took settings")
	}
}
