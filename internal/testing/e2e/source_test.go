package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
)

const changelog = `## 1.4.0 (May 4, 2026)
* provider: Retry more often
## 1.3.0 (April 3, 2026)
BUG FIXES:
* resource/acme_thing: Can be planned again
## 1.2.0 (March 2, 2026)
* resource/acme_thing: Check <b>more</b> [here](https://elsewhere.example) @team (#14)
* resource/acme_other: Unrelated
`

// actingAs is the source of a provider that does as one release of the test cloud's.
func actingAs(t *testing.T, version string) files {
	const source = "package main\n\nimport (\n\t\"os\"\n\t\"syscall\"\n)\n\nfunc main() { panic(syscall.Exec(%q, []string{%q}, os.Environ())) }\n"
	return files{"go.mod": "module acme\n\ngo 1.21\n", "main.go": fmt.Sprintf(source, testcloud.ProviderBinary(t), "terraform-provider-acme_v"+version)}
}

// withSource is a world in which acme is bad in 1.2.0 and again from 1.4.0. These commits lie between 1.1.0 and 1.2.0.
func withSource(t *testing.T, commits func() []commit) (*world, testhistory.Repository) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		if from(c, testcloud.OpPlan, "1.2.0") && c.Version != "1.3.0" {
			return fault{Error: "Cannot be planned"}
		}
		return fault{}
	})
	repo := testhistory.Repository{Dir: filepath.Join(w.base, "repos", "acme.git")}
	w.must(repo.Replay(slices.Concat([]commit{{Tag: "v1.1.0", Write: actingAs(t, "1.1.0")}}, commits(), []commit{{Tag: "v1.2.0"}, {Write: files{"CHANGELOG.md": changelog}}})...))
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	w.must(err)
	w.env = append(append(w.env, "GOCACHE="+strings.TrimSpace(string(goCache))), testhistory.Redirect(filepath.Dir(repo.Dir))...)
	return w, repo
}

const acmeSource = "--source=" + testhistory.ModuleHost + "acme.git"

var searchesSource = []string{"bisect", "--good=1.0.0", "--bad=1.2.0", acmeSource}

func TestABoundaryHasItsNotesAndSuspectsAndANotedFixIsTried(t *testing.T) {
	w, _ := withSource(t, func() []commit {
		return []commit{{Message: "Explain <i>Read</i> (#11)", Write: files{"resource_thing.go": "package main\n"}}, {Message: "Unrelated (#12)"}, {Message: "Check (#14)"}}
	})
	page := filepath.Join(w.TempDir(), "report.html")
	w.run(append(searchesSource, "--plan-only", "--report", page)...).exits(0).
		says("not proof", "acme_thing: Check <b>more</b> here", "(#11)", "Check (#14)", "git.example/acme/pull/11", "acme/compare/v1.1.0...v1.2.0", "Upgrade to 1.3.0").
		hides("Unrelated", "Retry more often")
	if html, _ := os.ReadFile(page); !strings.Contains(string(html), "&lt;i&gt;Read") || strings.Contains(string(html), "<b>more") {
		t.Error("the page does not keep the repository's text as text")
	}
	w.run(append(searchesSource, "--format=markdown")...).exits(0).says("`resource/acme_thing: Check <b>more</b> here @team (#14)`", "name a fix, which was not tried").hides("Upgrade to 1.3.0")
}

func TestAMissingRepositoryOrTagCostsOnlyANote(t *testing.T) {
	w, repo := withSource(t, func() []commit { return nil })
	if r := w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--bad=1.2.0", "--source="+testhistory.ModuleHost+"gone.git"); len(r.Notes) != 1 {
		t.Errorf("the notes are %q", r.Notes)
	}
	_, err := repo.Git("tag", "-d", "v1.1.0")
	w.must(err)
	if b := w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--bad=1.2.0", "--source", repo.Dir).Boundaries[0]; b.Compare != "" || len(b.Notes) != 1 {
		t.Errorf("the boundary is %+v", b)
	}
	w.run("bisect", "--plan-only", "--to-commit").exits(1).says("pass --source")
}

