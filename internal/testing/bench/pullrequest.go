package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// mostForPullRequest is how many times one plain init and plan a check may take where nothing is wrong.
const mostForPullRequest = 1.5

// pullRequest times the check of two harmless pull requests on the aws module, each beside a plain init and plan.
func pullRequest(t *testing.T) {
	on := liveAWS(t, awsWorkload)
	git := func(args ...string) {
		on.measure(on.command("git", append([]string{"-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...))
	}
	commit := func(config, version string) {
		on.write("main.tf", config)
		on.pin("aws", version)
		on.terraform("init", "-upgrade", "-plugin-dir", on.Mirror)
		on.remove(".terraform")
		git("add", "--all")
		git("commit", "--message", "A change")
	}
	git("init", "--initial-branch", "main")
	on.write(".gitignore", "*.tfstate*\n")
	commit(awsModule, "5.65.0")
	for _, change := range []struct{ name, config, version string }{
		{"bump", awsModule, "5.68.0"},
		{"edit", strings.Replace(awsModule, `"hub" {}`, `"hub" { description = "the hub" }`, 1), "5.65.0"},
	} {
		git("checkout", "-b", change.name, "main")
		commit(change.config, change.version)
		var heats []heat
		for range 3 {
			plain := on.terraform("init", "-plugin-dir", on.Mirror)
			plain.wall += on.terraform("plan").wall
			on.remove(".terraform")
			heats = append(heats, heat{plain, on.measure(on.search("check", "--since", "main", "--core-version", string(on.core)))})
		}
		slices.SortFunc(heats, byRatio)
		h := heats[1]
		times := 1 / h.ratio()
		fmt.Printf("%-14s %s: init and plan %.1f s, check %.1f s: %.2f times\n", "pull-request", change.name, h.theirs.wall.Seconds(), h.ours.wall.Seconds(), times)
		if times > mostForPullRequest {
			t.Errorf("a check may take %.1f times a plain init and plan", mostForPullRequest)
		}
	}
}
