// Package api_test is a program that uses each name which the released docs show. It must keep compiling as it is.
package api_test

import (
	"context"
	"io"
	"os"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/bisect/bisecttest"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/fleet"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/report"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

type (
	ctx = context.Context
	one = func(ctx, bisect.Spec) (*bisect.Result, error)
)

var (
	_, _, _ one                                                                              = bisect.Bisect, bisect.Sweep, bisect.Versions
	_, _    func(ctx, bisect.Spec, release.Version) (*bisect.Result, error)                  = bisect.Run, bisect.Explain
	_       func(ctx, bisect.Spec, release.Version, release.Version) (*bisect.Result, error) = bisect.UpgradePath
	_       func(ctx, bisect.Spec, bisect.CheckOptions) ([]*bisect.Result, error)            = bisect.Check
	_       func(ctx, bisect.Spec, bisect.ReduceOptions) (*bisect.Result, error)             = bisect.Reduce
	_       func(ctx, bisect.Spec, string, bisect.AttachOptions) ([]*bisect.Result, error)   = bisect.Attach
	_, _    func(ctx, bisect.Spec) (sandbox.CleanupResult, error)                            = bisect.Cleanup, bisect.Forget

	_ func(testing.TB, bisect.Spec)                                           = func(t testing.TB, spec bisect.Spec) { bisecttest.Guard(t, spec) }
	_ func(testing.TB, string) string                                         = bisecttest.Build
	_ func(io.Writer, report.Format, report.Options, ...*bisect.Result) error = report.Write
	_                                                                         = []report.Format{report.Text, report.JSON, report.Markdown, report.Comment, report.Patch, report.JUnit, report.HTML}

	_ func(ctx, fleet.Options) (*fleet.Client, error)                           = fleet.Dial
	_ func(*fleet.Client, ctx, fleet.WorkerOptions) ([]sandbox.Leftover, error) = (*fleet.Client).Serve

	_ func(registry.Options) (*registry.Client, error)                               = registry.Open
	_ func(*registry.Client, ctx, release.Provider) (registry.Listing, error)        = (*registry.Client).ProviderReleases
	_ func(*registry.Client, ctx) (registry.Listing, error)                          = (*registry.Client).CoreReleases
	_ func(*registry.Client, ctx, string) (registry.Listing, error)                  = (*registry.Client).ModuleReleases
	_ func(*registry.Client, ctx, release.Provider, release.Version) (string, error) = (*registry.Client).InstallProvider
	_ func(*registry.Client, ctx, release.Version) (string, error)                   = (*registry.Client).InstallCore
	_ func(string, string) ([]registry.Entry, error)                                 = registry.ExportCache
	_                                                                                = (*registry.Client).Sources
)

var _ = bisect.Spec{
	Dir: "", NoFile: true, Environment: "", StateFile: "", State: os.Stdin, PlanOnly: true, UpgradeFrom: "1.0.0", AllowLiveApply: true,
	Workspace: "", Target: []string{}, NoRefresh: true, Since: "", Find: bisect.Both, Versions: ">= 1.0", Prereleases: true, Build: "", Source: "",
	ToCommit: true, Flaky: true, All: true, Whole: true, Resume: true, Mirror: "", CoreDir: "", CacheDir: "", Env: []string{}, Parallel: 1,
	Timeout: time.Hour, Logs: true, Excerpt: true, Patch: true, Keep: true, Fleet: (*fleet.Client)(nil), AutoApprove: true, Abort: make(chan struct{}),
	Predicate: func(f finding.Finding) bool { return f.Kind == finding.Warning && f.Text() != "" },
	Approve:   func(p []bisect.Preview) error { return io.ErrShortWrite },
	OnEvent:   func(e bisect.Event) { _ = e.Kind == bisect.TrialEnded },
	Scenario: scenario.Scenario{
		Provider: "aws", Lockstep: []release.Provider{}, Module: "", SearchCore: true, Core: release.OpenTofu, CoreVersion: "", Good: "", Bad: "",
		Pins: map[release.Provider]release.Version{}, Services: []scenario.Service{{Name: "", Command: []string{}}}, Env: map[string]scenario.Template{},
		Variables: map[string]scenario.Value{"a": scenario.Text(""), "b": scenario.JSON("1")}, VarFiles: []string{}, Workspace: "", BackendConfig: []string{},
		Environments: []scenario.Environment{{Name: ""}},
		Overlays:     []scenario.Overlay{{Versions: "", Subject: scenario.Subject{Core: true}, Layer: scenario.Layer{Dir: "", Remove: []string{}}}},
		Steps:        []scenario.Step{{Kind: scenario.Apply, Version: "", Subject: scenario.Subject{Module: ""}, Target: []string{}, Setup: true, MayFail: true}},
		Failure:      scenario.Failure{Kind: scenario.Error, Match: "", Address: "", Attribute: "", Name: "", Want: new(string), Command: []scenario.Template{}},
	},
}

func _(r *bisect.Result, p bisect.Preview) {
	b, _ := r.Regression()
	var _, _ release.Version = b.Before, r.Boundaries[0].After
	var _, _ string = r.Failure.Summary, p.Resources[0].Address
	var _ []sandbox.Leftover = r.Leftovers
	var _ []sandbox.Unaccounted = r.Unaccounted
	var _ []bisect.Blame = r.Culprits
	var _ []bisect.Move = r.Moved
	_, _, _, _, _ = r.Outcome == bisect.Found, r.Releases, b.Notes, b.Suspects, b.Commit
}

func _(c ctx, sc scenario.Scenario) ([]sandbox.Leftover, error) {
	sc, _ = sc.Normalize()
	box, _ := sandbox.Open(c, sandbox.Config{Dir: "", Scenario: sc, Sources: registry.Options{CacheDir: "", Mirror: "", CoreDir: "", Env: nil}, Timeout: time.Minute})
	releases := release.Set{Core: "1.8.5", Providers: map[release.Provider]release.Version{}, Modules: map[string]release.Version{}}
	obs, _ := box.Try(c, sandbox.Request{Releases: releases, Subject: []release.Provider{}, Steps: sc.Steps})
	var _ finding.Observation = finding.Observation{Findings: obs.Findings, Completed: obs.Completed, Reached: obs.Reached}
	return box.Close()
}
