package root

import (
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type files map[string]string

const (
	fullState  = `{"version":4,"serial":1,"lineage":"x","resources":[{"mode":"managed","type":"a_b","name":"c","provider":"provider.a","instances":[{}]}]}`
	emptyState = `{"version":4,"serial":9,"lineage":"x","resources":[]}`
	backend    = "terraform {\n  backend \"s3\" {}\n}\n"
)

func calls(source string) string { return "module \"m\" {\n  source = \"" + source + "\"\n}\n" }

func unitWith(source string) string { return "terraform {\n  source = \"" + source + "\"\n}\n" }

// signIn lays out a repository called infra, and surveys its folder modules/app. A content of "-> target" is a link.
func signIn(t *testing.T, content files, gitCommands ...string) string {
	t.Helper()
	top := filepath.Join(Resolved(t.TempDir()), "infra")
	content["modules/app/main.tf"] = "resource \"a_b\" \"c\" {}\n"
	for name, text := range content {
		path := filepath.Join(top, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(strings.ReplaceAll(text, "TOP", top)), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range gitCommands {
		if out, err := exec.Command("git", append([]string{"-C", top}, strings.Fields(command)...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return (&Survey{Env: os.Environ()}).Sign(filepath.Join(top, "modules", "app"))
}

func TestFilesThatShowAModuleToBeLive(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullState)
	var packed strings.Builder
	zipper := gzip.NewWriter(&packed)
	if _, err := zipper.Write([]byte(fullState)); err != nil || zipper.Close() != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, content, want string }{
		{"prod.tfstate", fullState, "a state"},
		{"terraform.tfstate.backup", fullState, "a state"},
		{"terraform.tfstate.1700000000.backup", "{ cut", "a state"},
		{"states/eu/prod.json", fullState, "a state"},
		{"pulled", wide, "a state"},
		{"secret", `{"serial":1,"encrypted_data":"AAAA"}`, "a state"},
		{"env/.terraform/terraform.tfstate", `{"version":3,"backend":{"type":"gcs"}}`, "a backend that init recorded"},
		{"prod.s3.tfbackend", "", "a backend's configuration"},
		{"backends/prod.hcl", "bucket = \"b\"\n", "a backend's configuration"},
		{"backend-prod.tfvars", "key = \"k\"\n", "a backend's configuration"},
		{"config/prod.conf", "bucket=\"b\"\r\nkey=\"k\"\r\n", "a backend's configuration"},
		{"state.tf.j2", backend, "a backend's configuration"},
		{"env/prod.hcl", "key = \"prod/terraform.tfstate\"\n", "a backend's configuration"},
		{"backends/prod.tf", backend, "a backend's configuration"},
		{"backend.tf_prod", backend, "a backend's configuration"},
		{"backend.yaml", "bucket: b\nkey: k\n", "a backend's configuration"},
		{"root.hcl", "remote_state {\n}\n", "a backend's configuration"},
		{"prod.tfstate", "-> /not/mounted", "a state"},
		{"states", "-> ../../store", "a state, states/prod"},
		{"saved.gz", packed.String(), "a state"},
		{"shown.json", `{"format_version":"1.0","terraform_version":"1.8.5","values":{"root_module":{}}}`, "a state"},
		{".terraform/prod.tfstate", fullState, "a state"},
		{".terraform/environment", "prod", "a selected workspace"},
		{"terragrunt.hcl.json", "{}", "a Terragrunt file"},
		{"prod/terragrunt.stack.hcl", "", "a Terragrunt file"},
		{".terragrunt-cache/x", "", "Terragrunt's cache"},

		{"terraform.tfstate", emptyState, ""},
		{"terraform.tfstate", "", ""},
		{"data.json", `{"serial":1,"instances":[1]}`, ""},
		{"prod.tfvars", "bucket = \"b\"\nkey = \"k\"\n", ""},
		{"backend/server.py", "bucket = 1\n", ""},
		{"README.md", backend, ""},
		{"backend/package.json", `{"path":"x","key":"y"}`, ""},
		{"backend-service.tfvars", "path = \"/api\"\n", ""},
		{"tests/backend.tftest.hcl", "bucket = \"b\"\n", ""},
		{"vault.hcl.tpl", "backend \"consul\" {\n}\n", ""},
		{"files/app.properties", "bucket=b\nprefix=p\n", ""},
		{"docs/terraform.tfstate.md", "words", ""},
		{"examples/basic/backend.tf", backend, ""},
		{".terraform/modules/vpc/test/terraform.tfstate", fullState, ""},
	} {
		got := signIn(t, files{"modules/app/" + c.name: c.content, "store/prod": fullState}, "init -q")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: the sign is %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCallersThatMakeAModuleLive(t *testing.T) {
	const remote = "remote add origin git@git.example:team/platform.git"
	const fromProd, fromTerragrunt = "it is called from envs/prod, which has a backend, s3", "Terragrunt uses it"
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"by path":         {files{"envs/prod/main.tf": backend + calls("../../modules/app")}, fromProd},
		"in a broken one": {files{"envs/prod/main.tf": backend + calls("../../modules/app") + "resource {"}, fromProd},
		"through another": {files{"envs/prod/main.tf": backend + calls("../../modules/all"), "modules/all/main.tf": calls("../app")}, fromProd},
		"through a link":  {files{"envs/prod/main.tf": backend + calls("./app"), "envs/prod/app": "-> ../../modules/app"}, fromProd},
		"by linked files": {files{"envs/prod/backend.tf": backend, "envs/prod/main.tf": "-> ../../modules/app/main.tf"}, fromProd},
		"in JSON":         {files{"envs/prod/a.tf": backend, "envs/prod/b.tf.json": `{"module":{"m":{"source":"../../modules/app"}}}`}, fromProd},
		"by a local":      {files{"envs/prod/main.tofu": backend + calls("${local.all}/app") + "locals {\n  all = \"../../modules\"\n}\n"}, fromProd},
		"with local state": {
			files{"envs/prod/main.tf": calls("../../modules/app"), "envs/prod/prod.tfstate": fullState}, "envs/prod, which has a state, prod.tfstate",
		},
		"by git over HTTPS": {files{"envs/prod/main.tf": backend + calls("git::https://git.example/team/platform.git//modules/app?ref=v1")}, fromProd},
		"by git over SSH":   {files{"envs/prod/main.tf": backend + calls("git@git.example:team/platform//modules/app/")}, fromProd},
		"by git on disk":    {files{"envs/prod/main.tf": backend + calls("git::file://TOP//modules/app?ref=v1")}, fromProd},
		"by a unit":         {files{"live/prod/terragrunt.hcl": unitWith("../../modules//app")}, fromTerragrunt},
		"from the top":      {files{"live/prod/terragrunt.hcl": unitWith("${get_repo_root()}//modules/app")}, fromTerragrunt},
		"by its own name":   {files{"live/app/terragrunt.hcl": unitWith("${get_repo_root()}/modules/${basename(get_terragrunt_dir())}")}, fromTerragrunt},
		"by an include":     {files{"live/eu/prod/terragrunt.hcl": "", "common/app.hcl": unitWith("../../../modules/app")}, fromTerragrunt},
		"by another file's local": {files{
			"live/prod/terragrunt.hcl": unitWith("${local.url}?ref=v1") + "locals {\n  url = include.common.locals.url\n}\n",
			"common/app.hcl":           "locals {\n  url = \"git::git@git.example:team/platform.git//modules/app\"\n}\n",
		}, fromTerragrunt},
		"by a hosted folder": {files{"envs/prod/main.tf": backend + calls("github.com/team/platform/modules/app?ref=v1")}, fromProd},
		"by an archive":      {files{"envs/prod/main.tf": backend + calls("https://git.example/team/platform/archive/v1.zip//platform-1/modules/app")}, fromProd},
		"by a variable": {files{
			"envs/prod/main.tofu": backend + calls("${var.s}") + "variable \"s\" {\n  default = \"../other\"\n}\n", "envs/prod/prod.tfvars": `s = "../../modules/app"`,
		}, fromProd},
		"by an input": {files{
			"live/a/terragrunt.hcl": unitWith("../../modules/${include.root.inputs.name}"), "live/b/terragrunt.hcl": "locals {\n  name = \"web\"\n}\n",
		}, fromTerragrunt},
		"by generated text": {files{"live/terragrunt.hcl": "generate \"m\" {\n  contents = <<E\n" + calls("../modules/app") + "E\n}\n"}, fromTerragrunt},
		"by a component":    {files{"live/a.tfcomponent.hcl": "component \"a\" {\n  source = \"../modules/app\"\n}\n"}, "a stack uses it"},
		"by a stack":        {files{"live/terragrunt.stack.hcl": "unit \"a\" {\n  source = \"../modules/app\"\n}\n"}, fromTerragrunt},

		"not by an example":         {files{"examples/basic/main.tf": calls("../../modules/app")}, ""},
		"not in a circle":           {files{"a/main.tf": calls("../b") + calls("../modules/app"), "b/main.tf": calls("../a")}, ""},
		"not by a neighbour's name": {files{"envs/prod/main.tf": backend + calls("../../modules/app2")}, ""},
		"not by another repository": {files{"envs/prod/main.tf": backend + calls("github.com/team/other//modules/app")}, ""},
		"not by the registry":       {files{"envs/prod/main.tf": backend + calls("team/app/aws//modules/app")}, ""},
		"not by another unit": {files{
			"live/prod/terragrunt.hcl": unitWith("${local.url}?ref=v1") + "locals {\n  url = include.common.locals.url\n}\n",
			"common/db.hcl":            "locals {\n  url = \"git::git@git.example:team/platform.git//modules/db\"\n}\n",
		}, ""},
	} {
		if got := signIn(t, c.files, "init -q", remote); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: the sign is %q, want %q", name, got, c.want)
		}
	}
}

func TestCallersAreFoundWithoutVersionControl(t *testing.T) {
	if got := signIn(t, files{"envs/prod/main.tf": backend + calls("git::https://git.example/any.git//modules/app")}); !strings.Contains(got, "envs/prod") {
		t.Errorf("the sign is %q", got)
	}
}
