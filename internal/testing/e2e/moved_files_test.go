package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

// valued is a commit that gives the thing a value.
func valued(tag, value string) commit {
	return commit{Tag: tag, Write: files{"main.tf": requires + strings.Replace(thing, `"v"`, fmt.Sprintf("%q", value), 1)}}
}

// live is a module whose one thing has the value v, in the cloud and in the state.
func live(t *testing.T, releases int) *world {
	w := newWorld(t, releases, files{"terraform.tfstate": state("x", "v")})
	w.cloud.Put("x", "v")
	return w
}

func TestAnotherEditOfTheSameAttributeIsNotTheFailure(t *testing.T) {
	w := live(t, 1)
	w.commits(valued("start", "v"), valued("", "a"), valued("", "b"), valued("", "c"), valued("reverted", "v"), valued("guilty", "d"))
	for _, since := range []string{"start", "HEAD~3"} {
		if got := subjects(w.json(0, "bisect", "--since", since)); got != "git guilty" {
			t.Errorf("since %s it blames %s", since, got)
		}
	}
}

func TestACommitIsFoundThoughThenLacksTheResource(t *testing.T) {
	w := live(t, 1)
	w.commits(commit{Tag: "start", Write: files{"main.tf": requires}}, valued("added", "v"), commit{Write: files{"notes.tf": "# Nothing.\n"}}, valued("guilty", "d"))
	if got := subjects(w.json(0, "bisect", "--since", "start")); got != "git guilty" {
		t.Errorf("blamed %s", got)
	}
}

func TestANewResourceIsNoFailureAndHidesNone(t *testing.T) {
	w := live(t, 3)
	w.commits(commit{Lock: acmeAt("1.0.0"), Write: files{"main.tf": requires + thing}})
	w.write(files{"new.tf": apart})
	w.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})
	if got := subjects(w.json(0, "bisect")); got != "acme 1.2.0" {
		t.Errorf("blamed %s", got)
	}
}

func TestAProviderIsSearchedWithTodaysFiles(t *testing.T) {
	w := live(t, 3)
	start := valued("start", "old")
	start.Lock = acmeAt("1.0.0")
	w.commits(start, valued("", "v"), commit{Lock: acmeAt("1.2.0")})
	w.breaks(testcloud.OpRead, "1.2.0", fault{Error: "Cannot be read"})
	w.run("bisect", "--since", "start").exits(0).says("1.2.0 broke it", "Pin the last good release. Change").hides("Also seen")
}

func TestNowHasTheWorkingTreesFilesWhenOnlyARefWasDropped(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.gitModule("app", thingCalled("good"), thingCalled("bad"))
	w.commits(
		commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": requires + gitCall("app", "v1.0.0")}},
		commit{Tag: "unpinned", Replace: map[string][2]string{"main.tf": {"?ref=v1.0.0", ""}}},
	)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"bad": "1.0.0"})
	if got := subjects(w.json(0, "bisect", "--plan-only", "--since", "start")); got != "git unpinned" {
		t.Errorf("blamed %s", got)
	}
}

func TestAnEarlierCommitWritesNoOtherFileOutsideTheCopy(t *testing.T) {
	w := newWorld(t, 1, files{"keep.zip": "mine"}, releases{"archive": {"2.4.1"}})
	archive := func(to string) string {
		return fmt.Sprintf("data \"archive_file\" \"z\" {\n  type = \"zip\"\n  source_file = \"main.tf\"\n  output_path = %q\n}\n", to)
	}
	w.commits(
		commit{Tag: "start", Write: files{"main.tf": thingCalled("good"), "zip.tf": archive(filepath.Join(w.dir, "keep.zip"))}},
		commit{Write: files{"main.tf": thingCalled("bad"), "zip.tf": archive(filepath.Join(t.TempDir(), "scratch.zip"))}},
	)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"bad": "1.0.0"})
	// Running checks that the user's files stay as they are.
	w.run("bisect", "--plan-only", "--since", "start").exits(3).says("goes beyond what was approved")
}

func TestAnEarlierCommitsOtherCommandIsInTheApproval(t *testing.T) {
	w := newWorld(t, 1, nil)
	running := func(command string) files {
		return files{"main.tf": requires + thing + fmt.Sprintf("resource \"terraform_data\" \"d\" {\n  provisioner \"local-exec\" { command = %q }\n}\n", command)}
	}
	w.commits(commit{Tag: "start", Write: running("echo then")}, commit{Write: running("echo now")})
	shown := w.run("bisect", "--since", "start", "--dry-run").exits(0).says("with git ").stdout
	if n := strings.Count(shown, "has a provisioner"); n != 2 {
		t.Errorf("%d provisioners are shown:\n%s", n, shown)
	}
}
