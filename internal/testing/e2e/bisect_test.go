package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/cli"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

func TestTextHasWhatAPersonNeeds(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})
	r := w.run("bisect").exits(0).hides("\x1b")
	contains(t, r.stderr, "+ acme_thing.x", "about", "fixed name", "one trial at a time", "--parallel")
	contains(t, r.stdout, "example/acme 1.2.0 broke it", "last good   1.1.0", "first bad   1.2.0", `value: "V" → "v"`,
		"Another apply does not settle it", `version = "1.1.0"`, "github.com/example/terraform-provider-acme/compare/v1.1.0...v1.2.0",
		"Terraform 1.8.5", "--good 1.1.0 --bad 1.2.0")
	w.holds()

	// The command that repeats it must work as it is printed.
	_, repeat, _ := strings.Cut(r.stdout, "Repeat: tfbisect")
	cmd := exec.Command("sh", "-c", `"$0" `+strings.TrimSpace(repeat)+` --auto-approve --cache-dir "$1"`, testreleases.Binary(t), w.cache)
	cmd.Env = w.env
	out, _ := cmd.CombinedOutput()
	contains(t, string(out), "example/acme 1.2.0 broke it")
}

func TestWholeBisectionThroughRegistryAndReleaseSite(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": "resource \"random_password\" \"token\" {\n  length = 96\n}\n"})
	site := testregistry.New(t)
	site.AddCore(release.Terraform, string(core), testreleases.Core(t, release.Terraform, core))
	for _, v := range []release.Version{"3.4.2", "3.4.3", "3.5.0"} {
		site.AddProvider("hashicorp/random", string(v), testreleases.Provider(t, "random", v))
	}
	var stdout, stderr output
	code := cli.Main(t.Context(), cli.Process{
		Args: []string{"bisect", w.dir, "--cache-dir", w.cache, "--auto-approve"}, Stdout: &stdout, Stderr: &stderr,
		Env: append(site.Env(), "HOME="+t.TempDir(), "PATH="+t.TempDir()),
	})
	ran{t, code, stdout.String(), stderr.String()}.exits(0).says("hashicorp/random 3.5.0 broke it", "Hash Generation Error", "fetched terraform 1.8.5")

	w.run("cache", "list").exits(0).says("hashicorp/random", "3.5.0", "terraform")
	export := t.TempDir()
	w.run("cache", "export", export).exits(0)
	w.run("cache", "prune", "--unused-for", "1h").exits(0).says("0 releases removed")
	w.run("cache", "prune").exits(0)
	w.run("cache", "list").exits(0).says("0 releases cached")
	w.sources = testreleases.Sources{Mirror: export, CoreDir: export}
	w.finds("3.4.3", "3.5.0", "bisect")
}

func TestNothingIsAppliedWithoutApproval(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.stdin = "yes\n"
	w.run("!", "bisect").exits(1).says("--auto-approve", "acme_thing.x")
	r := w.run("!", "bisect", "--dry-run", "--good", "v1.0.0").exits(0)
	contains(t, r.stdout, "apply, then plan", "bad 1.2.0; good 1.0.0", "acme_thing.x", "times")
	if calls := w.cloud.Calls(); len(calls) > 0 {
		t.Errorf("the provider ran: %v", calls)
	}
	w.run("!", "bisect", "--plan-only").exits(3).says("Not reproduced", "tfbisect sweep", "--upgrade-from", "--state")
	w.holds()
}

func TestTrialsRunTogetherOnlyWhenTheyCannotCollide(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + named})
	for _, c := range []struct {
		args []string
		want func(int) bool
	}{
		{[]string{"--var", "name=fixed"}, func(n int) bool { return n == 1 }},
		{[]string{"--var", "name=fixed", "--parallel", "5"}, func(n int) bool { return n == 5 }},
		{[]string{"--var", "name=fixed", "--plan-only"}, func(n int) bool { return n == resolve.DefaultSlots() }},
		{[]string{"--var", "name=fixed", "--upgrade-from", "1.0.0"}, func(n int) bool { return n == resolve.DefaultSlots() }},
		{[]string{"--var", "name=fixed", "--state", "-"}, func(n int) bool { return n == min(2, resolve.DefaultSlots()) }},
		{[]string{byTrial}, func(n int) bool { return n == resolve.DefaultSlots() }},
	} {
		w.stdin = state("x", "v")
		got := decode[struct {
			DryRun []bisect.Preview `json:"dry_run"`
		}](w.run(append([]string{"bisect", "--dry-run", "--format", "json"}, c.args...)...).exits(0))
		if n := got.DryRun[0].Parallel; !c.want(n) {
			t.Errorf("%v: %d at once", c.args, n)
		}
	}
}

