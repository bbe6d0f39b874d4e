package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

func TestAModuleThatMovedWithARenamedCallIsNotTheUsersOwn(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.gitModule("app", fine, failing)
	w.commits(
		commit{Tag: "start", Write: files{"main.tf": gitCall("app", "v1.0.0")}},
		commit{Write: files{"main.tf": strings.Replace(gitCall("app", "v1.1.0"), `"app"`, `"renamed"`, 1)}},
	)
	w.refusesFailing()
	w.run("check", "--plan-only", "--since", "start").exits(3).says("may come from module.renamed")
}

func TestACheckTriesTheTipOfAModulesBranch(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": gitCall("app", "main")})
	w.gitModule("app", fine)
	w.install()
	remote := testhistory.Repository{Dir: filepath.Join(w.base, "repos", "app.git")}
	w.must(remote.Replay(commit{Write: files{"modules/thing/main.tf": failing}}))
	tip, err := remote.Git("rev-parse", "HEAD")
	w.must(err)
	w.refusesFailing()
	if got := subjects(w.check(2, "--plan-only")[0]); got != "module.app "+tip {
		t.Errorf("blamed %s", got)
	}
}
