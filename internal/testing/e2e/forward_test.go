package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/release"
)

// forward runs a check with --forward and applies its patch. It returns the first module's result, and the patch.
func (w *world) forward(code int, args ...string) (bisect.Result, string) {
	w.Helper()
	file := filepath.Join(w.TempDir(), "forward.patch")
	out := w.run(append(args, "--forward", "--format", "json", "--report", file)...).exits(code)
	patch, err := os.ReadFile(file)
	w.must(err)
	if _, err := (testhistory.Repository{Dir: w.dir}).Git("apply", file); err != nil {
		w.Fatalf("%v\n%s", err, out.stdout)
	}
	return decode[struct{ Results []bisect.Result }](out).Results[0], string(patch)
}

func (w *world) plansNothing() {
	w.Helper()
	w.plain(release.Terraform, core, "init", "-lockfile=readonly")
	w.plain(release.Terraform, core, "plan", "-detailed-exitcode")
}

// request is a module that tls 3 needs the argument in, and tls 4 refuses it in.
func request(argument string) string {
	return "resource \"tls_private_key\" \"a\" {\n\talgorithm = \"ECDSA\"\n}\nresource \"tls_cert_request\" \"a\" {\n" + argument +
		"\tprivate_key_pem = tls_private_key.a.private_key_pem\n\tsubject { common_name = \"a\" }\n}\n"
}

const keyAlgorithm = "\tkey_algorithm = \"ECDSA\"\n"

func tlsAt(v release.Version) map[string]release.Version {
	return map[string]release.Version{"hashicorp/tls": v}
}

func TestForwardEditsASharedModuleOnceForAllItsRoots(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"tls": {"3.1.0", "4.0.5"}})
	const root = "terraform {\n  required_providers {\n    tls = { version = \"~> 3.1\" }\n  }\n}\nmodule \"m\" {\n  source = \"../common\"\n}\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	w.commits(commit{Dirs: []string{"dev", "prod"}, Lock: tlsAt("3.1.0"), Write: files{"dev/main.tf": root, "prod/main.tf": root, "common/main.tf": windows(request(keyAlgorithm))}})
	reports := t.TempDir()
	args := []string{"check", "--recursive", "--plan-only", "--ignore-constraints"}
	for _, name := range []string{"r.txt", "r.md", "r.html"} {
		args = append(args, "--report", filepath.Join(reports, name))
	}
	r, patch := w.forward(2, args...)
	text, _ := os.ReadFile(filepath.Join(reports, "r.txt"))
	contains(t, string(text), "versions that work without edits")
	contains(t, patch, "b/dev/.terraform.lock.hcl", "b/prod/main.tf", `version = "~> 4.0"`)
	if len(r.Edits) != 1 || r.Edits[0].String() != "../common/main.tf:5" || !r.Edits[0].DropsSetting || r.Edits[0].Release != "4.0.5" {
		t.Errorf("the edits are %+v", r.Edits)
	}
	if after, _ := os.ReadFile(filepath.Join(w.dir, "common", "main.tf")); string(after) != windows(request("")) {
		t.Errorf("the module has become %q", after)
	}
	for _, name := range []string{"r.txt", "r.md", "r.html"} {
		if report, _ := os.ReadFile(filepath.Join(reports, name)); strings.Count(string(report), "drops a setting") != 1 {
			t.Errorf("%s does not have the edit once:\n%s", name, report)
		}
	}
}

func TestForwardMovesARemoteModuleOrSaysThatNoReleaseWorks(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"tls": {"3.1.0", "4.0.5"}})
	w.gitModule("kept", request(keyAlgorithm), request(keyAlgorithm)+"# Still so.\n", request(""), request("")+"# Later.\n")
	w.gitModule("left", request(keyAlgorithm), request(keyAlgorithm)+"# Still so.\n")
	w.commits(commit{Lock: tlsAt("3.1.0"), Write: files{"main.tf": gitCall("left", "v1.0.0") + request(keyAlgorithm)}})
	w.run("check", "--plan-only", "--forward").exits(2).
		says("What no edit mends", "no release of it, up to v1.1.0, works", "not in the patch", "main.tf:8", "The patch gives hashicorp/tls 3.1.0")
	w.commits(commit{Write: files{"main.tf": gitCall("kept", "v1.0.0")}})
	_, patch := w.forward(2, "check", "--plan-only")
	contains(t, patch, "ref=v1.2.0", `"4.0.5"`)
}

func TestForwardMendsOneCulpritAndPinsTheOther(t *testing.T) {
	w := newWorld(t, 2, nil)
	named := func(variable string) string {
		return "variable \"" + variable + "\" {}\nresource \"terraform_data\" \"x\" {\n  input = var." + variable + "\n}\n"
	}
	w.gitModule("m", named("label"), named("title"))
	main := requires + thing + strings.Replace(gitCall("m", "v1.0.0"), "\n}", "\n  label  = \"a\"\n}", 1)
	w.commits(commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": main}})
	w.plain(release.Terraform, core, "init")
	w.plain(release.Terraform, core, "apply", "-auto-approve")
	w.commits(commit{Lock: acmeAt("1.1.0"), Replace: map[string][2]string{"main.tf": {"v1.0.0", "v1.1.0"}}})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Cannot be planned"})
	created := w.count(testcloud.OpCreate)

	w.run("check", "--since", "start", "--format", "comment").exits(2).says("To look for them", "--since ", " --forward")
	r, patch := w.forward(2, "check", "--since", "start")
	contains(t, patch, `+  title  = "a"`, `version = "1.0.0"`)
	if len(r.Edits) != 1 || len(r.PendingEdits) > 0 || len(r.Unmended) != 1 || r.Unmended[0].Source.String() != "main.tf:6" || w.count(testcloud.OpCreate) != created {
		t.Errorf("the edits are %+v and %+v, and %+v is not mended", r.Edits, r.PendingEdits, r.Unmended)
	}
	w.plansNothing()
}

func TestForwardMendsTheDeprecationsOfACleanModule(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"random": {"3.6.3"}})
	w.commits(commit{Lock: map[string]release.Version{"hashicorp/random": "3.6.3"}, Write: files{"main.tf": "resource \"random_string\" \"a\" {\n  length = 8\n  number = false\n}\n"}})
	w.plain(release.Terraform, core, "init")
	w.plain(release.Terraform, core, "apply", "-auto-approve")
	r, patch := w.forward(0, "check")
	contains(t, patch, "+  numeric = false")
	if len(r.Edits) != 1 || !r.Edits[0].Deprecation {
		t.Errorf("the edits are %+v", r.Edits)
	}
	w.plansNothing()
}

func TestForwardTakesNoPlanForProofOfWhatOnlyAnApplyShows(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Cannot be created"})
	w.run("bisect", "--forward").exits(0).says("A plan does not show it", "The patch gives example/acme 1.0.0")
	w.run("bisect", "--forward", "--flaky").exits(1).says("leave out one of --forward and --flaky")
}
