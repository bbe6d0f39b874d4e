package bisect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// historyFormat is the version of a history file.
const historyFormat = 1

// ErrHistoryNotSaved comes with results that are complete all the same.
var ErrHistoryNotSaved = errors.New("the history cannot be saved")

// Remembered is a regression that an earlier check found.
type Remembered struct {
	// Provider is the subject, which may also be a module call's address.
	Provider release.Provider `json:"provider"`
	LastGood release.Version  `json:"last_good"`
	FirstBad release.Version  `json:"first_bad"`
	Summary  string           `json:"summary"`
	// Since is the date on which it was first seen.
	Since string `json:"since"`
}

type history struct {
	Format  int                      `json:"format"`
	Modules map[string]moduleHistory `json:"modules"`

	path string
}

type moduleHistory struct {
	// LastGood is the newest set of releases that was seen to work.
	LastGood        module.Lock                `json:"last_good,omitempty"`
	LastGoodModules map[string]release.Version `json:"last_good_modules,omitempty"`
	Regressions     []remembered               `json:"regressions,omitempty"`
	// Night tells whether anything has changed since the regressions were last found.
	Night string `json:"night,omitempty"`
}

// guesses has each kind of failure of each regression.
func (m moduleHistory) guesses() (all []job.Guess) {
	for _, r := range m.Regressions {
		if r.Together {
			continue
		}
		for _, f := range append([]finding.Finding{*cmp.Or(r.Evidence, &finding.Finding{})}, r.Also...) {
			all = append(all, job.Guess{Subject: string(r.Provider), Before: r.LastGood, After: r.FirstBad, Failure: f})
		}
	}
	return all
}

// remembered is a regression with what it takes to know its failure again.
type remembered struct {
	Remembered
	// Evidence is missing in an entry that has only ever been written with its summary.
	Evidence *finding.Finding `json:"evidence,omitempty"`
	// Also are the other kinds of failure that start in the same release.
	Also []finding.Finding `json:"also,omitempty"`
	// Together is set if something else must move with the release. The two sides of a guess would not show that.
	Together bool `json:"together,omitempty"`
}

func remember(r *Result, today string) remembered {
	b := r.Boundaries[0]
	now := remembered{
		Remembered: Remembered{Provider: release.Provider(r.Subject), LastGood: b.Before, FirstBad: b.After, Summary: r.Failure.Summary, Since: today},
		Evidence:   new(withoutValues(r.Failure.Evidence)),
	}
	for _, c := range r.Culprits {
		now.Together = now.Together || len(c.Together) > 0
		for _, effect := range c.Brings {
			if !finding.Same(*now.Evidence, effect.Evidence) {
				now.Also = append(now.Also, withoutValues(effect.Evidence))
			}
		}
	}
	return now
}

// withoutValues keeps what a finding is known by. For a change that is its paths.
func withoutValues(f finding.Finding) finding.Finding {
	f.Cause, f.Value, f.Attributes = nil, "", slices.Clone(f.Attributes)
	for i, a := range f.Attributes {
		f.Attributes[i] = finding.Attribute{Path: a.Path, Forces: a.Forces}
	}
	return f
}

// is reports whether tonight's regression is this one: the same failure, at the same boundary.
func (old remembered) is(now remembered) bool {
	// Untestable releases may make the same boundary wider on one night than on another.
	overlaps := old.LastGood.Compare(now.FirstBad) < 0 && now.LastGood.Compare(old.FirstBad) < 0
	if old.Provider != now.Provider || !overlaps {
		return false
	}
	if old.Evidence == nil {
		return old.hasSummaryOf(now)
	}
	known := append(slices.Clip(old.Also), *old.Evidence)
	isNew := func(tonight finding.Finding) bool {
		return !slices.ContainsFunc(known, func(k finding.Finding) bool { return finding.Same(k, tonight) })
	}
	return !isNew(*now.Evidence) && !slices.ContainsFunc(now.Also, isNew)
}

// hasSummaryOf is how an entry from an early release is known again, since that stored no evidence. Tonight's takes its place.
func (old remembered) hasSummaryOf(now remembered) bool {
	asError := func(summary string) finding.Finding { return finding.Finding{Kind: finding.Error, Summary: summary} }
	// Which resource a crash is reported on is chance.
	samePlace := now.Evidence.Kind == finding.Crash || strings.HasPrefix(address.StripKeys(old.Summary), address.StripKeys(now.Evidence.Headline()))
	return samePlace && finding.Same(asError(old.Summary), asError(now.Summary))
}

func readHistory(path string) (*history, error) {
	h := &history{Format: historyFormat, Modules: map[string]moduleHistory{}, path: path}
	if path == "" {
		return h, nil
	}
	src, err := textfile.Read(path, textfile.MaxConfig)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(src)) == 0 {
		return h, os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return nil, err
	}
	h.Format = 0
	switch err := json.Unmarshal(src, h); {
	case h.Format > historyFormat:
		return nil, fmt.Errorf("%s was written by a newer tfbisect (format %d): upgrade, or pass another --history", path, h.Format)
	case err != nil || h.Format == 0 || h.Modules == nil:
		return nil, fmt.Errorf("%s is not a history that tfbisect wrote, and is left as it is: pass another --history, or delete it to start afresh", path)
	}
	return h, nil
}

// historyKey names a module from the current folder, since a checkout may lie elsewhere each night.
func historyKey(dir, environment string) string {
	here, _ := os.Getwd()
	if rel, err := filepath.Rel(here, dir); err == nil && filepath.IsLocal(rel) {
		dir = rel
	}
	return place(filepath.ToSlash(filepath.Clean(dir)), environment)
}

// update tells new regressions from known and fixed ones, and saves tonight's.
func (h *history) update(results []*Result) error {
	if h.path == "" {
		return nil
	}
	for _, r := range results {
		// A client that attaches to a check of the lower bounds may have been given a history.
		if r.Check.Oldest != nil {
			continue
		}
		key := historyKey(r.Module, r.Environment)
		h.Modules[key] = h.Modules[key].after(r.Check, time.Now().UTC().Format(time.DateOnly))
	}
	if err := atomicfile.WriteJSON(h.path, h, 0o644); err != nil {
		return fmt.Errorf("%w: %w", ErrHistoryNotSaved, err)
	}
	return nil
}

func (m moduleHistory) after(c *Checked, today string) moduleHistory {
	next := moduleHistory{LastGood: m.LastGood, LastGoodModules: m.LastGoodModules, Night: c.night}
	if c.Working != nil {
		next.LastGood, next.LastGoodModules = c.Working, c.Modules.Working
	}
	earlier := slices.Clone(m.Regressions)
	for i := range c.Regressions {
		r := &c.Regressions[i]
		now := remember(r.Result, today)
		if k := slices.IndexFunc(earlier, func(old remembered) bool { return old.is(now) }); k >= 0 {
			now.Since, r.KnownSince = earlier[k].Since, earlier[k].Since
			earlier = slices.Delete(earlier, k, k+1)
		}
		next.Regressions = append(next.Regressions, now)
		// Such a regression gives no guess, so the next night would not know which releases worked.
		if now.Together {
			next.Night = ""
		}
	}
	for _, old := range earlier {
		// Only a release at or past the bad one that works shows a fix. A night that could not tell shows nothing.
		if works := cmp.Or(c.Working[old.Provider], c.Modules.Working[string(old.Provider)]); works != "" && works.Compare(old.FirstBad) >= 0 {
			c.Fixed = append(c.Fixed, old.Remembered)
		} else {
			next.Regressions = append(next.Regressions, old)
		}
	}
	return next
}
