//go:build slow

package report_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/report"
)

// inspector frames the pages at a phone's width, since a page's own policy lets no script into it.
const inspector = `<!doctype html><body>%s<pre id="seen"></pre><script>
onload = () => {
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, root = page.documentElement;
    const red = frame.contentWindow.getComputedStyle(page.body).backgroundColor.match(/\d+/)[0];
    seen.textContent += [frame.name, red < 128 ? "dark" : "light", root.scrollWidth <= root.clientWidth ? "fits" : "overflows",
      page.querySelectorAll("script, img, link, iframe").length + " foreign", page.querySelector("h1").innerText].join(", ") + "\n";
    if (page.body.innerText.includes("<script>document.title='taken'</scr" + "ipt>")) seen.textContent += frame.name + " shows the script\n";
  }
};
</script>`

func TestSlowPageInChromium(t *testing.T) {
	chromium := testreleases.Tool(t, "chromium")
	pages, frames := map[string]string{}, ""
	for _, name := range []string{"found", "sweep", "check", "explain"} {
		pages["/"+name] = written(t, report.HTML, samples{strings.Join(hostile, "")}.all()[name].results...)
		frames += fmt.Sprintf(`<iframe name=%q src="/%[1]s" width="420"></iframe>`, name)
	}
	pages["/"] = fmt.Sprintf(inspector, frames)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[r.URL.Path]
		if !ok && r.URL.Path != "/favicon.ico" {
			t.Errorf("the page asks for %s", r.URL)
		}
		fmt.Fprint(w, page)
	}))
	defer server.Close()

	for setting, scheme := range []string{"dark", "light"} {
		args := []string{
			"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--user-data-dir=" + t.TempDir(), fmt.Sprint("--blink-settings=preferredColorScheme=", setting), "--dump-dom",
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		dom, err := exec.CommandContext(t.Context(), chromium, append(args, server.URL)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		seen := html.UnescapeString(regexp.MustCompile(`(?s)<pre id="seen">.*?</pre>`).FindString(string(dom)))
		for name, headline := range map[string]string{
			"found": "example/acme 1.2.0 broke it.", "sweep": "example/acme 1.2.0 broke it.", "check": "7 modules: 1 new regression", "explain": "The plan changes 1 resource.",
		} {
			contains(t, seen, fmt.Sprintf("%s, %s, fits, 0 foreign, %s", name, scheme, headline), name+" shows the script")
		}
	}
}
