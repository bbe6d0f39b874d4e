package upstream

import (
	"errors"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestChangelogsInEachProvidersStyle(t *testing.T) {
	const text = "\ufeff# Changelog\r\n## Unreleased\r\n* resource/a_x: not yet\r\n" + `## 5.7.0 (July  7, 2023)

BUG FIXES:

* resource/a_x: Keeps
  its tags ([#12](https://example.com/pull/12))

ENHANCEMENTS:
* compute: added ` + "`size` to `a_x`" + `

## [v1.0.0](https://example.com/compare) (2026-07-09)
### Bug Fixes
- **x:** no longer \x1b[31mred
`
	var got []string
	for _, e := range parseChangelog(strings.ReplaceAll(text, `\x1b`, "\x1b")) {
		got = append(got, fmt.Sprint(e.Release, " ", e.IsFix, " ", e.note().Text))
	}
	if len(got) != 3 || got[0] != "5.7.0 true resource/a_x: Keeps its tags (#12)" || got[1] != "5.7.0 false compute: added `size` to `a_x`" ||
		!strings.HasPrefix(got[2], "1.0.0 true **x:** no longer") || strings.Contains(got[2], "\x1b") {
		t.Errorf("got %q", got)
	}
}

func TestHeadingsOfOtherStylesAndWhatIsNoHeading(t *testing.T) {
	text := "## 4.3.0 (Unreleased)\n* Fix a\n## Version 4.2.0\n```sh\n# 1.0.0 a comment\n```\n*\u00a0Fix b\n\n4.1.0\r\n-----\r* c\n"
	if diff := cmp.Diff([]entry{{"4.3.0", "Fix a", false}, {"4.2.0", "Fix b", true}, {"4.1.0", "c", false}}, parseChangelog(text)); diff != "" {
		t.Error(diff)
	}
}

func TestWhichEntriesNameAResource(t *testing.T) {
	for text, want := range map[string]bool{
		"resource/aws_s3_bucket: Fix": true, "`aws_s3_bucket` - fix": true, "**aws_s3_bucket:** fix": true, "resource/aws_s3_*: Fix": true,
		"provider: Merge `tags` again": true, "resource/aws_vpc: Fix `tags`": false, "resource/aws_s3_bucket_acl: Fix": false, "provider: tags * all": false,
		"all: force_destroy is off": true,
	} {
		if got := (entry{Text: text}).names("aws_s3_bucket", []string{"tags", "force_destroy"}); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestTheFilesOfAResourceType(t *testing.T) {
	files := strings.Fields(`service/s3/bucket.go service/s3/bucket_test.go service/s3/bucket_data_source.go service/lightsail/bucket.go
		service/ec2/vpc_subnet.go service/ec2/transitgateway_route.go service/rds/parameter_group.go service/rds/instance.go service/lightsail/instance.go
		services/compute/resource_compute_disk.go services/storage/storage_account_resource.go provider/resource_password.go vendor/x/resource_password.go
		resource_old_thing.go`)
	for resourceType, want := range map[string]string{
		"aws_s3_bucket": "service/s3/bucket.go", "data.aws_s3_bucket": "service/s3/bucket_data_source.go", "aws_subnet": "service/ec2/vpc_subnet.go",
		"aws_ec2_transit_gateway_route": "service/ec2/transitgateway_route.go", "aws_db_parameter_group": "service/rds/parameter_group.go", "aws_db_instance": "",
		"google_compute_disk": "services/compute/resource_compute_disk.go", "azurerm_storage_account": "services/storage/storage_account_resource.go",
		"random_password": "provider/resource_password.go", "old_thing": "resource_old_thing.go", "": "",
	} {
		name, isData := strings.CutPrefix(resourceType, "data.")
		if got := strings.Join(filesOf(files, name, isData), " "); got != want {
			t.Errorf("%s: got %q, want %q", resourceType, got, want)
		}
	}
}

// The earlier tag lies off the main line, and a merge between the two brings a branch that is older than both.
func TestTheSpanOfTwoTagsIsFetchedWithoutTheRest(t *testing.T) {
	origin := testhistory.Repository{Dir: filepath.Join(t.TempDir(), "p.git")}
	git := func(args ...string) string {
		t.Helper()
		out, err := origin.Git(args...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	commit := func(title, file string) {
		t.Helper()
		if err := origin.Replay(testhistory.Commit{Message: title, Write: map[string]string{file: title}}); err != nil {
			t.Fatal(err)
		}
	}
	commit("Root", "main.go")
	for range depths[0] + 1 {
		git("commit", "--allow-empty", "-m", "Old")
	}
	git("checkout", "-b", "feature")
	commit("On a branch", "resource_x.go")
	git("checkout", "main")
	commit("## 1.1.0\n* p_x: [GH-7]", "CHANGELOG.md")
	git("checkout", "-b", "release")
	commit("Release", "VERSION")
	git("tag", "-a", "-m", "1.0.0", "v1.0.0")
	git("checkout", "main")
	commit("Unrelated (#6)", "other.go")
	commit("Tidy (#7)", "tidy.go")
	git("merge", "--no-ff", "-m", "Merge pull request #8 from someone/feature\n\nChange x", "feature")
	git("tag", "1.1.0")
	git("config", "uploadpack.allowFilter", "true")
	program, _ := exec.LookPath("git")
	server := httptest.NewServer(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(origin.Dir), "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()

	for _, source := range []string{origin.Dir, strings.Replace(server.URL, "//", "//me:t0ken@", 1) + "/p.git"} {
		r, err := Open(t.Context(), source, t.TempDir(), []string{"PATH=" + os.Getenv("PATH")})
		if err != nil {
			t.Fatal(err)
		}
		if err := r.ReadChangelog(t.Context()); err != nil {
			t.Fatal(err)
		}
		s, err := r.Changes(t.Context(), trial.AxisOf("example.com/a/p"), "1.0.0", "1.1.0", finding.Finding{Address: "p_x.this"})
		if err != nil {
			t.Fatal(err)
		}
		var titles []string
		for _, c := range s.Suspects {
			titles = append(titles, c.Title)
		}
		if diff := cmp.Diff([]string{"Tidy (#7)", "Change x (#8)"}, titles); diff != "" || s.Commits[0].ID != git("rev-parse", "release~") || s.From != git("rev-parse", "release") {
			t.Errorf("%s: %+v\n%s", source, s, diff)
		}
		if r.remote == "" {
			continue
		}
		kept, _ := r.git.Run(t.Context(), "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
		config, _ := os.ReadFile(filepath.Join(r.git.Dir, "config"))
		unneeded := strings.Fields(git("rev-list", "--max-parents=0", "main") + " " + git("rev-parse", "main:tidy.go"))
		if slices.ContainsFunc(unneeded, func(id string) bool { return strings.Contains(kept, id) }) || strings.Contains(string(config), "t0ken") {
			t.Errorf("the cache has one of %s, or the token:\n%s", unneeded, config)
		}
	}
}

func TestWhereARepositoryIsRead(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:pw@example.com/a/b.git": "https://example.com/a/b", "git@example.com:a/b.git": "https://example.com/a/b",
		"ssh://git@example.com/a/b": "https://example.com/a/b", "file:///a/b": "", `https://example.com/a"><b`: "",
	} {
		if got := web(address); got != want {
			t.Errorf("%s: got %q", address, got)
		}
	}
}

func TestAUsersPartialCloneIsNotFetchedInto(t *testing.T) {
	origin, clone := testhistory.Repository{Dir: t.TempDir()}, testhistory.Repository{Dir: t.TempDir()}
	err := origin.Replay(testhistory.Commit{Tag: "v1.0.0", Write: map[string]string{"CHANGELOG.md": "## 1.0.0\n* Fix\n"}})
	_, configErr := origin.Git("config", "uploadpack.allowFilter", "true")
	_, cloneErr := clone.Git("clone", "--no-checkout", "--filter=blob:none", "file://"+origin.Dir, ".")
	r, openErr := Open(t.Context(), clone.Dir, t.TempDir(), []string{"PATH=" + os.Getenv("PATH")})
	if err := errors.Join(err, configErr, cloneErr, openErr); err != nil {
		t.Fatal(err)
	}
	before, _ := clone.Git("count-objects", "-v")
	_ = r.ReadChangelog(t.Context())
	if after, _ := clone.Git("count-objects", "-v"); after != before {
		t.Errorf("the clone had\n%s\nand has\n%s", before, after)
	}
}
