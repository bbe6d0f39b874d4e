package mend

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

const acme release.Provider = "registry.terraform.io/hashicorp/acme"

// world is a root module, the schema of acme_thing in two releases, and two versions of the remote module m.
type world struct {
	main, override       string
	was, now             string
	oldModule, newModule string
	// oldOverride is an override file of the old version of m.
	oldOverride string
	planned     []finding.Finding
	blamed      []finding.Finding
}

// schemaOf expands the short words in which the tests write a block's schema.
func schemaOf(t *testing.T, block string) *tfjson.ProviderSchema {
	t.Helper()
	block = strings.NewReplacer(
		"STRING", `{"type":"string","optional":true}`, "BOOL", `{"type":"bool","optional":true}`, "NUMBER", `{"type":"number","optional":true}`,
		"STRINGS", `{"type":["list","string"],"optional":true}`, "COMPUTED", `{"type":"string","computed":true}`,
	).Replace(strings.ReplaceAll(block, "STRINGS", `{"type":["list","string"],"optional":true}`))
	var schema tfjson.Schema
	if err := json.Unmarshal([]byte(`{"block":{`+block+`}}`), &schema); err != nil {
		t.Fatalf("%v in %s", err, block)
	}
	types := map[string]*tfjson.Schema{"acme_thing": &schema}
	return &tfjson.ProviderSchema{ConfigSchema: &schema, ResourceSchemas: types, DataSourceSchemas: types}
}

func (w world) mender(t *testing.T) *Mender {
	t.Helper()
	side := func(v release.Version, remote, override string) Side {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"main.tf": w.main, "override.tf": w.override, "m/main.tf": remote, "m/override.tf": override,
			module.ManifestPath: `{"Modules":[{"Key":"m","Source":"x/m/acme","Dir":"m"}]}`,
		} {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		tree, err := module.LoadInstalled(dir, release.Terraform)
		must(t, err)
		return Side{release.Set{Providers: module.Lock{acme: v}, Modules: map[string]release.Version{"module.m": v}}, tree}
	}
	schemas := map[release.Version]*tfjson.ProviderSchema{"1.0.0": schemaOf(t, w.was), "2.0.0": schemaOf(t, w.now)}
	e := Evidence{
		Old: side("1.0.0", w.oldModule, w.oldOverride), New: side("2.0.0", w.newModule, ""),
		Planned: w.planned, IsGenerated: func(string) bool { return false },
		Schema:   func(_ release.Provider, v release.Version) *tfjson.ProviderSchema { return schemas[v] },
		IsBlamed: func(f finding.Finding) bool { return len(w.blamed) > 0 && finding.Same(w.blamed[0], f) },
	}
	var err error
	e.Own, err = module.Load(e.Old.Tree.Root().Dir, release.Terraform)
	must(t, err)
	return New(e)
}

// after is the root module once some edits are made.
func (w world) after(t *testing.T, edits []Edit) string {
	t.Helper()
	splices, err := Splices(edits)
	if err != nil {
		t.Fatalf("%v:\n%s\n%+v", err, w.main, edits)
	}
	return string(text(w.main).spliced(splices))
}

// mended revises the edits for as long as plan, which stands for a trial, leads to others.
func (w world) mended(t *testing.T, plan func(main string) []finding.Finding) (main string, left []Difference) {
	t.Helper()
	m := w.mender(t)
	for range 20 {
		main = w.after(t, m.Edits())
		left = m.Differences(m.Edits(), plan(main))
		if !m.Revise(left) {
			return main, left
		}
	}
	t.Fatalf("the revisions do not end:\n%s", main)
	return "", nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, want, got string) {
	t.Helper()
	if want != got {
		t.Errorf("got\n%s\n%s", got, cmp.Diff(want, got))
	}
}

func changed(address string, action finding.Action, attributes ...finding.Attribute) []finding.Finding {
	return []finding.Finding{{Kind: finding.Change, Address: address, Provider: acme, Action: action, Attributes: attributes}}
}

func unless(main, has string, found []finding.Finding) []finding.Finding {
	if strings.Contains(main, has) {
		return nil
	}
	return found
}