func TestUpgradesShareOneBaseline(t *testing.T) {
	w := newWorld(t, 6, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		switch {
		case from(c, testcloud.OpSchema, "1.3.0"):
			return fault{SchemaVersion: 1}
		case c.Op == testcloud.OpUpgrade:
			return fault{Error: "Unable to Upgrade Resource State"}
		}
		return fault{}
	})
	r := w.finds("1.2.0", "1.3.0", "bisect", "--upgrade-from", "1.1.0")
	contains(t, strings.Join(r.Failure.Explanation, " "), "A fresh apply with 1.3.0 works")
	if created := w.count(testcloud.OpCreate); created != 2 {
		t.Errorf("created %d times, want the baseline and the fresh apply", created)
	}
	if len(r.LeftOut) != 1 || r.LeftOut[0].Version != "1.0.0" {
		t.Errorf("left out: %v", r.LeftOut)
	}
}

// 4.0.4 replaces the certificate because of its subject, and 4.0.5 because of three more attributes as well.
func TestPinIsFreeOfAllThatForcesAReplacement(t *testing.T) {
	const module = `resource "tls_private_key" "k" { algorithm = "ECDSA" }
resource "tls_self_signed_cert" "c" {
  private_key_pem       = tls_private_key.k.private_key_pem
  validity_period_hours = 100
  allowed_uses          = ["cert_signing"]
  subject { common_name = "a" }
}
`
	newWorld(t, 0, files{
		"main.tf": module, "v3/main.tf": strings.Replace(module, "  subject", "  key_algorithm = \"ECDSA\"\n  subject", 1),
		"tfbisect.hcl": "overlay {\n  versions = \"< 4.0.0\"\n  dir      = \"v3\"\n}\n",
	}, releases{"tls": {"3.1.0", "4.0.4", "4.0.5", "4.0.6"}}).finds("3.1.0", "4.0.4", "bisect", "--upgrade-from", "3.1.0")
}

func TestFailingPinnedSetUpIsAnError(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpCreate, "1.0.0", fault{Error: "Half made", AfterCreate: true})
	if r := w.run("bisect", "--upgrade-from", "1.0.0").exits(1).says("set-up step 1", "Half made"); r.stdout != "" {
		t.Errorf("a verdict was given: %s", r.stdout)
	}
	w.holds()
}

func TestCrashAndWarning(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		switch {
		case from(c, testcloud.OpPlan, "1.3.0"):
			return fault{Panic: true, Error: "index out of range"}
		case from(c, testcloud.OpValidate, "1.1.0"):
			return fault{Warning: "Deprecated attribute"}
		}
		return fault{}
	})
	if f := w.finds("1.2.0", "1.3.0", "bisect", "--plan-only").Failure; f.Kind != "crash" || f.Evidence.Address != "acme_thing.x" {
		t.Errorf("failure: %+v", f)
	}
	w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--fail-on", "warning", "--match", "(?i)deprecated", "--bad", "1.2.0")
}

func TestApplyThatFailsBeforeItCouldWarnIsNotGood(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: map[release.Version]fault{"1.1.0": {Error: "Refused"}, "1.2.0": {Warning: "Half done"}}[c.Version]}[c.Op == testcloud.OpCreate]
	})
	if r := w.json(3, "bisect", "--fail-on", "warning", "--good", "1.0.0"); r.Outcome != bisect.Ambiguous || r.Boundaries[0].Before != "1.0.0" {
		t.Errorf("%s %+v", r.Outcome, r.Boundaries)
	}
}

