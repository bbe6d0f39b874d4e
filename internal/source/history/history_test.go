package history_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/release"
)

type (
	commit = testhistory.Commit
	files  = map[string]string
)

func locked(v release.Version) map[string]release.Version {
	return map[string]release.Version{"null": v}
}

func calling(ref string) string {
	return "module \"m\" {\n  source = \"git::https://git.example/m.git?ref=" + ref + "\"\n}\n"
}

// read gives the titles of the points, those of the thens with their cores, and what each stored commit changes.
func read(t *testing.T, repo testhistory.Repository, since string) string {
	t.Helper()
	dir, _ := filepath.EvalSymlinks(repo.Dir)
	changes := map[release.Version][]string{}
	h, err := history.Read(t.Context(), history.Options{
		Dir: dir, Covered: []string{dir}, Core: release.Terraform, Since: since, Env: []string{"PATH=" + os.Getenv("PATH")},
		Store: func(id release.Version, diff tree.Edit) error {
			for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(diff.Write)), maps.Keys(diff.Links)) {
				changes[id] = append(changes[id], "+"+filepath.Base(path))
			}
			for _, path := range diff.Remove {
				changes[id] = append(changes[id], "-"+filepath.Base(path))
			}
			return nil
		},
	})
	if err != nil || h.Cut != "" {
		t.Fatal(err, h.Cut)
	}
	var points, thens []string
	for _, p := range h.Points {
		points = append(points, cmp.Or(p.Title, string(p.ID))+strings.Join(slices.Sorted(slices.Values(changes[p.ID])), ""))
	}
	for _, then := range h.Thens {
		thens = append(thens, then.Title+then.CoreWish.Text)
	}
	return fmt.Sprint(points, thens)
}

