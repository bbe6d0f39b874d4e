package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testfiles"
)

type files = testfiles.Files

var must, lay = testfiles.Must, testfiles.Lay

// expect reads through links. An empty content means that there is no such file.
func expect(t *testing.T, dir string, want files) {
	t.Helper()
	for name, content := range want {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != content {
			t.Errorf("%s holds %q, want %q", name, got, content)
		}
	}
}

func expectClosed(t *testing.T, dir string) {
	t.Helper()
	must(t, walk(dir, func(name string, _ fs.DirEntry) error {
		if real, err := filepath.EvalSymlinks(filepath.Join(dir, name)); err == nil && !Holds(dir, real) {
			t.Errorf("%s leads out of the copy, to %s", name, real)
		}
		return nil
	}))
}

func TestSelection(t *testing.T) {
	t.Parallel()
	src, dest, restored := lay(t, files{
		"m/main.tf": "main", "m/remote.tfstate.tf": "config", "m/terraform.tfstate": "state", "m/terraform.tfstate.d/w/x": "state",
		"m/.terraform/x": "x", "m/.git/x": "x", "m/cache/x": "x", "m/alias": "->terraform.tfstate",
		"m/inside": "->main.tf", "m/outside": "->../o/f", "m/absolute": "->@/o/f", "m/folder": "->../o/deep/er", "m/chain": "->outside",
		"m/twisted": "->folder/../g", "m/dangling": "->nothing", "m/loop": "->loop", "m/self": "->.",
		"o/f": "f", "o/deep/er/h": "h", "o/deep/g": "g", "o/unrelated": "x",
	}), lay(t, nil), lay(t, nil)
	s := Selection{Except: []string{filepath.Join(src, "m", "cache")}}
	must(t, s.Add(filepath.Join(src, "m")))
	must(t, s.Write(dest))
	var packed bytes.Buffer
	must(t, Pack(dest, &packed))
	must(t, Unpack(&packed, restored))
	for _, dir := range []string{dest, restored} {
		expectClosed(t, dir)
		mirror := filepath.Join(dir, Inside(src))
		expect(t, mirror, files{
			"m/remote.tfstate.tf": "config", "m/inside": "main", "m/outside": "f", "m/absolute": "f", "m/folder/h": "h", "m/chain": "f", "m/twisted": "g",
			"m/self/main.tf": "main", "m/terraform.tfstate": "", "m/terraform.tfstate.d/w/x": "", "m/.terraform/x": "", "m/.git/x": "", "m/cache/x": "", "o/unrelated": "",
		})
		must(t, os.WriteFile(filepath.Join(mirror, "m", "absolute"), []byte("written"), 0o600))
		expect(t, mirror, files{"m/outside": "written"})
	}
	expect(t, src, files{"o/f": "f"})
}

func TestLimit(t *testing.T) {
	t.Parallel()
	src, dest := lay(t, files{"small": "s", "big/a": "a"}), lay(t, nil)
	must(t, os.WriteFile(filepath.Join(src, "big", "sparse"), nil, 0o600))
	must(t, os.Truncate(filepath.Join(src, "big", "sparse"), MaxBytes+1))
	if err := new(Selection).Add(src); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	var s Selection
	if s.TryAdd(filepath.Join(src, "big")) || !s.TryAdd(filepath.Join(src, "small")) {
		t.Fatal("a refused folder still counts against the limit")
	}
	must(t, s.Write(dest))
	expect(t, filepath.Join(dest, Inside(src)), files{"small": "s", "big/a": ""})
}

func TestCopy(t *testing.T) {
	t.Parallel()
	user := lay(t, files{"f": "mine"})
	src := lay(t, files{
		"link": "->layer", "layer/a": "new", "layer/shared/x": "new", "layer/in": "->a", "layer/out": "->../o", "layer/up": "->..",
		"layer/sub/top": "->..", "layer/twisted": "->sub/top/../o/f", "o/f": "f", "o/back": "->../layer",
	})
	dest := lay(t, files{"m/a": "->" + filepath.Join(user, "f"), "m/shared": "->../s", "s/x": "old", "s/y": "kept"})
	must(t, Copy(filepath.Join(src, "link"), dest, "m"))
	expect(t, dest, files{"m/a": "new", "m/in": "new", "m/out/f": "f", "m/twisted": "f", "m/shared/x": "new", "m/shared/y": "kept", "m/out/back/a": ""})
	expectClosed(t, dest)
	expect(t, user, files{"f": "mine"})
}

