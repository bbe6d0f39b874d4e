package render

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
)

func TestBugFormsCommandNamesNoFolderOfThisMachine(t *testing.T) {
	t.Parallel()
	got := portable([]string{"tfbisect", "bisect", "/home/me/infra", "--state", "/home/me/state.json", "--bad", "1.0.0"}, "/home/me/infra")
	if diff := cmp.Diff([]string{"tfbisect", "bisect", ".", "--state", "state.json", "--bad", "1.0.0"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPathsAreWrittenFromTheModule(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"open /home/me/infra/app/key.pem: no such file": "open ./key.pem: no such file",
		`dir = "/home/me/infra/common"`:                 `dir = "../common"`,
		"/home/me/.aws/config /home/me/infra/app.":      "../../.aws/config ..",
		"/home/me/infra/app /home/me/infra/app":         ". .",
		`"cd\n/home/me/infra/app/run"`:                  `"cd\n./run"`,
		"/home/me/infra/app2":                           "../app2",
		"/home/ubuntu /srv/home/me /home/meg":           "/home/ubuntu /srv/home/me /home/meg",
	} {
		if got := fromModule(text, "/home/me/infra/app"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestBugFormNamesNoFolderOfThisMachine(t *testing.T) {
	t.Parallel()
	repository := t.TempDir()
	secret := filepath.Join(repository, "keys", "id.pem")
	r := &bisect.Result{
		Command: "bisect", Module: filepath.Join(repository, "app"), Subject: "registry.terraform.io/hashicorp/local", Outcome: bisect.AlwaysBad,
		Configuration: `filename = "` + secret + `"`,
		Failure:       &bisect.Failure{Evidence: finding.Finding{Kind: finding.Error, Summary: "Read failed", Detail: "open " + secret}},
		Trials:        []bisect.Trial{{Version: "1.0.0", Reason: "open " + secret}},
		Repeat:        []string{"tfbisect", "bisect", "--var", "key=" + secret},
	}
	if form := Markdown([]*bisect.Result{r}); strings.Contains(form, repository) || strings.Count(form, "../keys/id.pem") < 4 {
		t.Error(form)
	}
}