func TestTargetRefreshAndVersionFileReachTheTrial(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf": requires + thing + things("other"), "terraform.tfstate": state("x", "v"), "../.terraform-version": "v1.8.5\r\n",
	}, releases{"terraform": {core, "1.15.5"}})
	r := w.json(0, "run", "--target", "acme_thing.x", "--refresh=false")
	if len(r.Trials[0].Findings) > 0 || w.count(testcloud.OpRead) > 0 || r.CoreVersion != core {
		t.Errorf("Terraform %s read %d times, and found %+v", r.CoreVersion, w.count(testcloud.OpRead), r.Trials[0].Findings)
	}
	if r = w.json(0, "run"); len(r.Trials[0].Findings) != 2 {
		t.Errorf("without the flags: %+v", r.Trials[0].Findings)
	}
}

func TestGoodEndComesFromTheLockFilesHistory(t *testing.T) {
	w := newWorld(t, 12, files{"main.tf": requires + thing})
	for _, v := range []release.Version{"1.2.0", "1.9.0"} {
		w.write(files{".terraform.lock.hcl": lock("example/acme", v)})
		cmd := exec.Command("sh", "-c", "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm lock")
		cmd.Dir, cmd.Env = w.dir, w.env
		w.must(cmd.Run())
	}
	w.breaks(testcloud.OpPlan, "1.4.0", fault{Error: "Refused"})
	r := w.finds("1.3.0", "1.4.0", "bisect", "--plan-only", "--parallel", "1")
	if got := []release.Version{r.Trials[0].Version, r.Trials[1].Version}; !slices.Equal(got, []release.Version{"1.9.0", "1.2.0"}) {
		t.Errorf("the first trials are of %v", got)
	}
}

func TestOtherProvidersAreHeld(t *testing.T) {
	w := newWorld(t, 3, files{
		"main.tf":             requires + thing + "resource \"null_resource\" \"n\" {}\n",
		".terraform.lock.hcl": lock("hashicorp/null", "3.2.1"),
	}, releases{"null": {"3.2.1", "3.2.4"}})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Refused"})
	const null = "registry.terraform.io/hashicorp/null"
	if r := w.finds("1.1.0", "1.2.0", "bisect", "--provider", "acme", "--plan-only"); r.Held[null] != "3.2.1" {
		t.Errorf("held: %v", r.Held)
	}
	w.run("run", "--provider", "Example/ACME", "--version", "v1.0", "--plan-only", "--pin", "null=3.2.4").exits(0).says("null=3.2.4", "1.0.0 is good")
}

func TestRunKeepsItsFolderButNotItsResources(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	trial := w.json(0, "run", "--version", "1.0.0", "--keep").Trials[0]
	contains(t, trial.Log, "$ terraform apply", "acme_thing.x: Creation complete")
	if _, err := os.Stat(filepath.Join(trial.Dir, "main.tf")); err != nil || len(w.cloud.Things()) > 0 {
		t.Errorf("%v, things %v", err, w.cloud.Things())
	}
	w.run("cleanup").exits(0)
	w.holds()
}

func TestVersionsSaysWhyReleasesAreLeftOut(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + named})
	w.cloud.Offer(t, w.sources, "acme", "2.0.0-beta1")
	w.run("versions", "--versions", ">= 1.1").exits(0).says("1.1.0\n1.2.0\n", "outside --versions", "a prerelease")
	w.breaks(testcloud.OpPlan, "2.0.0-beta1", fault{Error: "Refused"})
	w.finds("1.2.0", "2.0.0-beta1", "bisect", "--prereleases", "--plan-only", byTrial)
	w.dir = t.TempDir()
	w.run("versions", "--provider", "example/acme").exits(0).says("1.0.0\n")
}

