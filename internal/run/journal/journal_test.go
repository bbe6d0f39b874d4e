package journal

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

var searched = &job.Job{
	Request: job.Request{Scenario: scenario.Scenario{Steps: []scenario.Step{{Kind: scenario.Apply}, {Kind: scenario.Plan}}}},
	Space:   job.Space{Axis: trial.AxisOf("h/n/p"), Base: trial.Selection{Core: "1.8.5"}},
}

func seeded(t *testing.T, content string) string {
	t.Helper()
	cache := t.TempDir()
	dir := filepath.Join(cache, "journals")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "search.jsonl"), []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return cache
}

// Users have files like this on disk, the last line cut short by a kill. They must open in every later release.
func TestFormat1Opens(t *testing.T) {
	cache := seeded(t, `{"format":1}
{"probe":{"id":1,"version":"1.2.0","steps":2,"purpose":"end"},"observation":{"findings":[{"kind":"error","step":0,"summary":"Refused"}],"completed":0,"stopped":true}}
{"probe":{"id":2,"vers`)
	j, records, err := Open(cache, "search", searched, true)
	if err != nil || len(records) != 1 || records[0].Request.Releases.String() != "core=1.8.5 h/n/p=1.2.0" || records[0].Observation.Findings[0].Summary != "Refused" {
		t.Fatalf("%v, %+v", err, records)
	}
	if other, _, err := Open(cache, "search", searched, false); other != nil || err != nil {
		t.Errorf("a second search got the same journal: %v", err)
	}
	j.Add(records[0])
	j.Close(true)
	j, records, err = Open(cache, "search", searched, true)
	if j.Close(false); err != nil || len(records) != 2 || records[1].Key() != records[0].Key() || len(records[1].Request.Steps) != 2 {
		t.Errorf("after one more trial: %v, %+v", err, records)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	if _, _, err := Open(seeded(t, `{"format":3}`), "search", searched, true); err == nil || !strings.Contains(err.Error(), "newer tfbisect") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyOldJournalsArePruned(t *testing.T) {
	cache := seeded(t, "")
	id := strings.Repeat("0123", 7)
	for _, file := range []struct {
		name, content string
		age           time.Duration
		pruned        bool
	}{
		{id + "aaaa.jsonl", `{"format":1}`, 2 * maxAge, true},
		{id + "bbbb.jsonl", `{"format":1}`, maxAge / 2, false},
		{id + "cccc.jsonl", `{"format":1,"day":"Monday"}`, 2 * maxAge, false},
		{"notes.jsonl", `{"format":1}`, 2 * maxAge, false},
	} {
		path, then := filepath.Join(cache, "journals", file.name), time.Now().Add(-file.age)
		if err := errors.Join(os.WriteFile(path, []byte(file.content), 0o600), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
		prune(filepath.Dir(path))
		if _, err := os.Stat(path); (err != nil) != file.pruned {
			t.Errorf("%s: pruned is %t, want %t", file.name, err != nil, file.pruned)
		}
	}
}

func TestOnlyTrialsThatWouldGoTheSameWayAreResumed(t *testing.T) {
	before := *searched
	before.Timeout = time.Minute
	observations := []finding.Observation{
		{Duration: time.Second}, {Duration: 50 * time.Second}, {Duration: time.Minute, Stopped: true, Findings: []finding.Finding{{Kind: finding.Timeout}}},
	}
	for name, c := range map[string]struct {
		change func(*job.Job)
		want   int
	}{
		"the same options":  {func(*job.Job) {}, 3},
		"more at once":      {func(j *job.Job) { j.Parallel = 4 }, 3},
		"a longer timeout":  {func(j *job.Job) { j.Timeout = time.Hour }, 2},
		"a shorter timeout": {func(j *job.Job) { j.Timeout = 10 * time.Second }, 1},
		"any other option":  {func(j *job.Job) { j.NoRefresh = true }, 0},
	} {
		cache, after := t.TempDir(), before
		c.change(&after)
		first, _, err := Open(cache, "search", &before, false)
		for _, obs := range observations {
			first.Add(&trial.Trial{Request: before.Trial(before.Base), Observation: obs})
		}
		first.Close(true)
		second, resumed, resumeErr := Open(cache, "search", &after, true)
		second.Close(false)
		if err = errors.Join(err, resumeErr); err != nil || len(resumed) != c.want {
			t.Errorf("%s: %v, %d trials", name, err, len(resumed))
		}
	}
}