func TestRead(t *testing.T) {
	uncommitted := new(false)
	start := commit{Tag: "start", Lock: locked("1.0.0"), Write: files{"main.tf": calling("v1.0.0"), "data.txt": "one\n"}}
	edit := commit{Tag: "edit", Write: files{"data.txt": "two\n"}}
	for name, c := range map[string]struct {
		commits     []commit
		since, want string
	}{
		"nothing moved":          {[]commit{edit}, "", "[start+data.txt edit] []"},
		"an edit before a bump":  {[]commit{edit, {Lock: locked("2.0.0")}}, "", "[start+data.txt edit] [edit]"},
		"a hidden file in use":   {[]commit{{Tag: "a", Write: files{"x.tf": `locals { x = ".config" }`, ".config/x": "1"}}, {Tag: "b", Write: files{".config/x": "2"}}}, "a", "[a+x b] [a]"},
		"a wish for a core":      {[]commit{{Tag: "a", Write: files{"mise.toml": "[tools]\nterraform = \"1.9\""}}, {Remove: []string{"mise.toml"}}}, "a", "[a] [a1.9]"},
		"a lock file":            {[]commit{{Lock: locked("2.0.0")}}, "", "[start] [start]"},
		"only a module's ref":    {[]commit{{Write: files{"main.tf": calling("v2.0.0")}}}, "", "[start] [start]"},
		"a ref that is dropped":  {[]commit{{Tag: "a", Write: files{"main.tf": strings.ReplaceAll(calling("v1.0.0"), "?ref=v1.0.0", "")}}}, "", "[start+main.tf a] [start]"},
		"the core":               {[]commit{{Tag: "a", Write: files{".tool-versions": "go 1\nterraform 1.5.7\n"}}, {Write: files{".terraform-version": "1.9.0"}}}, "", "[start] [a1.5.7 start]"},
		"edits between moves":    {[]commit{{Tag: "a", Lock: locked("2.0.0")}, edit, {Lock: locked("3.0.0")}}, "", "[start+data.txt edit] [edit start]"},
		"prose is no point":      {[]commit{{Write: files{"README.md": "x", ".github/ci.yml": "x"}}, edit}, "start", "[start+data.txt edit] [start]"},
		"a date":                 {[]commit{{Tag: "late", Date: "2026-03-01", Write: files{"more.tf": "# x"}}}, "2026-02-01", "[start-more.tf late] [start]"},
		"a new file":             {[]commit{{Commit: uncommitted, Write: files{"new.tf": "# x", "secret.tfvars": "a = 1"}}}, "", "[start-new.tf working tree] [start]"},
		"a deleted file":         {[]commit{{Commit: uncommitted, Remove: []string{"data.txt"}}}, "", "[start+data.txt working tree] [start]"},
		"Windows line endings":   {[]commit{{Commit: uncommitted, Write: files{"data.txt": "one\r\n", "main.tf": strings.ReplaceAll(calling("v1.0.0"), "\n", "\r\n")}}}, "", "[] []"},
		"a file behind a filter": {[]commit{{Write: files{".gitattributes": "data.txt filter=crypt"}}, {Commit: uncommitted, Write: files{"data.txt": "plain"}}}, "", "[] []"},
	} {
		repo := testhistory.Repository{Dir: t.TempDir()}
		if err := repo.Replay(append([]commit{start}, c.commits...)...); err != nil {
			t.Fatal(err)
		}
		if got := read(t, repo, c.since); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestLinksAreFollowedAndPutBack(t *testing.T) {
	repo := testhistory.Repository{Dir: t.TempDir()}
	link := func(name, target string) error {
		path := filepath.Join(repo.Dir, name)
		return errors.Join(os.RemoveAll(path), os.Symlink(target, path))
	}
	if err := link("data.txt", ".shared/one"); err != nil {
		t.Skip("links cannot be made here:", err)
	}
	if err := errors.Join(
		link(".terraform-version", ".shared/core"),
		repo.Replay(commit{Tag: "start", Write: files{"main.tf": "# x", ".shared/core": "1.5.7", ".shared/one": "1", ".shared/two": "2"}}),
		repo.Replay(commit{Tag: "target", Write: files{".shared/one": "one", ".shared/core": "1.9.8"}}),
		link("data.txt", ".shared/two"), repo.Replay(commit{Tag: "link"}),
	); err != nil {
		t.Fatal(err)
	}
	if got := read(t, repo, "start"); !strings.HasPrefix(got, "[start+data.txt+one target+data.txt") || !strings.HasSuffix(got, " link] [start1.5.7]") {
		t.Error(got)
	}
}

func TestAMergeIsOnePoint(t *testing.T) {
	repo := testhistory.Repository{Dir: t.TempDir()}
	git := func(args ...string) error {
		_, err := repo.Git(args...)
		return err
	}
	if err := errors.Join(
		repo.Replay(commit{Tag: "start", Write: files{"main.tf": "# 1"}}), git("checkout", "-q", "-b", "topic"),
		repo.Replay(commit{Write: files{"main.tf": "# 2"}}, commit{Write: files{"main.tf": "# 3"}}), git("checkout", "-q", "main"),
		git("merge", "--no-ff", "-m", "merge", "topic"),
	); err != nil {
		t.Fatal(err)
	}
	if got := read(t, repo, "start"); got != "[start+main.tf merge] [start]" {
		t.Error(got)
	}
}

func TestTheSearchGoesBackABoundedNumberOfMoves(t *testing.T) {
	repo := testhistory.Repository{Dir: t.TempDir()}
	for i := range history.MaxThens + 3 {
		if err := repo.Replay(commit{Tag: fmt.Sprint("t", i), Lock: locked(release.Version(fmt.Sprint(i + 1))), Write: files{"main.tf": "# x"}}); err != nil {
			t.Fatal(err)
		}
	}
	if got := read(t, repo, ""); got != "[t2] [t9 t8 t7 t6 t5 t4 t3 t2]" {
		t.Error(got)
	}
}
