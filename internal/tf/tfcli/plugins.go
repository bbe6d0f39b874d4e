package tfcli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// Plugin is an installed provider release.
type Plugin struct {
	Provider release.Provider
	Version  release.Version
	// Dir holds its executable.
	Dir string
}

// UsePlugins makes the folder ready to run with exactly these providers. Where the core allows, it writes what
// init would: that saves a process, and a lock file without hashes saves hashing each provider in every command.
// It runs init all the same with fullInit, as when the core itself is the suspect.
func (s *Session) UsePlugins(ctx context.Context, plugins []Plugin, pluginDir string, fullInit bool) (Result, error) {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return Result{}, err
	}
	defer root.Close()
	if err := s.DropPlugins(); err != nil {
		return Result{}, err
	}
	// Only an exact constraint would select a prerelease, so each is filed without its suffix.
	plugins = slices.Clone(plugins)
	for i, p := range plugins {
		plugins[i].Version = p.Version.Base()
	}
	if fullInit || !s.Core.skipsInit() {
		return s.InitAsItIs(ctx, plugins, pluginDir)
	}
	lock := module.Lock{}
	for _, p := range plugins {
		lock[p.Provider] = p.Version
		if err := p.link(root, filepath.Join(".terraform", "providers"), p.Provider); err != nil {
			return Result{}, err
		}
	}
	return Result{}, root.WriteFile(module.LockFile, lock.Text(), 0o600)
}

// InitAsItIs runs init with only these providers to be had, and with whatever lock file the folder has.
func (s *Session) InitAsItIs(ctx context.Context, plugins []Plugin, pluginDir string) (Result, error) {
	if err := s.fillPluginDir(plugins, pluginDir); err != nil {
		return Result{}, err
	}
	if !s.Core.SharesModules() {
		if err := tree.Remove(s.Dir, ".terraform/modules"); err != nil {
			return Result{}, err
		}
	}
	return s.Init(ctx, pluginDir, !s.Core.SharesModules())
}

// DropPlugins undoes [Session.UsePlugins].
func (s *Session) DropPlugins() error {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, stale := range []string{module.LockFile, ".terraform/providers", ".terraform/plugins", ".terraform/plugin_path"} {
		err = errors.Join(err, root.RemoveAll(stale))
	}
	return err
}

func (s *Session) fillPluginDir(plugins []Plugin, dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, p := range plugins {
		if !s.Core.flatPlugins() {
			err = p.link(root, ".", p.Provider)
			if legacy := release.Provider(p.Provider.Host() + "/-/" + p.Provider.Type()); err == nil && s.Core.HasLegacyNamespace() {
				_ = p.link(root, ".", legacy)
			}
		} else if matches, _ := filepath.Glob(filepath.Join(p.Dir, "terraform-provider-*")); len(matches) > 0 {
			err = root.Symlink(matches[0], ExecutableName(p.Provider, p.Version))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Plugin) link(root *os.Root, under string, as release.Provider) error {
	dir := filepath.Join(under, as.Host(), as.Namespace(), as.Type(), string(p.Version))
	if err := root.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, platform := range corePlatforms(runtime.GOOS, runtime.GOARCH) {
		// On Windows, root.Symlink would make a link to a file, which cannot be opened as a folder.
		if err := os.Symlink(p.Dir, filepath.Join(root.Name(), dir, platform)); err != nil {
			return err
		}
	}
	return nil
}

// corePlatforms lists the platforms that a core on this machine may have been built for, and so look for providers
// under. An emulated core starts a native provider like any other program.
func corePlatforms(goos, goarch string) []string {
	if (goos == "darwin" || goos == "windows") && (goarch == "amd64" || goarch == "arm64") {
		return []string{goos + "_amd64", goos + "_arm64"}
	}
	return []string{goos + "_" + goarch}
}

// ExecutableName is what a core expects a provider's executable to be called.
func ExecutableName(p release.Provider, v release.Version) string {
	name := "terraform-provider-" + p.Type() + "_v" + string(v)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return name
}
