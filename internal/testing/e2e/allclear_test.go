package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACheckThatFindsNoObjectCannotTell(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v"), lockFile: lock("example/acme", "1.0.0")})
	w.run("check").exits(3).says("finds none of its objects", "right account")
}

func TestAnObjectThatChangedOutsideIsNamedFirst(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")})
	w.cloud.Put("x", "by hand")
	w.run("bisect").says("acme_thing.x has changed outside Terraform")
}

func TestACheckNamesWhatItLacksOfARemoteWorkspace(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": "terraform {\n" + strings.NewReplacer("; ", "\n", "{ ", "{\n", " }", "\n}").Replace(fmt.Sprintf(cloudBlock, "prod")) + "\n}\n" +
		requires + thing + "variable \"size\" { default = 1 }\nvariable \"zone\" { default = 1 }\n"})
	w.cloud.Put("x", "v")
	rest := standIn(t).Config.Handler
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		text, known := map[string]string{
			"organizations/org/workspaces/prod":            `{"data":{"id":"ws-prod","type":"workspaces","attributes":{"name":"prod","terraform-version":"latest","execution-mode":"remote"}}}`,
			"workspaces/ws-prod/vars":                      `{"data":[{"attributes":{"key":"size","category":"terraform"}},{"attributes":{"key":"unused","category":"terraform"}}]}`,
			"workspaces/ws-prod/varsets":                   `{"data":[],"meta":{"pagination":{"next-page":2}}}`,
			"workspaces/ws-prod/varsetspage%5Bnumber%5D=2": `{"data":[{"id":"set"}]}`,
			"varsets/set/relationships/vars":               `{"data":[{"attributes":{"key":"TF_VAR_zone","category":"env"}}]}`,
		}[strings.TrimPrefix(r.URL.Path, "/api/v2/")+r.URL.RawQuery]
		if known && r.Method == http.MethodGet && r.Header.Get("Authorization") == "Bearer made-up" {
			io.WriteString(reply, text)
			return
		}
		rest.ServeHTTP(reply, r)
	}))
	t.Cleanup(server.Close)
	config := filepath.Join(t.TempDir(), "cli.tfrc")
	w.must(os.WriteFile(config, fmt.Appendf(nil, "host \"tfe.test\" {\n  services = { \"tfe.v2\" = \"%s/api/v2/\" }\n}\ncredentials \"tfe.test\" {\n  token = \"made-up\"\n}\n", server.URL), 0o600))
	w.env = append(w.env, "TF_CLI_CONFIG_FILE="+config)
	w.run("check").exits(3).says("--var-file for size, zone")
	w.run("check", "--var", "size=2", "--var", "zone=2").exits(0)
}
