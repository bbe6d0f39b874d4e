// Package testhistory gives a folder a past: git commits, lock files and real state.
package testhistory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// Commit is one step of a history, as a fixture's case.json has it.
type Commit struct {
	// Write has the new content of files, Replace an old and a new text in each, and Remove the files to delete.
	Write   map[string]string    `json:"write"`
	Replace map[string][2]string `json:"replace"`
	Remove  []string             `json:"remove"`
	// Lock has the versions of providers, by their sources. With Apply the module is applied, which leaves real state.
	Lock  map[string]release.Version `json:"lock"`
	Apply bool                       `json:"apply"`
	// Dirs are the root modules that Lock and Apply are for. The default is the top.
	Dirs []string `json:"dirs"`

	Tag     string `json:"tag"`
	Date    string `json:"date"`
	Message string `json:"message"`
	// Commit, if false, leaves the change in the working tree.
	Commit *bool `json:"commit"`
}

// ModuleHost is the made-up host of the repositories that [Redirect] leads to.
const ModuleHost = "https://git.example/"

// Redirect is the environment in which git takes the repositories of ModuleHost from a folder.
func Redirect(repos string) []string {
	return []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + filepath.ToSlash(repos) + "/.insteadOf", "GIT_CONFIG_VALUE_0=" + ModuleHost}
}

// Repository is a folder that is given a history.
type Repository struct {
	Dir string
	// Terraform, if set, runs a command of the core in a root module. Without it nothing is installed or applied.
	Terraform func(dir string, args ...string) error
}

// Git runs a git command, whatever the user's own settings are, and returns what it printed.
func (r Repository) Git(args ...string) (string, error) { return r.gitOn("2026-01-05", args...) }

func (r Repository) gitOn(date string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	stamp := date + "T12:00:00Z"
	cmd.Dir, cmd.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=" + stamp, "GIT_COMMITTER_DATE=" + stamp}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w\n%s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Replay adds commits to the repository, which it creates if there is none.
func (r Repository) Replay(commits ...Commit) error {
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return err
	}
	if _, err := r.Git("init", "-q", "-b", "main"); err != nil {
		return err
	}
	if err := r.write(".git/info/exclude", ".terraform/\n*.tfstate*\n"); err != nil {
		return err
	}
	for i, c := range commits {
		if err := errors.Join(r.edit(c), r.install(c), r.commit(c)); err != nil {
			return fmt.Errorf("commit %d: %w", i+1, err)
		}
	}
	return nil
}

func (r Repository) write(name, text string) error {
	path := filepath.Join(r.Dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

func (r Repository) edit(c Commit) (err error) {
	for _, name := range c.Remove {
		err = errors.Join(err, os.RemoveAll(filepath.Join(r.Dir, name)))
	}
	for name, text := range c.Write {
		err = errors.Join(err, r.write(name, text))
	}
	for name, texts := range c.Replace {
		old, _ := os.ReadFile(filepath.Join(r.Dir, name))
		if !strings.Contains(string(old), texts[0]) {
			return fmt.Errorf("%s does not hold %q", name, texts[0])
		}
		err = errors.Join(err, r.write(name, strings.ReplaceAll(string(old), texts[0], texts[1])))
	}
	return err
}

func (r Repository) install(c Commit) (err error) {
	if c.Dirs == nil {
		c.Dirs = []string{"."}
	}
	var lock string
	for _, source := range slices.Sorted(maps.Keys(c.Lock)) {
		p, _ := release.ParseProvider(source, release.Terraform)
		lock += fmt.Sprintf("provider %q {\n  version = %q\n}\n", p, c.Lock[source])
	}
	for _, dir := range c.Dirs {
		if lock != "" {
			err = errors.Join(err, r.write(filepath.Join(dir, ".terraform.lock.hcl"), lock))
		}
		if r.Terraform != nil && (lock != "" || c.Apply) {
			err = errors.Join(err, r.Terraform(filepath.Join(r.Dir, dir), "init"))
		}
		if r.Terraform != nil && c.Apply {
			err = errors.Join(err, r.Terraform(filepath.Join(r.Dir, dir), "apply", "-auto-approve"))
		}
	}
	return err
}

func (r Repository) commit(c Commit) error {
	var commands [][]string
	if c.Commit == nil || *c.Commit {
		commands = [][]string{{"add", "-A"}, {"commit", "-q", "--allow-empty", "-m", cmp.Or(c.Message, c.Tag, "Change")}}
	}
	if c.Tag != "" {
		commands = append(commands, []string{"tag", c.Tag})
	}
	for _, args := range commands {
		if _, err := r.gitOn(cmp.Or(c.Date, "2026-01-05"), args...); err != nil {
			return err
		}
	}
	return nil
}