func TestNoWriteLeavesTheCopy(t *testing.T) {
	t.Parallel()
	user := lay(t, files{"f": "mine"})
	dir := lay(t, files{"folder": "->" + user, "file": "->" + filepath.Join(user, "f")})
	if WriteFile(dir, "folder/f", nil) == nil || Remove(dir, "folder/f") == nil || Copy(lay(t, files{"f": "x"}), dir, "folder") == nil {
		t.Error("a write through a link was accepted")
	}
	must(t, WriteFile(dir, "file", []byte("new")))
	must(t, Delete(dir))
	expect(t, user, files{"f": "mine"})
}

func TestAnEditsLinksStayInTheCopy(t *testing.T) {
	t.Parallel()
	dir := lay(t, files{"m/file": "old", "target": "new", "m/up": "->.."})
	must(t, Edit{Links: map[string]string{"m/file": "target"}}.Apply(dir))
	expect(t, dir, files{"m/file": "new"})
	if (Edit{Links: map[string]string{"m/up/link": "."}}).Apply(dir) == nil {
		t.Error("a link behind another was accepted")
	}
	expectClosed(t, dir)
}

func TestSwitch(t *testing.T) {
	t.Parallel()
	from := lay(t, files{"common": "c", "changed": "1", "gone/x": "x", "kind": "file"})
	to, dest := lay(t, files{"common": "c", "changed": "2", "kind/x": "x"}), lay(t, nil)
	must(t, Clone(from, dest))
	must(t, errors.Join(WriteFile(dest, "common", []byte("edited")), WriteFile(dest, "gone/made", []byte("made"))))
	must(t, Switch(from, to, dest))
	expect(t, dest, files{"common": "edited", "changed": "2", "gone/x": "", "gone/made": "made", "kind/x": "x"})
}

func TestFingerprint(t *testing.T) {
	t.Parallel()
	sum := func(all files) string {
		s, err := Fingerprint(lay(t, all), func(name string) bool { return name == "log" })
		must(t, err)
		return s
	}
	if base := sum(files{"a": "1"}); base != sum(files{"a": "1", "log": "x"}) || base == sum(files{"a": "2"}) || base == sum(files{"b": "1"}) {
		t.Error("the fingerprint does not follow names and contents")
	}
}

// FuzzUnpack takes entries separated by spaces: "folder/", "file" and "link>target".
func FuzzUnpack(f *testing.F) {
	for _, entries := range []string{"../x", "a>..", "a>/", "s/ s/b>.. s/b/c>..", "s/ s/b>.. c>s/b/..", "s/ s/f l>s/f"} {
		f.Add(entries)
	}
	f.Fuzz(func(t *testing.T, entries string) {
		var packed bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		archive := tar.NewWriter(zipped)
		for entry := range strings.FieldsSeq(entries) {
			h := &tar.Header{Name: entry}
			if name, target, ok := strings.Cut(entry, ">"); ok {
				h = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
			}
			_ = archive.WriteHeader(h)
		}
		_, _ = archive.Close(), zipped.Close()
		parent := lay(t, nil)
		_ = Unpack(&packed, filepath.Join(parent, "copy"))
		expectClosed(t, filepath.Join(parent, "copy"))
		if beside, _ := os.ReadDir(parent); len(beside) != 1 {
			t.Errorf("wrote beside the copy: %v", beside)
		}
	})
}

func TestAnIgnoreFileMeansTheSameWithAnyLineEnds(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		dir := lay(t, files{".terraformignore": strings.Join([]string{"# Large.", "*.zip", "!app.zip", ""}, end)})
		ignored, err := Ignored(dir)
		must(t, err)
		if !ignored(filepath.Join(dir, "old.zip"), false) || ignored(filepath.Join(dir, "app.zip"), false) {
			t.Errorf("lines that end in %q are misread", end)
		}
	}
}
