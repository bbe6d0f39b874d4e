package report_test

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/report"
)

func TestEveryResultInEveryFormat(t *testing.T) {
	for name, s := range (samples{}).all() {
		for _, format := range []report.Format{report.Text, report.Markdown, report.JUnit, report.HTML} {
			t.Run(name+"/"+string(format), func(t *testing.T) { contains(t, written(t, format, s.results...), s.says...) })
		}
	}
}

// The CLI lists leftovers on stderr, so text leaves them out.
func TestLeftoversShowInFiles(t *testing.T) {
	for _, format := range formats[1:] {
		contains(t, written(t, format, samples{}.leftovers()), "acme_thing.stuck", "in use")
	}
}

func TestWriteRefuses(t *testing.T) {
	r := samples{}.found("bisect")
	for name, err := range map[string]error{
		"no result":   report.Write(io.Discard, report.HTML, report.Options{}),
		"two results": report.Write(io.Discard, report.HTML, report.Options{}, r, r),
		"a format":    report.Write(io.Discard, "pdf", report.Options{}, r),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestText(t *testing.T) {
	want := `example/acme 1.2.0 broke it.

  last good   1.1.0
  first bad   1.2.0
  compare     https://example.com/compare/v1.1.0...v1.2.0

  1.0.0 ·✓A?B 1.4.0

  · 1.0.0          not tried
  ✓ 1.1.0          good
  A 1.2.0          bad: error on acme_thing.x: Too long
  ? 1.3.0          untestable: cannot load
  B 1.4.0          bad: acme_thing.y is replaced

Error in 1.2.0
  Too long
  with acme_thing.x (main.tf:9)
  │ At most 72 bytes

Also seen
  1.4.0: acme_thing.y is replaced

What to do
  Pin it

    version = 1.1.0
    tfbisect sweep app

Note: outputs are not compared.
3 trials in 4s: apply, then plan, from empty state. Held: Terraform 1.8.5, example/other 2.1.0.
Repeat: tfbisect bisect app
`
	r := samples{}.found("sweep")
	if diff := cmp.Diff(want, written(t, report.Text, r)); diff != "" {
		t.Error(diff)
	}
	var coloured strings.Builder
	if err := report.Write(&coloured, report.Text, report.Options{Color: true}, r); err != nil {
		t.Fatal(err)
	}
	contains(t, coloured.String(), "\x1b[31m1.2.0\x1b[0m")
	if diff := cmp.Diff(want, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured.String(), "")); diff != "" {
		t.Errorf("colour changes more than the colour:\n%s", diff)
	}
}

func TestMarkdownFillsABugForm(t *testing.T) {
	contains(t, written(t, report.Markdown, samples{}.found("bisect")),
		"### Versions\n\n- example/acme 1.2.0\n- Terraform 1.8.5\n- example/other 2.1.0\n\nThe newest candidate, 1.4.0, was tried and is bad.",
		"### Affected resources\n\n- `acme_thing`, as `acme_thing.x`", "### Configuration\n\n```hcl\nresource acme_thing x {}\n```",
		"### Expected behavior\n\nThere is no error on `acme_thing.x`, as with 1.1.0.", "### Actual behavior\n\n```text\nToo long\n",
		"### Steps to reproduce\n\nWith example/acme 1.2.0: apply, then plan, from empty state.\n\n```sh\ntfbisect bisect app\n```")
}

func TestJUnitPassesOnlyWhatWorks(t *testing.T) {
	all := samples{}.all()
	all["leftovers"] = sample{results: []*bisect.Result{samples{}.leftovers()}, junit: ".E"}
	for name, s := range all {
		var got struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
			Cases    []struct {
				Failure []string `xml:"failure"`
				Error   []string `xml:"error"`
				Skipped []string `xml:"skipped"`
				Output  []string `xml:"system-out"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal([]byte(written(t, report.JUnit, s.results...)), &got); err != nil {
			t.Fatal(err)
		}
		signs := ""
		for _, c := range got.Cases {
			signs += strings.Repeat("F", len(c.Failure)) + strings.Repeat("E", len(c.Error)) + strings.Repeat("S", len(c.Skipped)) + strings.Repeat(".", len(c.Output))
		}
		if signs != s.junit || got.Tests != len(signs) || got.Failures != strings.Count(signs, "F") || got.Errors != strings.Count(signs, "E") {
			t.Errorf("%s: got %s in %+v, want %s", name, signs, got, s.junit)
		}
	}
}

func TestHTMLFoldsUntriedReleases(t *testing.T) {
	r := samples{}.found("bisect")
	for i := range 300 {
		r.Releases = append(r.Releases, bisect.Release{Version: release.Version(fmt.Sprintf("2.%d.0", i))})
	}
	contains(t, written(t, report.HTML, r), "300 more</b><code>2.0.0 to 2.299.0", "✓</b><code>1.1.0</code><small>#3<")
}

func TestHTMLSetsModulesAgainstProviders(t *testing.T) {
	var got []string
	for _, m := range regexp.MustCompile(`class="cell [a-z]*"><b>(.*?)</b>`).FindAllStringSubmatch(written(t, report.HTML, samples{}.all()["check"].results...), -1) {
		got = append(got, m[1])
	}
	want := []string{"✗ bad from 1.2.0", "✓ works", "! bad from 1.2.0, known", "✓ works", "✓ fixed", "✓ works", "✓ works", "✓ works", "· not seen to work", "· not seen to work"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnnotations(t *testing.T) {
	results := append(samples{}.all()["check"].results, samples{}.leftovers())
	want := []string{
		"::error title=clean%3A leftovers::",
		"::error file=new/main.tf,line=9,title=new%3A new regression::",
		"::warning file=known/main.tf,line=9,title=known%3A known regression::",
		"::error file=broken/zone.tf,line=3,title=broken%3A broken::",
		"::error title=unknown%3A unknown::",
		"::error title=error%3A error::",
		"::notice title=fixed%3A fixed::",
	}
	if diff := cmp.Diff(want, regexp.MustCompile(`(?m)^::.*?::`).FindAllString(render.Annotations("", results...), -1)); diff != "" {
		t.Error(diff)
	}

	r, root := samples{}.found("bisect"), t.TempDir()
	contains(t, render.Annotations(root, r), "::notice title=")
	r.Module = filepath.Join(root, "a,b")
	contains(t, render.Annotations(root, r), "::notice file=a%2Cb/main.tf,line=9,")
	r.Failure.Evidence.Source.File = ".terraform/modules/remote/main.tf"
	contains(t, render.Annotations(root, r), "::notice title=")
}

func TestOnlyTheTerminalCutsAMessageShort(t *testing.T) {
	r := &bisect.Result{Command: "bisect", Outcome: bisect.AlwaysBad, Failure: &bisect.Failure{
		Evidence: finding.Finding{Kind: finding.Error, Summary: "Refused", Detail: strings.Repeat("a line\n", 40) + "the last line"},
	}}
	for format, want := range map[report.Format]bool{report.Text: false, report.Markdown: true, report.JUnit: true} {
		var out strings.Builder
		if err := report.Write(&out, format, report.Options{}, r); err != nil || strings.Contains(out.String(), "the last line") != want {
			t.Errorf("%s: %v\n%s", format, err, &out)
		}
	}
}
