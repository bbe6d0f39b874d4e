package registry

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

func names(entries []Entry) []string {
	var out []string
	for _, e := range entries {
		out = append(out, filepath.Base(e.Name)+" "+string(e.Version))
	}
	return out
}

func TestListAndPrune(t *testing.T) {
	t.Parallel()
	s, dir := site(t, "1.2.0", "1.10.0", "2.0.0"), t.TempDir()
	s.PublishCore(testregistry.Core{Version: "1.9.0"})
	past := open(t, Options{Env: s.Env(), CacheDir: dir})
	for _, v := range listed(t, past, widget) {
		path, err := past.InstallProvider(t.Context(), widget, v)
		must(t, err)
		must(t, os.Chtimes(path, time.Time{}, time.Unix(1000, 0)))
	}
	coreContent(t, past, "1.9.0")
	must(t, past.Close())
	live := open(t, Options{Env: s.Env(), CacheDir: dir})
	installed(t, live, widget, "1.10.0")
	write(t, dir, "runs/1/state", "not the cache's")

	entries, err := ListCache(dir)
	must(t, err)
	equal(t, names(entries), []string{"widget 1.2.0", "widget 1.10.0", "widget 2.0.0", "terraform 1.9.0"})
	equal(t, entries[0], Entry{Name: string(widget), Version: "1.2.0", Size: 5, LastUsed: time.Unix(1000, 0)})
	if e := entries[1]; !e.InUse || !e.LastUsed.After(entries[0].LastUsed) {
		t.Errorf("the release in use is listed as %+v", e)
	}

	removed, err := PruneCache(dir, func(e Entry) bool { return e.Version == "2.0.0" })
	must(t, err)
	equal(t, names(removed), []string{"widget 1.2.0", "terraform 1.9.0"})
	equal(t, installed(t, live, widget, "1.10.0"), "1.10.0")

	must(t, live.Close())
	removed, err = PruneCache(dir, nil)
	must(t, err)
	equal(t, names(removed), []string{"widget 1.10.0", "widget 2.0.0"})
	equal(t, payload(t, dir), []string{"runs/1/state"})
}

func TestPruneSparesAReleaseLeasedAtTheLastMoment(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	past := open(t, Options{Env: s.Env()})
	installed(t, past, widget, "1.0.0")
	must(t, past.Close())
	removed, err := PruneCache(past.CacheDir(), func(Entry) bool {
		installed(t, open(t, Options{Env: s.Env(), CacheDir: past.CacheDir()}), widget, "1.0.0")
		return false
	})
	must(t, err)
	equal(t, removed, nil)
	equal(t, len(payload(t, past.CacheDir())), 1)
}

func TestPruneLeavesOtherFoldersAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	unpacked(t, filepath.Join(dir, providersDir), "1.0.0", "the user's")
	write(t, dir, stagingDir+"/"+digest("x")+"/file", "the user's")
	for _, folder := range []string{dir, filepath.Join(dir, "none")} {
		removed, err := PruneCache(folder, nil)
		must(t, err)
		equal(t, removed, nil)
	}
	equal(t, len(payload(t, dir)), 2)
	equal(t, isDir(filepath.Join(dir, "none")), false)
}

func TestPruneTakesOnlyWhatHasAReceipt(t *testing.T) {
	t.Parallel()
	s, dir := site(t, "1.0.0"), t.TempDir()
	past := open(t, Options{Env: s.Env(), CacheDir: dir})
	installed(t, past, widget, "1.0.0")
	must(t, past.Close())
	executable := payload(t, dir)[0]
	_, err := PruneCache(dir, nil)
	must(t, err)

	// One of the user's files now lies where a release has been.
	theirs := []string{"builds/0123456789abcdef0123456789abcdef01234567_" + platform, "marks/0123456789abcdef0123456789abcdef.json",
		executable, "sources/" + digest("x") + "/HEAD", stagingDir + "/" + digest("x") + "/file"}
	ours := []string{"builds/ours", "marks/ours", "sources/ours"}
	for _, name := range append(ours, theirs...) {
		write(t, dir, name, "[]")
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Unix(1000, 0)))
		must(t, os.Chtimes(filepath.Dir(filepath.Join(dir, name)), time.Time{}, time.Unix(1000, 0)))
	}
	for _, name := range ours {
		must(t, receipt.Write(filepath.Join(dir, name)))
	}
	removed, err := PruneCache(dir, nil)
	must(t, err)
	equal(t, removed, nil)
	equal(t, payload(t, dir), theirs)
}

