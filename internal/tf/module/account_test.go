package module

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestWhichEditsChangeTheAccount(t *testing.T) {
	t.Parallel()
	// Each module is read with sandbox, and then with prod, in place of WORD.
	accounts := func(module files, word string) (keys []string) {
		module = maps.Clone(module)
		for name, text := range module {
			module[name] = strings.ReplaceAll(text, "WORD", word)
		}
		for _, a := range read(t, lay(t, module), release.Terraform).Accounts(Run{Workspace: "default", Dir: "app"}) {
			keys = append(keys, a.Key)
		}
		return keys
	}
	policy := block("vault_policy", `name = "p"`)
	provider := func(body string) string {
		return "provider \"vault\" {\n" + strings.ReplaceAll(body, ";", "\n") + "\n}\n"
	}
	remoteState := func(backend string) string {
		return "data \"terraform_remote_state\" \"s\" {\n  backend = \"" + backend + "\"\n  config = { path = \"WORD\" }\n}\n"
	}
	aliases := provider(`alias = "sandbox";address = "a"`) + provider(`alias = "prod";address = "b"`)
	for name, c := range map[string]struct {
		module  files
		differs bool
	}{
		"an address":            {files{"main.tf": policy + provider(`address = "WORD"`)}, true},
		"a variable":            {files{"main.tf": policy + provider(`address = var.a`) + `variable "a" { default = "WORD" }`}, true},
		"beside an unknown":     {files{"main.tf": policy + provider(`address = "${data.a_b.c.d}/${local.a}"`) + `locals { a = "WORD" }`}, true},
		"a data source":         {files{"main.tf": policy + provider(`address = data.local_file.c.content`) + `data "local_file" "c" { filename = "WORD" }`}, true},
		"a file's content":      {files{"main.tf": policy + provider(`address = yamldecode(file("${path.module}/a.yaml")).url`), "a.yaml": "url: WORD"}, true},
		"a key of a file":       {files{"main.tf": policy + provider(`address = yamldecode(file("a.yaml")).WORD`), "a.yaml": "{}"}, true},
		"a file that it names":  {files{"main.tf": policy + provider(`config_path = abspath("config")`), "config": "WORD"}, true},
		"another alias":         {files{"main.tf": aliases + block("vault_policy", "provider = vault.WORD")}, true},
		"an alias for a module": {files{"main.tf": aliases + "module \"m\" {\n  source = \"./m\"\n  providers = { vault = vault.WORD }\n}", "m/main.tf": policy}, true},
		"a resource's own":      {files{"main.tf": block("vault_policy", `namespace = "WORD"`)}, true},
		"a remote state":        {files{"main.tf": remoteState("gcs")}, true},
		"a state on disk":       {files{"main.tf": remoteState("local")}, false},
		"default tags":          {files{"main.tf": policy + provider(`address = "a";default_tags { tags = { a = "WORD" } }`)}, false},
		"a variable's name":     {files{"main.tf": policy + provider(`address = var.WORD`) + `variable "WORD" { default = "a" }`}, false},
		"a resource's content":  {files{"main.tf": block("vault_policy", `policy = "WORD"`)}, false},
	} {
		if differs := !slices.Equal(accounts(c.module, "sandbox"), accounts(c.module, "prod")); differs != c.differs {
			t.Errorf("%s: the accounts differ: %t, want %t", name, differs, c.differs)
		}
	}
}
