package upstream

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestWhichFixesConcernAFailure(t *testing.T) {
	change := finding.Finding{Kind: finding.Change, Address: "p_key.k", Attributes: []finding.Attribute{{Path: "max_length"}}}
	refused := finding.Finding{Kind: finding.Error, Address: "p_key.k", Summary: "creating key: InvalidParameter: MaxLength exceeds the quota"}
	crash := finding.Finding{Kind: finding.Crash, Address: "p_key.k"}
	for text, want := range map[string][3]bool{
		"resource/p_key: Fix perpetual diff in `max_length`":    {true, true, false},
		"resource/p_key: Fix perpetual diff in `tags`":          {},
		"resource/p_key: Prevent needless replacement":          {true, false, false},
		"resource/p_key: Fix panic when `tags` is empty":        {false, false, true},
		"resource/p_key: Fix errors when a quota is reached":    {false, true, false},
		"resource/p_key: Fix error when creating with a policy": {},
		"resource/p_key: Undo a change of v1.2.0":               {true, true, true},
		"data-source/p_key: Fix panic on `max_length`":          {},
	} {
		e := entry{Text: text}
		if got := [3]bool{e.concerns(change, "1.2.0"), e.concerns(refused, "1.2.0"), e.concerns(crash, "1.2.0")}; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestCloudflaresLayoutAndTheDependenciesThatMoved(t *testing.T) {
	const notes = `## 1.1.0 (2026-01-20)

Full Changelog: [v1.0.0...v1.1.0](https://example.com/compare/v1.0.0...v1.1.0)

### Bug Fixes

* **dns_record:** one
* **zone, dns_record:** two
* three for dns_record
* **dns_record_set:** not ` + "`ttl`" + `
`
	goMod := func(v string) string {
		return fmt.Sprintf("module p\ngo 1.21\nrequire (\n a.example/far %s // indirect\n b.example/near %[1]s\n c.example/used %[1]s\n d.example/same v1.0.0\n)\n", v)
	}
	origin := testhistory.Repository{Dir: t.TempDir()}
	err := origin.Replay(
		testhistory.Commit{Tag: "v1.0.0", Write: map[string]string{"go.mod": goMod("v1.0.0")}},
		testhistory.Commit{Message: "Own", Write: map[string]string{"services/dns_record/resource.go": `import "c.example/used/part"`}},
		testhistory.Commit{Tag: "v1.1.0", Write: map[string]string{"go.mod": goMod("v1.2.0"), "CHANGELOG.md": notes, "services/zone/resource.go": ""}},
	)
	r, openErr := Open(t.Context(), origin.Dir, t.TempDir(), []string{"PATH=" + os.Getenv("PATH")})
	if err := errors.Join(err, openErr, r.ReadChangelog(t.Context())); err != nil {
		t.Fatal(err)
	}
	about := finding.Finding{Address: "p_dns_record.r", Attributes: []finding.Attribute{{Path: "ttl"}}}
	c, err := r.Changes(t.Context(), trial.AxisOf("example.com/a/p"), "1.0.0", "1.1.0", about)
	if err != nil || len(c.Notes) != 3 || len(c.Suspects) != 1 || c.Suspects[0].Title != "Own" {
		t.Errorf("got %+v (%v)", c, err)
	}
	if got := fmt.Sprint(c.Dependencies); got != "[{c.example/used v1.0.0 v1.2.0 true} {b.example/near v1.0.0 v1.2.0 false} {a.example/far v1.0.0 v1.2.0 false}]" {
		t.Errorf("got %s", got)
	}
}
