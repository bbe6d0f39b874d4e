// Command sample lays out the sample repository in a new folder, with its git history, its state and the releases that
// it needs. Run it at the top of the project, as make sample does.
//
//	go run ./internal/testing/sample FOLDER
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

// history is sample/history.json.
type history struct {
	// Releases are those in the mirror. Build is one more, which stands for a provider that has not been released.
	Releases map[string][]release.Version `json:"releases"`
	Build    store.Release                `json:"build"`
	// Each of Branches starts at the end of Main.
	Main     []testhistory.Commit            `json:"main"`
	Branches map[string][]testhistory.Commit `json:"branches"`
}

func main() {
	if err := layOut(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sample:", err)
		os.Exit(1)
	}
}

func layOut(args []string) error {
	if len(args) != 1 {
		return errors.New("pass a new folder")
	}
	var h history
	text, readErr := os.ReadFile("sample/history.json")
	project, projectErr := os.Getwd()
	dir, dirErr := filepath.Abs(args[0])
	releases, storeErr := store.Default()
	if err := errors.Join(readErr, json.Unmarshal(text, &h), projectErr, dirErr, storeErr); err != nil {
		return err
	}
	offered := store.List(h.Releases)
	if err := fetch(releases.Missing(append(offered, h.Build)...)); err != nil {
		return err
	}
	sources, err := releases.Offer(dir, offered)
	if err != nil {
		return err
	}

	repo, config := filepath.Join(dir, "repo"), filepath.Join(dir, "mirror.tfrc")
	cores := filepath.Join(sources.CoreDir, "terraform", string(h.Releases["terraform"][0]))
	enter := fmt.Sprintf("export PATH=%s:%s:\"$PATH\"\nexport TF_CLI_CONFIG_FILE=%s TFBISECT_CORE_DIR=%s CHECKPOINT_DISABLE=1\ncd %s\n",
		quote(filepath.Join(project, "bin")), quote(cores), quote(config), quote(sources.CoreDir), quote(repo))
	build, err := os.ReadDir(releases.Folder(h.Build))
	if err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(config, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", sources.Mirror), 0o644),
		os.WriteFile(filepath.Join(dir, "enter.sh"), []byte(enter), 0o644),
		// This keeps the Go test that reduce writes beside the repository out of the project's own ./... pattern.
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module sample\n"), 0o644),
		os.CopyFS(repo, os.DirFS("sample/repo")),
		os.Symlink(filepath.Join(releases.Folder(h.Build), build[0].Name()), filepath.Join(repo, "terraform-provider-"+h.Build.Name)),
		run(repo, append(os.Environ(), "GOWORK="+filepath.Join(repo, "go.work")), "go", "work", "init", ".", project),
	)
	if err != nil {
		return err
	}
	return h.replay(testhistory.Repository{Dir: repo, Terraform: func(module string, args ...string) error {
		return run(module, []string{"TF_CLI_CONFIG_FILE=" + config, "CHECKPOINT_DISABLE=1"}, filepath.Join(cores, "terraform"), args...)
	}})
}

func fetch(releases []store.Release) error {
	if len(releases) == 0 {
		return nil
	}
	cmd := exec.Command("go", "run", "./internal/testing/testreleases/fetch")
	for _, r := range releases {
		cmd.Args = append(cmd.Args, r.String())
	}
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

func (h history) replay(repo testhistory.Repository) error {
	if err := repo.Replay(h.Main...); err != nil {
		return err
	}
	for name, commits := range h.Branches {
		if _, err := repo.Git("switch", "--create", name); err != nil {
			return err
		}
		if err := repo.Replay(commits...); err != nil {
			return err
		}
		if _, err := repo.Git("switch", "main"); err != nil {
			return err
		}
	}
	return nil
}

func run(dir string, env []string, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func quote(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
