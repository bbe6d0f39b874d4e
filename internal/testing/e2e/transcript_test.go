package e2e_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

var update = flag.Bool("update", false, "write what the commands print into testdata/transcripts")

// TestTranscripts pins all that whole commands print. A script's files below module/ are the module, and acme has the
// releases 1.0.0 to 1.7.0. Scripts have two commands of their own:
//
//	fault OP NAME VERSIONS error|drift|replace|panic [TEXT]   gives an operation on one thing a fault in some releases
//	tfbisect CODE ARGS...                                     runs a command, which must exit with CODE
func TestTranscripts(t *testing.T) {
	t.Parallel()
	scripts, _ := filepath.Glob("testdata/transcripts/*.txtar")
	for _, path := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			s := &script{world: newWorld(t, 8, nil)}
			testscript.Run(t, testscript.Params{
				Files: []string{path}, UpdateScripts: *update,
				Setup: func(env *testscript.Env) error {
					return os.CopyFS(s.dir, os.DirFS(filepath.Join(env.WorkDir, "module")))
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"fault": s.fault, "tfbisect": s.tfbisect},
			})
		})
	}
}

type script struct {
	*world
	rules []faultRule
}

type faultRule struct {
	op       testcloud.Op
	name     string
	versions release.Constraint
	fault    fault
}

func (s *script) fault(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.Join(args[4:], " ")
	f, known := map[string]fault{"error": {Error: text}, "drift": {Drift: text}, "replace": {Replace: true}, "panic": {Panic: true, Error: text}}[args[3]]
	if !known {
		ts.Fatalf("%q is no kind of fault", args[3])
	}
	s.rules = append(s.rules, faultRule{testcloud.Op(args[0]), args[1], release.Constraint(args[2]), f})
	rules := slices.Clone(s.rules)
	s.cloud.OnCall(func(c call) fault {
		for _, r := range rules {
			if c.Op == r.op && c.Name == r.name && r.versions.Allows(c.Version) {
				return r.fault
			}
		}
		return fault{}
	})
}

// varying matches what differs from run to run: durations, trial ids and dates.
var varying = map[string]*regexp.Regexp{
	" TIME":    regexp.MustCompile(` +\b[\d.]+m?s\b`),
	"trial ID": regexp.MustCompile(`trial t[a-z2-7]{7}\b`),
	"DATE":     regexp.MustCompile(`\d{4}-\d\d-\d\d`),
}

// reminders are printed only on a busy machine.
var reminders = regexp.MustCompile(`(?m)^  (destroying trial|…) .*\n`)

func (s *script) tfbisect(ts *testscript.TestScript, _ bool, args []string) {
	r := s.run(args[1:]...)
	places := strings.NewReplacer(s.dir, "MODULE", s.sources.Mirror, "MIRROR", s.sources.CoreDir, "CORES", s.cache, "CACHE", ts.Getenv("WORK"), "WORK")
	steady := func(text string) string {
		text = reminders.ReplaceAllString(places.Replace(text), "")
		for word, pattern := range varying {
			text = pattern.ReplaceAllString(text, word)
		}
		return text
	}
	fmt.Fprint(ts.Stdout(), steady(r.stdout))
	fmt.Fprint(ts.Stderr(), steady(r.stderr))
	if strconv.Itoa(r.code) != args[0] {
		ts.Fatalf("exit code %d, want %s", r.code, args[0])
	}
}