func TestToCommitFindsACommitThatIsNoSuspect(t *testing.T) {
	w, repo := withSource(t, func() []commit {
		return []commit{
			{Message: "A suspect", Write: files{"resource_thing.go": "package main\n"}}, {Write: files{"a.md": ""}}, {Write: files{"b.md": ""}},
			{Tag: "unfinished", Write: files{"limit.go": "package main\nconst limit =\n"}},
			{Tag: "guilty", Message: "Bump a dependency (#15)", Write: actingAs(t, "1.2.0"), Remove: []string{"limit.go"}}, {Write: files{"c.md": ""}},
		}
	})
	args := append(slices.Clone(searchesSource), "--plan-only", "--to-commit")
	w.run(append([]string{"!"}, args...)...).exits(1).says("unsigned code").hides("building")
	first := w.run(append(args, "--format=markdown")...).exits(0).says("building acme at commit", "Bump a dependency (#15)", "acme/pull/15")
	ids, err := repo.Git("rev-parse", "unfinished", "guilty")
	w.must(err)
	c := w.finds("1.1.0", "1.2.0", args...).Boundaries[0].Commit
	if c == nil || c.Before+"\n"+c.After != ids || !slices.Equal(c.Untested, []string{c.Before}) {
		t.Fatalf("the commit is %+v\n%s", c, first.stderr)
	}
	w.run(args...).exits(0).hides("building acme at commit " + c.After[:10])
}

func TestToCommitNamesNoCommitIfATagsBuildIsNotLikeItsRelease(t *testing.T) {
	w, _ := withSource(t, func() []commit { return []commit{{Message: "Nothing"}} })
	r := w.finds("1.1.0", "1.2.0", append(slices.Clone(searchesSource), "--plan-only", "--to-commit")...)
	if contains(t, fmt.Sprint(r.Notes), "do not do as the releases do"); r.Boundaries[0].Commit != nil {
		t.Errorf("the commit is %+v", r.Boundaries[0].Commit)
	}
}

func TestAGitModulesBoundaryListsItsCommits(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": "module \"m\" {\n  source = \"git::" + testhistory.ModuleHost + "m.git//modules/thing?ref=v1.1.0\"\n}\n"})
	w.gitModule("m", requires+thing, requires+strings.Replace(thing, `"v"`, `tonumber("v")`, 1))
	if b := w.finds("v1.0.0", "v1.1.0", "bisect", "--plan-only", "--module", "m").Boundaries[0]; len(b.Suspects) != 1 || !strings.HasSuffix(b.Compare, "m/compare/v1.0.0...v1.1.0") {
		t.Errorf("the boundary is %+v", b)
	}
}

func TestOnlyAPublicRegistrysRepositoryIsReadUnasked(t *testing.T) {
	w, repo := withSource(t, func() []commit { return nil })
	site := testregistry.New(t)
	for _, v := range []string{"1.1.0", "1.2.0"} {
		site.PublishProvider(testregistry.Provider{Source: "example/acme", Version: v, Archive: testregistry.Zip(t, executable(t, "terraform-provider-acme_v"+v))})
	}
	w.env = slices.Concat(w.env, site.Env(), []string{"GIT_CONFIG_KEY_0=url.file://" + repo.Dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://git.example.com/example/acme"})
	w.run("bisect", "--plan-only", "--bad=1.2.0").exits(0).hides("Check <b>more", "repository")
	w.sources.Mirror = ""
	w.run("bisect", "--plan-only").exits(0).says("Check <b>more")
	w.write(files{"main.tf": strings.Replace(requires, "example/", site.Host()+"/example/", 1) + thing})
	w.run("bisect", "--plan-only").exits(0).says("1.2.0 broke it").hides("Check <b>more", "repository")
}

func executable(t *testing.T, name string) testregistry.File {
	built, err := os.Open(testcloud.ProviderBinary(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = built.Close() })
	return testregistry.File{Name: name, Content: built}
}

func TestARepositoryThatNeverAnswersCostsOnlyANote(t *testing.T) {
	w, _ := withSource(t, func() []commit { return nil })
	// Closing the server waits for git to hang up.
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	r := w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--bad=1.2.0", "--source", server.URL+"/acme.git")
	contains(t, fmt.Sprint(r.Notes), "took too long")
}
