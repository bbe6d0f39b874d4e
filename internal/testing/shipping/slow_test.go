//go:build slow

package shipping_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

const (
	modulePath = "github.com/tfbisect/tfbisect"
	version    = "0.7.3"
)

// repository copies the working tree, committed or not, to a new repository. Its shell builds as a release does, so
// that the tests compile the dependencies only once.
func repository(t *testing.T) shell {
	t.Helper()
	root := testreleases.Root(t)
	repo := shell{t, t.TempDir(), []string{
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw", "GOWORK=off", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ALLOW_PROTOCOL=file",
	}}
	repo.run("git", "init", "--quiet")
	for name := range strings.SplitSeq(repo.run("git", "--work-tree", root, "ls-files", "-z", "--others", "--exclude-standard"), "\x00") {
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil && info.Mode().IsRegular() {
			write(t, filepath.Join(repo.dir, name), read(t, root, name))
		}
	}
	return repo
}

func (s shell) tag() {
	s.run("git", "add", "--all")
	s.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Release")
	s.run("git", "tag", "v"+version)
}

// works checks a binary's version, completion and main job, away from the checkout.
func works(t *testing.T, binary string) {
	t.Helper()
	user := shell{t, t.TempDir(), []string{"TFBISECT_CACHE_DIR=" + t.TempDir()}}
	contains(t, user.run(binary, "version"), "tfbisect "+version+" (")
	contains(t, user.run(binary, "__complete", "bisect", "--format", ""), "junit\n")
	contains(t, user.run(binary, append([]string{"bisect", "--report", "out.html"}, nightly(t, user.dir)...)...), "hashicorp/archive 2.4.2 broke it.")
	contains(t, read(t, user.dir, "out.html"), "<style>", "2.4.2 broke it.")
}

func TestSlowArchive(t *testing.T) {
	goreleaser, repo := testreleases.Tool(t, "goreleaser"), repository(t)
	host := runtime.GOOS + "_" + runtime.GOARCH
	config, targets := read(t, repo.dir, ".goreleaser.yaml"), regexp.MustCompile(`targets: \[.*\]`)
	contains(t, targets.FindString(config), host, "linux_", "darwin_", "windows_")
	write(t, filepath.Join(repo.dir, ".goreleaser.yaml"), targets.ReplaceAllString(config, "targets: ["+host+"]"))
	repo.tag()
	repo.run("git", "remote", "add", "origin", "https://example.com/tfbisect/tfbisect.git")
	repo.run(goreleaser, "release", "--skip=publish,announce")

	name := "tfbisect_" + version + "_" + host + ".tar.gz"
	contains(t, read(t, repo.dir, "dist", "checksums.txt"), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, repo.dir, "dist", name))), name))
	unpacked := shell{T: t, dir: t.TempDir()}
	unpacked.run("tar", "-xzf", filepath.Join(repo.dir, "dist", name))
	works(t, filepath.Join(unpacked.dir, "tfbisect"))
	for _, kind := range []string{"zsh", "fish", "powershell"} {
		contains(t, read(t, unpacked.dir, "completions", "tfbisect."+kind), "__complete")
	}
	contains(t, unpacked.run("bash", "-c", "source completions/tfbisect.bash && complete -p tfbisect"), "__start_tfbisect")
}

func TestSlowGoInstall(t *testing.T) {
	repo := repository(t)
	repo.tag()
	// A module cache of its own keeps the made-up version out of the user's, which serves the dependencies.
	downloads := filepath.Join(strings.TrimSpace(repo.run("go", "env", "GOMODCACHE")), "cache", "download")
	user := shell{T: t, dir: t.TempDir()}
	user.env = append(repo.env, "GOBIN="+user.dir, "GOMODCACHE="+t.TempDir(), "GOPRIVATE="+modulePath, "GOSUMDB=off",
		"GOPROXY=file://"+downloads+","+strings.TrimSpace(repo.run("go", "env", "GOPROXY")),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repo.dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
	user.run("go", "install", modulePath+"/cmd/tfbisect@v"+version)
	works(t, filepath.Join(user.dir, "tfbisect"))
}

func TestSlowActionlint(t *testing.T) {
	actionlint, repo := testreleases.Tool(t, "actionlint"), repository(t)
	for _, name := range []string{"github-nightly.yml", "github-pull-request.yml", "github-provider.yml"} {
		// Only a local action's metadata and inputs are checked.
		example := strings.Replace(read(t, repo.dir, "examples", name), "your-org/tfbisect@main", "./", 1)
		workflow := filepath.Join(repo.dir, ".github", "workflows", name)
		write(t, workflow, example)
		repo.run(actionlint, workflow)

		write(t, workflow, strings.Replace(example, "directories:", "folders:", 1))
		stdout, _ := repo.exits(1, actionlint, workflow)
		contains(t, stdout, `input "folders" is not defined`)
	}
}
