package report_test

import (
	"encoding/json"
	"encoding/xml"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/report"
)

var hostile = []string{
	"<script>document.title='taken'</script>", `"><img src=x onerror=alert(1)>`, "</pre></details></title></style>", "]]><!--", "&lt;&#0;",
	"\n```\n# heading\n", "\n~~~\n", "`", "``", " `<b>` ", "|", `\|`, `\`, "[link](https://example.com)", " ![](x) ", " https://example.com ", " www.example.com ",
	" @someone ", " a@example.com ", " #12 ", "*a* _b_ ~~c~~", "\n\n- item\n", "\n---\n", "\n::error::taken\n", "\n \u00a0::add-mask x::a\n", "\r::stop-commands::x", "##[error]taken",
	"\x1b[2J\x00\u202e", "%0A%s", "'; echo taken; '", "$(echo taken)", " ", "\n", "\xff",
}

func (s samples) everything() map[string]sample {
	all := s.all()
	all["leftovers"] = sample{results: []*bisect.Result{s.leftovers()}}
	return all
}

var (
	tag       = regexp.MustCompile(`<[^\s>]*(?:\s+[\w-]+="[^"]*")*`)
	value     = regexp.MustCompile(`="[^"]*"`)
	codeSpan  = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	mention   = regexp.MustCompile(`@\w|#\d`)
	command   = regexp.MustCompile(`(?m)^[\s\p{Z}]*::(error|add-mask|stop-commands)( .*)?::|##\[|[\x00\x1b\r\x{202e}]`)
	ownLink   = regexp.MustCompile(`<a href="https://example.com/compare/[^"]*">[^<]*</a>`)
	converter = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
)

// shape is what a reader's program would build from a report: its elements and their attributes' names.
func shape(t rapid.TB, format report.Format, text string) []string {
	switch format {
	case report.Markdown, report.Comment:
		var out strings.Builder
		if err := converter.Convert([]byte(text), &out); err != nil {
			t.Fatal(err)
		}
		if text = ownLink.ReplaceAllString(codeSpan.ReplaceAllString(out.String(), ""), ""); mention.MatchString(text) {
			t.Errorf("GitHub would link %q in:\n%s", mention.FindString(text), text)
		}
	case report.JUnit:
		if err := xml.Unmarshal([]byte(text), &struct{}{}); err != nil {
			t.Fatal(err)
		}
	case report.Text, report.JSON:
		return nil
	}
	return tag.FindAllString(value.ReplaceAllString(text, `=""`), -1)
}

func staysText(t rapid.TB, name, extra string) {
	harmless, attacked := samples{"x"}.everything()[name].results, samples{"x" + extra}.everything()[name].results
	for _, format := range append(slices.Clip(formats), report.Comment) {
		var want, got strings.Builder
		for out, results := range map[*strings.Builder][]*bisect.Result{&want: harmless, &got: attacked} {
			if err := report.Write(out, format, report.Options{}, results...); err != nil {
				t.Fatal(err)
			}
		}
		if want, got := shape(t, format, want.String()), shape(t, format, got.String()); !slices.Equal(want, got) {
			t.Errorf("%s as %s has another structure:\n%s", name, format, cmp.Diff(want, got))
		}
		// JSON is exact, so it keeps the marks that turn text around.
		if found := command.FindString(got.String()); found != "" && (format != report.JSON || found != "\u202e") {
			t.Errorf("%s as %s holds %q", name, format, found)
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	names := slices.Sorted(maps.Keys(samples{}.everything()))
	for _, name := range names {
		staysText(t, name, strings.Join(hostile, ""))
	}
	rapid.Check(t, func(t *rapid.T) {
		staysText(t, rapid.SampledFrom(names).Draw(t, "result"), strings.Join(rapid.SliceOfN(rapid.SampledFrom(hostile), 1, 6).Draw(t, "text"), ""))
	})
}

func TestHostileTextMakesNoAnnotation(t *testing.T) {
	got := render.Annotations("", samples{",line=1::" + strings.Join(hostile, "")}.checked("new"))
	if !regexp.MustCompile(`^::error file=[^,:\n]*,line=9,title=[^,:\n]*::[^\r\n\x1b]*\n$`).MatchString(got) {
		t.Errorf("not one annotation: %q", got)
	}
	contains(t, got, "%250A%25s")
}

func TestInertJSONKeepsItsMeaning(t *testing.T) {
	want := samples{"\n::error::a ##[error]b"}.found("bisect")
	var got *bisect.Result
	if err := json.Unmarshal([]byte(written(t, report.JSON, want)), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestShellPassesArgumentsOn(t *testing.T) {
	sh, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("needs a POSIX shell")
	}
	args := []string{"", "a b", "*", "~", "it's", "$(echo taken)", "`echo taken`", `\`, "a\n::error::b", "##[error]c"}
	line := render.Shell(append([]string{"printf", "<%s>"}, args...))
	got, err := exec.CommandContext(t.Context(), sh, "-c", render.Inert(line)).Output()
	if want := "<" + strings.Join(args, "><") + ">"; err != nil || string(got) != want {
		t.Errorf("%s\nprints %q (%v), want %q", line, got, err, want)
	}
}