func TestBadInputSaysWhatToType(t *testing.T) {
	const two = requires + thing + "resource \"null_resource\" \"n\" {}\n"
	for name, c := range map[string]struct {
		module files
		args   []string
		want   string
	}{
		"no module":           {files{"README.md": ""}, nil, "has no .tf files"},
		"terragrunt":          {files{"main.tf": requires + thing, "terragrunt.hcl": ""}, nil, "is a Terragrunt unit"},
		"syntax":              {files{"main.tf": "resource {{"}, nil, "main.tf:1"},
		"not its provider":    {nil, []string{"--provider", "example/acne"}, `Did you mean "example/acme"?`},
		"unknown provider":    {files{"main.tf": "resource \"nosuch_thing\" \"x\" {}\n"}, nil, "hashicorp/nosuch"},
		"unknown version":     {nil, []string{"--bad", "1.1.5"}, "The nearest are 1.0.0, 1.1.0, 1.2.0"},
		"no version":          {nil, []string{"--good", "latest"}, "such as 3.5.0"},
		"unknown core":        {nil, []string{"--core-version", "1.8.6"}, "1.8.6"},
		"several providers":   {files{"main.tf": two}, []string{"--good", "1.0.0"}, "--provider example/acme"},
		"regular expression":  {nil, []string{"--match", "a(b"}, `a\(b`},
		"missing variable":    {files{"main.tf": requires + named}, nil, "--var name=VALUE"},
		"undeclared variable": {files{"main.tf": requires + named}, []string{"--var", "name=a", "--var", "nmae=b"}, `Did you mean "name"?`},
		"unreachable mirror":  {nil, []string{"--mirror", "/no/such/folder"}, "--mirror"},
		"kind of failure":     {nil, []string{"--fail-on", "permadif"}, `Did you mean "permadiff"?`},
		"never shows":         {nil, []string{"--fail-on", "permadiff", "--plan-only"}, "--fail-on diff"},
		"show -json":          {files{"main.tf": requires + thing, "terraform.tfstate": `{"format_version":"1.0","values":{}}`}, nil, "show -json"},
		"damaged state":       {files{"main.tf": requires + thing, "terraform.tfstate": strings.Replace(state("x", "v"), "managed", "mangled", 1)}, nil, "cannot be read by the core"},
		"scenario":            {files{"main.tf": requires + thing, "tfbisect.hcl": "\nprovder = \"acme\"\n"}, nil, `tfbisect.hcl:2: Unsupported argument`},
		"report":              {nil, []string{"--report", "out.pdf"}, ".html"},
		"flag":                {nil, []string{"--god", "1"}, "--good version"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.module == nil {
				c.module = files{"main.tf": requires + thing}
			}
			w := newWorld(t, 3, c.module, releases{"null": {"3.2.1"}})
			r := w.run(append([]string{"bisect"}, c.args...)...).exits(1).says(c.want)
			// A plan that stops before any provider starts is followed by a validation, which calls no API.
			calls := slices.DeleteFunc(w.cloud.Calls(), func(c call) bool { return c.Op == testcloud.OpSchema || c.Op == testcloud.OpValidate })
			if r.stdout != "" || len(calls) > 0 {
				t.Errorf("the cloud got %v, and stdout has %q", calls, r.stdout)
			}
			w.holds()
		})
	}
}

func TestUnreachableRegistryGivesNoVerdict(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing})
	site := testregistry.New(t)
	site.Inject("/versions", testregistry.Always, testregistry.Status(401))
	w.env, w.sources.Mirror = append(w.env, site.Env()...), ""
	if r := w.run("bisect").exits(1).says("TF_TOKEN_"); r.stdout != "" {
		t.Errorf("stdout: %s", r.stdout)
	}
}

func TestOneSlotMeansOneTrialAtATime(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	var overlaps atomic.Int32
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate && len(w.cloud.Things()) > 0 {
			overlaps.Add(1)
		}
		if from(c, testcloud.OpCreate, "1.3.0") {
			return fault{Error: "Half made", AfterCreate: true}
		}
		return fault{}
	})
	if r := w.finds("1.2.0", "1.3.0", "bisect", "--good", "1.0.0"); overlaps.Load() > 0 || len(r.Trials) > 3+6 {
		t.Errorf("%d overlaps in %d trials", overlaps.Load(), len(r.Trials))
	}
}

func TestPlansThatNoLongerMatterAreDropped(t *testing.T) {
	w := newWorld(t, 10, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		// The first round tries 1.3.0 and 1.6.0. Were the second awaited, the search would never end.
		return fault{Hang: c.Op == testcloud.OpPlan && c.Version == "1.6.0", IgnoreStop: true, Error: map[bool]string{true: "Refused"}[from(c, testcloud.OpPlan, "1.2.0")]}
	})
	r := w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--good", "1.0.0", "--parallel", "4")
	if slices.ContainsFunc(r.Trials, func(t bisect.Trial) bool { return t.Version == "1.6.0" }) {
		t.Errorf("a dropped trial is listed: %+v", r.Trials)
	}
	w.isQuiet()
}
