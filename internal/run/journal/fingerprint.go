package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// identity tells one search from another. Its JSON is hashed to name a journal, so it must stay as it is. A new option
// needs no place here, since the journal's header has a digest of them all.
type identity struct {
	Command        job.Command        `json:"command"`
	Dir            string             `json:"dir"`
	Scenario       scenario.Scenario  `json:"scenario"`
	PlanOnly       bool               `json:"plan_only,omitempty"`
	UpgradeFrom    release.Version    `json:"upgrade_from,omitempty"`
	AllowLiveApply bool               `json:"allow_live_apply,omitempty"`
	Workspace      string             `json:"workspace,omitempty"`
	Target         []string           `json:"target,omitempty"`
	NoRefresh      bool               `json:"no_refresh,omitempty"`
	Find           job.Side           `json:"find,omitempty"`
	Versions       release.Constraint `json:"versions,omitempty"`
	Prereleases    bool               `json:"prereleases,omitempty"`
	Flaky          bool               `json:"flaky,omitempty"`
	Build          string             `json:"build,omitempty"`
	Live           string             `json:"live,omitempty"`
	NoState        bool               `json:"no_state,omitempty"`
	Pull           bool               `json:"pull,omitempty"`
	Lock           module.Lock        `json:"lock,omitempty"`
	Earlier        []module.Lock      `json:"earlier,omitempty"`
	CoreFile       release.Version    `json:"core_file,omitempty"`
	Variables      []string           `json:"variables,omitempty"`
	Axis           trial.Axis         `json:"subject,omitzero"`
	Base           trial.Selection    `json:"base"`
	Search         struct {
		Candidates  []release.Version `json:"candidates"`
		Steps       int               `json:"steps"`
		Failure     scenario.Failure  `json:"failure"`
		Good        release.Version   `json:"good,omitempty"`
		Bad         release.Version   `json:"bad,omitempty"`
		BadDefaults []release.Version `json:"bad_defaults,omitempty"`
		GoodHints   []release.Version `json:"good_hints,omitempty"`
		Find        job.Side          `json:"find,omitempty"`
		Sweep       bool              `json:"sweep,omitempty"`
		TryNewest   bool              `json:"try_newest,omitempty"`
		Flaky       bool              `json:"flaky,omitempty"`
	} `json:"search"`
	Inventory snapshot.Inventory `json:"inventory"`
	Local     release.Version    `json:"local,omitempty"`
	// Slots is always zero.
	Slots      int  `json:"slots"`
	MayCollide bool `json:"may_collide,omitempty"`
	RealNames  bool `json:"real_names,omitempty"`
}

// Fingerprint names the journal of a job, given the fingerprint of the files that its trials see.
func Fingerprint(j *job.Job, files string) (string, error) {
	in := identity{
		Command: j.Command, Dir: j.Dir, Scenario: j.Scenario, PlanOnly: j.PlanOnly, UpgradeFrom: j.UpgradeFrom, AllowLiveApply: j.AllowLiveApply,
		Workspace: j.Workspace, Target: j.Target, NoRefresh: j.NoRefresh, Find: j.Find, Versions: j.Versions, Prereleases: j.Prereleases,
		Flaky: j.Flaky, Build: j.Build, Live: j.Live, NoState: j.NoState, Pull: j.Pull, Lock: j.Lock, Earlier: j.Earlier, CoreFile: j.CoreFile,
		Variables: slices.Sorted(slices.Values(j.Variables)), Axis: j.Axis, Base: j.Base, Inventory: j.Inventory, Local: j.Local,
		MayCollide: j.MayCollide, RealNames: j.RealNames,
	}
	// Each row has its whole selection, so what only says where a search starts from need not be the same.
	in.Inventory.PlanRuns, in.Inventory.Calls, in.Inventory.Places, in.Inventory.DataSources = false, nil, nil, nil
	in.Inventory.Resources = slices.Clone(in.Inventory.Resources)
	for i := range in.Inventory.Resources {
		in.Inventory.Resources[i].Foreign = ""
	}
	in.Base = trial.Selection{Core: j.Base.Core, Providers: j.Axis.Others(j.Base).Providers}
	s, r := &in.Search, j.Range
	s.Candidates, s.Good, s.Bad, s.BadDefaults, s.GoodHints = r.Candidates, r.Good, r.Bad, r.BadDefaults, r.GoodHints
	s.Find, s.TryNewest = r.Find, r.TryNewest
	s.Steps, s.Failure, s.Sweep, s.Flaky = len(j.Scenario.Steps), j.Scenario.Failure, j.Goal().Planner == job.EveryRelease, j.Flaky
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(in); err != nil {
		return "", err
	}
	sum.Write([]byte(files))
	return hex.EncodeToString(sum.Sum(nil)[:16]), nil
}
