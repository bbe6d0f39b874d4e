package testreleases

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

func TestCoreRuns(t *testing.T) {
	cmd := exec.Command(Core(t, release.Terraform, "1.8.5"), "version")
	cmd.Env = append(Environ(), "CHECKPOINT_DISABLE=1")
	if out, err := cmd.Output(); err != nil || !strings.HasPrefix(string(out), "Terraform v1.8.5") {
		t.Errorf("version printed %q, %v", out, err)
	}
}

func TestOfferHoldsExactlyTheReleasesNamed(t *testing.T) {
	Provider(t, "random", "3.4.3") // in the store, and not offered
	for core, want := range map[store.Release][]string{
		{Name: "terraform", Version: "1.8.5"}: {"terraform/1.8.5", "registry.terraform.io/hashicorp/random/3.5.0"},
		{Name: "opentofu", Version: "1.9.1"}: {
			"opentofu/1.9.1", "registry.opentofu.org/hashicorp/random/3.5.0", "registry.terraform.io/hashicorp/random/3.5.0",
		},
	} {
		sources := Offer(t, map[string][]release.Version{core.Name: {core.Version}, "random": {"3.5.0"}})
		var got []string
		holders := func(root, folder, executable string) {
			files, _ := filepath.Glob(filepath.Join(root, folder, executable))
			for _, file := range files {
				parts := strings.Split(filepath.ToSlash(file[len(root)+1:]), "/")
				got = append(got, strings.Join(parts[:strings.Count(folder, "*")], "/"))
			}
		}
		holders(sources.CoreDir, "*/*", "t*")
		holders(sources.Mirror, "*/*/*/*", store.Platform+"/terraform-provider-random*")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("offered (-want +got):\n%s", diff)
		}
	}
}

func TestUnchangedCommandIsBuiltToTheSamePath(t *testing.T) {
	first := Build(t, "fixtures/standin")
	if again, err := build(Root(t), "fixtures/standin"); err != nil || again != first {
		t.Errorf("built %s, then %s (%v)", first, again, err)
	}
	if out, _ := exec.Command(first).CombinedOutput(); !strings.HasPrefix(string(out), "usage: standin") {
		t.Errorf("the command printed %q", out)
	}
}

func TestPruneKeepsRecentBuilds(t *testing.T) {
	dir, cutoff := t.TempDir(), time.Now().Add(-keepBuilds)
	for name, used := range map[string]time.Time{"old": cutoff.Add(-time.Hour), "recent": cutoff.Add(time.Hour)} {
		if err := markUsed(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(filepath.Join(dir, name), used, used); err != nil {
			t.Fatal(err)
		}
	}
	prune(dir, cutoff)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "recent" {
		t.Errorf("left %v (%v), want only the recent build", left, err)
	}
}
