// Package terragrunt has the user's own terragrunt render units, in a copy of their repository that is edited so that
// rendering runs no hook and touches no backend.
package terragrunt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// Renderer renders the units of one command. It is safe for concurrent use, once they have all been surveyed.
type Renderer struct {
	Env []string
	// CacheDir is never copied, and has the copy on record.
	CacheDir string

	// repositories are by their top folders.
	repositories map[string]*repository

	mu sync.Mutex
	// temp holds the copy.
	temp *ledger.Scratch
	// outlines has each unit that has been rendered without its dependencies' outputs.
	outlines map[string]*rendering
	// heard has, as keys, what quiet commands have printed and sops has decrypted in any rendering, and decrypted its files.
	heard, decrypted sync.Map
	// granted has the variables that signing in has set, by the unit's folder.
	granted sync.Map
}

// Survey says what rendering the unit in dir would do. Only commands that a survey has listed are ever run.
func (r *Renderer) Survey(dir string) Survey {
	if r.repositories == nil {
		r.repositories, r.outlines = map[string]*repository{}, map[string]*rendering{}
	}
	top := topOf(dir)
	if r.repositories[top] == nil {
		r.repositories[top] = readRepository(top, r.Env)
	}
	for _, f := range r.repositories[top].reach(dir) {
		r.repositories[top].shown[f] = true
	}
	return r.repositories[top].survey(dir)
}

// Close deletes the copy.
func (r *Renderer) Close() {
	if r.temp != nil {
		_ = r.temp.Delete()
	}
}

// Core is the one that the unit is run with. Terragrunt asks it for its version, and for nothing else.
type Core struct {
	Name release.Core
	Path string
}

// StateReader reads the state of a unit that another depends on. It is nil if that has none.
type StateReader func(context.Context, *Rendered) ([]byte, error)

// Render renders a unit that has been surveyed.
func (r *Renderer) Render(ctx context.Context, dir string, core Core, readState StateReader) (*Rendered, error) {
	repo := r.repositories[topOf(dir)]
	if err := errors.Join(repo.checkLineEnds(dir), r.copy(ctx, repo)); err != nil {
		return nil, err
	}
	repo.findExcluded.Do(func() { repo.excluded = r.excludedIn(ctx, repo, core) })
	if slices.Contains(repo.excluded, dir) {
		return nil, ErrExcluded
	}
	survey := repo.survey(dir)
	var known outputs
	if survey.HasDependencies {
		var err error
		if known, err = r.readOutputs(ctx, []string{dir}, core, readState); err != nil {
			return nil, err
		}
	}
	whole, err := r.run(ctx, dir, core, &known)
	if err != nil {
		return nil, err
	}
	// An exclusion that is made from outputs does not show in the outline.
	if whole.excludesPlan() && slices.Contains(repo.queue, dir) {
		return nil, ErrExcluded
	}
	rendered, err := r.complete(whole, dir, core)
	if err != nil {
		return nil, err
	}
	u := rendered.Unit
	u.Secrets, u.Warnings = r.secrets(&known), slices.Concat(survey.Commands, u.Warnings, known.warnings)
	u.Secrets = r.withoutCredentials(u.Secrets, rendered)
	own, above, shared := repo.filesOf(dir)
	// A file outside the repository is in none of its commits, and no patch can change it.
	shared = slices.DeleteFunc(shared, func(path string) bool { return !tree.Holds(repo.top, path) })
	u.Files = slices.Concat(own, above, shared)
	switch {
	case unit.IsGenerated(dir):
		// It gets no pin, since a patch to its files would not last.
		u.Warnings = append(u.Warnings, "the unit is tried as its stack last generated it: after a change to the stack, run `terragrunt stack generate` first")
	case u.Remote.Version != "":
		name := path.Base(modsource.Parse(u.Remote.Source, core.Name).Package)
		u.Pin = unit.FindPin(u.Remote.Version, cmp.Or(u.Subdir, name), own, above, shared)
	}
	return rendered, nil
}

func (r *Renderer) copyDir() string { return filepath.Join(r.temp.Dir, "fs") }

func (r *Renderer) inCopy(path string) string { return filepath.Join(r.copyDir(), tree.Inside(path)) }