func TestACacheFromBeforeReceiptsIsPruned(t *testing.T) {
	t.Parallel()
	s, dir := site(t, "1.0.0"), t.TempDir()
	past := open(t, Options{Env: s.Env(), CacheDir: dir})
	path, err := past.InstallProvider(t.Context(), widget, "1.0.0")
	must(t, err)
	must(t, past.Close())
	must(t, os.Remove(path+receipt.Suffix))
	must(t, os.Remove(filepath.Join(dir, locksDir, "receipts")))
	unpacked(t, filepath.Join(dir, providersDir), "2.0.0", "the user's")

	removed, err := PruneCache(dir, nil)
	must(t, err)
	equal(t, names(removed), []string{"widget 1.0.0"})
	equal(t, len(payload(t, dir)), 1)
}

func TestCacheOfAnotherFormatIsRefused(t *testing.T) {
	t.Parallel()
	for mark, words := range map[string]string{"2\n": "from a newer tfbisect", "A4 paper": "is not a cache of tfbisect"} {
		dir := t.TempDir()
		write(t, dir, formatFile, mark)
		_, err := Open(Options{CacheDir: dir, Env: []string{}})
		wantError(t, err, nil, words)
		_, err = PruneCache(dir, nil)
		wantError(t, err, nil, "--cache-dir")
	}
}

func TestEntryWithoutItsExecutableIsFetchedAgain(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	first := open(t, Options{Env: s.Env()})
	installed(t, first, widget, "1.0.0")
	must(t, os.Remove(filepath.Join(first.CacheDir(), payload(t, first.CacheDir())[0])))
	equal(t, installed(t, open(t, Options{Env: s.Env(), CacheDir: first.CacheDir()}), widget, "1.0.0"), "1.0.0")
}

func TestExport(t *testing.T) {
	t.Parallel()
	s, dir, mirror, dest := site(t, "1.0.0", "1.1.0"), t.TempDir(), t.TempDir(), t.TempDir()
	s.PublishCore(testregistry.Core{Core: release.OpenTofu, Version: "1.9.0"})
	packed(t, mirror, "1.0.0", platform, "a mirror's copy")
	installed(t, open(t, Options{Mirror: mirror, CacheDir: dir}), widget, "1.0.0")
	c := open(t, Options{Core: release.OpenTofu, Env: s.Env(), CacheDir: dir})
	installed(t, c, widget, "1.0.0")
	installed(t, c, widget, "1.1.0")
	coreContent(t, c, "1.9.0")
	unpacked(t, dest, "1.1.0", "there before")

	exported, err := ExportCache(dir, dest)
	must(t, err)
	equal(t, names(exported), []string{"opentofu 1.9.0", "widget 1.0.0", "widget 1.1.0"})
	equal(t, len(payload(t, dest)), 3)
	offline := open(t, Options{Core: release.OpenTofu, Mirror: dest, CoreDir: dest})
	equal(t, installed(t, offline, widget, "1.0.0"), "1.0.0")
	equal(t, installed(t, offline, widget, "1.1.0"), "there before")
	equal(t, coreContent(t, offline, "1.9.0"), "1.9.0")
}

func TestListKeepsAnUnderscoreInANamespace(t *testing.T) {
	t.Parallel()
	const name = "example.com:8443/my_org/widget"
	dir := t.TempDir()
	c, err := openCache(dir, nil)
	must(t, err)
	must(t, c.create())
	must(t, os.MkdirAll(c.path(newSlot(artifact{name, "1.0.0"}, "")), 0o700))
	entries, err := ListCache(dir)
	if err != nil || len(entries) != 1 || entries[0].Name != name {
		t.Errorf("%+v, %v", entries, err)
	}
}
