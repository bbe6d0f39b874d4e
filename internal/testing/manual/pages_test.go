// Package manual_test keeps the README and the manual true. It runs their console blocks in the sample repository,
// and checks their other examples, their links, and the flags and files that they name.
package manual_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mattn/go-shellwords"

	"github.com/tfbisect/tfbisect/internal/cli"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/scenario"
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	inlineCode = regexp.MustCompile("`([^`\n]+)`")
	link       = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug  = regexp.MustCompile(`[^\w -]`)
	invocation = regexp.MustCompile(`(?m)(?:^|[|(] ?)tfbisect ([^|#)\n]+)`)
	flagName   = regexp.MustCompile(`^--[a-z-]+`)
	fileName   = regexp.MustCompile(`[\w/]+\.tf\w*`)
	sourcePath = regexp.MustCompile(`^(internal|bisect|scenario|cmd)/[\w/.]+$`)
)

type page struct{ name, path, text string }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func pages(t *testing.T) (all []page) {
	t.Helper()
	root := testreleases.Root(t)
	for _, pattern := range []string{"*.md", "docs/*.md", "sample/README.md", "fixtures/README.md"} {
		names, err := fs.Glob(os.DirFS(root), pattern)
		must(t, err)
		for _, name := range names {
			path := filepath.Join(root, name)
			all = append(all, page{name, path, read(t, path)})
		}
	}
	return all
}

func (p page) blocks(language string) (bodies []string) {
	for _, match := range codeBlock.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			bodies = append(bodies, match[2])
		}
	}
	return bodies
}

// captured lists what a pattern's first group matches outside the code blocks of a text.
func captured(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		found = append(found, match[1])
	}
	return found
}

func TestLinksResolve(t *testing.T) {
	for _, p := range pages(t) {
		for _, target := range captured(link, p.text) {
			name, anchor, _ := strings.Cut(target, "#")
			path := p.path
			if name != "" {
				path = filepath.Join(filepath.Dir(p.path), name)
			}
			isTarget := func(title string) bool {
				return anchor == strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
			}
			if _, err := os.Stat(path); err != nil || anchor != "" && !slices.ContainsFunc(captured(heading, read(t, path)), isTarget) {
				t.Errorf("%s links to %s, which does not exist", p.name, target)
			}
		}
	}
}

// help parses a command line with the real flags, and runs nothing.
func help(t *testing.T, args ...string) (text string, ok bool) {
	// At the end, --help could be taken for another flag's value.
	firstFlag := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if firstFlag < 0 {
		firstFlag = len(args)
	}
	var out bytes.Buffer
	code := cli.Main(t.Context(), cli.Process{Args: slices.Insert(args, firstFlag, "--help"), Stdout: &out, Stderr: &out})
	return out.String(), code == 0
}

func TestCommandsParse(t *testing.T) {
	for _, p := range pages(t) {
		code := strings.Join(append(p.blocks("sh"), captured(inlineCode, p.text)...), "\n")
		for _, match := range invocation.FindAllStringSubmatch(code, -1) {
			args, err := shellwords.Parse(match[1])
			must(t, err)
			if text, ok := help(t, args...); !ok {
				t.Errorf("%s has tfbisect %s: %s", p.name, match[1], text)
			}
		}
	}
}

func TestNamedFlagsAndFilesExist(t *testing.T) {
	var flags []string
	for _, command := range []string{"bisect", "check", "reduce", "upgrade-path", "run", "explain", "cleanup", "worker", "cache prune"} {
		text, _ := help(t, strings.Fields(command)...)
		flags = append(flags, strings.Fields(text)...)
	}
	for _, p := range pages(t) {
		for _, code := range captured(inlineCode, p.text) {
			if name := flagName.FindString(code); name != "" && !slices.Contains(flags, name) && p.name != "CHANGELOG.md" {
				t.Errorf("%s names %s, which is no flag", p.name, name)
			}
			if _, err := os.Stat(filepath.Join(testreleases.Root(t), code)); err != nil && sourcePath.MatchString(code) {
				t.Errorf("%s names %s, which does not exist", p.name, code)
			}
		}
	}
}

func TestHCLBlocksLoad(t *testing.T) {
	for _, p := range pages(t) {
		for _, body := range p.blocks("hcl") {
			dir, files := t.TempDir(), fstest.MapFS{scenario.FileName: {Data: []byte(body)}, "v3/main.tf": {}}
			for _, name := range fileName.FindAllString(body, -1) {
				files[name] = &fstest.MapFile{}
			}
			must(t, os.CopyFS(dir, files))
			if _, err := scenario.Load(dir); err != nil {
				t.Errorf("%s: %v\n%s", p.name, err, body)
			}
		}
	}
}

// The console blocks compile and run the sample's Go files, so an excerpt of those is known to work.
func TestGoBlocksAreFromTheSample(t *testing.T) {
	repo := filepath.Join(testreleases.Root(t), "sample", "repo")
	source := read(t, filepath.Join(repo, "tools", "whatbroke", "main.go")) + read(t, filepath.Join(repo, "tests", "token_test.go"))
	for _, p := range pages(t) {
		for _, body := range p.blocks("go") {
			if !strings.Contains(source, body) {
				t.Errorf("%s has Go code that the sample lacks:\n%s", p.name, body)
			}
		}
	}
}