// copy copies a repository, unless that is done, and disarms its Terragrunt files.
func (r *Renderer) copy(ctx context.Context, repo *repository) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if repo.copied {
		return nil
	}
	if r.temp == nil {
		if r.temp, err = ledger.NewScratch(r.CacheDir); err != nil {
			return err
		}
	}
	ignored, err := tree.Ignored(repo.top)
	if err != nil {
		return err
	}
	selection := &tree.Selection{Except: []string{r.CacheDir, r.temp.Dir}, Ignore: func(path string, isDir bool) bool {
		return filepath.Base(path) == "node_modules" || repo.leftOut[path] || ignored != nil && repo.files[path] == nil && ignored(path, isDir)
	}}
	for _, root := range append([]string{repo.top}, repo.named...) {
		if err := selection.Add(root); err != nil {
			return fmt.Errorf("the repository is too large to render a unit in a copy of it (%w): name what no unit needs in a .terraformignore", err)
		}
	}
	top := tree.Inside(repo.top)
	if err := errors.Join(tree.Delete(filepath.Join(r.copyDir(), top)), selection.Write(r.copyDir())); err != nil {
		return err
	}
	needsOutlines := slices.ContainsFunc(slices.Collect(maps.Values(repo.files)), func(f *file) bool { return len(f.dependencies()) > 0 || f.mayExclude() })
	for path, f := range repo.files {
		confined := f.with(f.confined(r.copyDir(), repo.roots))
		if err := tree.WriteFile(r.copyDir(), tree.Inside(path), confined.disarmed(repo.shown[f], needsOutlines)); err != nil {
			return err
		}
	}
	for _, checkout := range repo.checkouts {
		if err := r.copyGit(ctx, checkout); err != nil {
			return fmt.Errorf("the git folder of %s cannot be copied: %w", checkout, err)
		}
	}
	repo.copied = true
	return nil
}

// renderTimeout leaves time for a command that signs the user in.
const renderTimeout = 10 * time.Minute

// run renders a unit with its dependencies' outputs, or if those are nil in outline.
func (r *Renderer) run(ctx context.Context, dir string, core Core, known *outputs) (*rendering, error) {
	ctx, cancel := context.WithTimeout(ctx, renderTimeout)
	defer cancel()
	scratch, err := os.MkdirTemp(r.temp.Dir, "render-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = tree.Delete(scratch) }()
	given, quiet, sops := filepath.Join(scratch, "outputs.json"), filepath.Join(scratch, "quiet"), filepath.Join(scratch, "sops")
	env := append(slices.DeleteFunc(environ.ForGit(r.Env), steersTerragrunt), "CHECKPOINT_DISABLE=1", r.temp.Mark().Env(), outputsVariable+"="+given, quietVariable+"="+quiet, sopsVariable+"="+sops)
	if known == nil {
		text, _ := json.Marshal(standIns)
		env = append(env, outlineVariable+"="+string(text))
	} else if err := atomicfile.WriteJSON(given, known.byDir, 0o600); err != nil {
		return nil, err
	}
	tg := program{env: env, scratch: scratch}
	if err := tg.learnFlags(ctx, r.inCopy(dir), core.Path); errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s is a Terragrunt unit, and there is no terragrunt on PATH to render it: install the one that you use", dir)
	} else if err != nil {
		return nil, err
	}
	granted, err := r.signIn(ctx, dir, tg)
	if err != nil {
		return nil, err
	}
	tg.env = signedIn(env, granted)
	src, said, err := tg.render(ctx, r.inCopy(dir))
	r.overhear(quiet)
	if err := r.learnDecrypted(ctx, sops, tg); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("terragrunt cannot render %s: check that `terragrunt plan` works there\n%s", dir, r.quote(said, known)))
	}
	return r.parse(src, granted)
}

// quote is what Terragrunt has printed, with the user's paths and without secrets. The outputs may be nil.
func (r *Renderer) quote(said []byte, known *outputs) string {
	var secrets redact.Redactor
	secrets.Add(r.secrets(known)...)
	return secrets.Text(r.unmirror(strings.TrimSpace(string(said))))
}

// overhear notes each line in the file of quiet commands, and each string of one that is JSON.
func (r *Renderer) overhear(path string) {
	printed, _ := os.ReadFile(path)
	for line := range strings.Lines(string(printed)) {
		r.heard.Store(strings.TrimSpace(line), true)
	}
	for _, match := range jsonValue.FindAllSubmatch(printed, -1) {
		var text string
		if json.Unmarshal(match[1], &text) == nil {
			r.heard.Store(text, true)
		}
	}
}

var jsonValue = regexp.MustCompile(`"\s*:\s*("(?:[^"\\]|\\.)*")`)

// secrets lists what has been heard, and the sensitive ones among some outputs, which may be nil.
func (r *Renderer) secrets(known *outputs) []string {
	all := slices.Clone(cmp.Or(known, &outputs{}).secrets)
	for text := range r.heard.Range {
		all = append(all, text.(string))
	}
	return slices.Sorted(slices.Values(all))
}

// unmirror turns paths in the copy into the user's own.
func (r *Renderer) unmirror(text string) string {
	return strings.NewReplacer(r.copyDir(), "", filepath.ToSlash(r.copyDir()), "").Replace(text)
}
