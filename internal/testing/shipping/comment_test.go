package shipping_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

type comment struct {
	ID   int
	Body string
	User struct{ Login, Type string }
}

// gitHub stands in for the part of GitHub's API that holds the comments of pull request 7.
type gitHub struct {
	mu       sync.Mutex
	comments []comment
}

func (g *gitHub) serve(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /repos/team/infra/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		page, _ := strconv.Atoi(r.FormValue("page"))
		_ = json.NewEncoder(w).Encode(g.comments[min(len(g.comments), (page-1)*size):min(len(g.comments), page*size)])
	})
	mux.HandleFunc("POST /repos/team/infra/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		c := comment{ID: len(g.comments) + 1}
		c.User.Login, c.User.Type = "github-actions[bot]", "Bot"
		_ = json.NewDecoder(r.Body).Decode(&c)
		g.comments = append(g.comments, c)
		_ = json.NewEncoder(w).Encode(c)
	})
	mux.HandleFunc("PATCH /repos/team/infra/issues/comments/{id}", func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		_ = json.NewDecoder(r.Body).Decode(&g.comments[id-1])
		_ = json.NewEncoder(w).Encode(g.comments[id-1])
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if r.Header.Get("Authorization") != "Bearer made-up" {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestActionKeepsOneCommentFromARegressionToItsFix(t *testing.T) {
	workspace, temp, api := t.TempDir(), t.TempDir(), &gitHub{}
	with := map[string]string{"pull-request": "true", "github-token": "made-up", "reports": filepath.Join(temp, "fix.patch"), "args": strings.Join(nightly(t, workspace), "\n")}
	repo := testhistory.Repository{Dir: workspace}
	must(t, repo.Replay(testhistory.Commit{Tag: "base"}, testhistory.Commit{Replace: map[string][2]string{".terraform.lock.hcl": {`"2.2.0"`, `"2.8.0"`}}}))
	_, err := repo.Git("update-ref", "refs/remotes/origin/main", "base")
	must(t, err)
	write(t, filepath.Join(temp, "event.json"), `{"pull_request": {"number": 7}}`)
	env := []string{"GITHUB_BASE_REF=main", "GITHUB_API_URL=" + api.serve(t), "GITHUB_REPOSITORY=team/infra", "GITHUB_EVENT_PATH=" + filepath.Join(temp, "event.json")}
	run := func(id string, code int) string {
		t.Helper()
		script, runner := actionStep(t, id, workspace, temp, with)
		runner.env = append(runner.env, env...)
		stdout, _ := runner.exits(code, "bash", "-c", script)
		return stdout
	}
	const others = 130
	for id := range others {
		api.comments = append(api.comments, comment{ID: id + 1, User: struct{ Login, Type string }{"someone", "User"}})
	}

	run("check", 2)
	run("comment", 0)
	contains(t, api.comments[others].Body, "2.4.2 broke it", "would be empty", "```diff", "allowedVersions")
	copied := api.comments[others].Body
	api.comments[0].Body = copied

	shell{T: t, dir: workspace}.run("git", "apply", filepath.Join(temp, "fix.patch"))
	run("check", 0)
	run("comment", 0)
	if contains(t, api.comments[others].Body, "clean"); len(api.comments) != others+1 || api.comments[0].Body != copied {
		t.Errorf("there are %d comments, and the one that copied ours reads %q", len(api.comments), api.comments[0].Body)
	}

	with["args"] = "--no-such-flag"
	run("check", 1)
	run("comment", 0)
	contains(t, api.comments[others].Body, "did not finish")
	with["github-token"] = "of-a-fork"
	contains(t, run("comment", 0), "::warning ", "403")
}

func TestEachLegOfAMatrixKeepsItsOwnComment(t *testing.T) {
	temp, api := t.TempDir(), &gitHub{}
	write(t, filepath.Join(temp, "event.json"), `{"pull_request": {"number": 7}}`)
	env := []string{"GITHUB_API_URL=" + api.serve(t), "GITHUB_REPOSITORY=team/infra", "GITHUB_EVENT_PATH=" + filepath.Join(temp, "event.json")}
	for i, leg := range []string{"dev", "prod", "dev"} {
		write(t, filepath.Join(temp, "tfbisect-comment.md"), "answer "+strconv.Itoa(i))
		script, runner := actionStep(t, "comment", temp, temp, map[string]string{"github-token": "made-up", "comment-key": "{\n  \"stage\": \"" + leg + "\"\n}"})
		runner.env = append(runner.env, env...)
		runner.exits(0, "bash", "-c", script)
	}
	if len(api.comments) != 2 {
		t.Fatalf("the comments are %+v", api.comments)
	}
	contains(t, api.comments[0].Body, "answer 2", "dev")
	contains(t, api.comments[1].Body, "answer 1", "prod")
}
