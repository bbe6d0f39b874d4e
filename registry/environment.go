package registry

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/release"
)

const (
	platform  = runtime.GOOS + "_" + runtime.GOARCH
	onWindows = runtime.GOOS == "windows"
	onMacOS   = runtime.GOOS == "darwin"
)

// environment is a list of NAME=value, and the places that the cores derive from it.
// A place is "" when the variable that it rests on is not set.
type environment []string

func newEnvironment(env []string) environment {
	if env == nil {
		return os.Environ()
	}
	return slices.Clone(env)
}

func (e environment) get(name string) string { return environ.Get(e, name) }

func (e environment) under(name string, elem ...string) string {
	return environ.Under(e, name, elem...)
}

// configFile is the core's main CLI configuration, if the user has one in a usual place.
func (e environment) configFile(core release.Core) string {
	switch {
	case onWindows && core == release.OpenTofu:
		return firstExisting(e.under("APPDATA", "tofu.rc"), e.under("APPDATA", "terraform.rc"))
	case onWindows:
		return firstExisting(e.under("APPDATA", "terraform.rc"))
	case core == release.OpenTofu:
		return firstExisting(e.under("HOME", ".tofurc"), e.under("HOME", ".terraformrc"), e.under("XDG_CONFIG_HOME", "opentofu", "tofurc"))
	}
	return firstExisting(e.under("HOME", ".terraformrc"))
}

// configDir holds credentials.tfrc.json and further configuration files.
func (e environment) configDir(core release.Core) string {
	switch {
	case onWindows:
		return firstExisting(e.under("APPDATA", "terraform.d"))
	case core == release.OpenTofu:
		return firstExisting(e.under("HOME", ".terraform.d"), e.under("XDG_CONFIG_HOME", "opentofu"))
	}
	return firstExisting(e.under("HOME", ".terraform.d"))
}

// pluginDirs are the user's own plugin folders, where credentials helpers lie.
func (e environment) pluginDirs(core release.Core) []string {
	var dirs []string
	if dir := e.configDir(core); dir != "" {
		dirs = append(dirs, filepath.Join(dir, "plugins"))
	}
	if core == release.OpenTofu {
		dirs = append(dirs, e.under("XDG_DATA_HOME", "opentofu", "plugins"))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !isDir(dir) })
}

// impliedMirrors are the folders that the core searches when the configuration has no provider_installation block.
func (e environment) impliedMirrors(core release.Core, moduleDir string) []string {
	dirs := append([]string{filepath.Join(moduleDir, "terraform.d", "plugins")}, e.pluginDirs(core)...)
	switch {
	case onWindows:
		dirs = append(dirs, e.under("APPDATA", "HashiCorp", "Terraform", "plugins"))
	case onMacOS:
		const support = "/Library/Application Support/io.terraform/plugins"
		dirs = append(dirs, e.under("HOME", support), support)
	default:
		own := cmp.Or(e.get("XDG_DATA_HOME"), e.under("HOME", ".local", "share"))
		shared := cmp.Or(e.get("XDG_DATA_DIRS"), "/usr/local/share:/usr/share")
		for _, dir := range append([]string{own}, filepath.SplitList(shared)...) {
			dirs = append(dirs, filepath.Join(dir, "terraform", "plugins"))
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) || !isDir(dir) })
}

func firstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (onWindows || info.Mode()&0o111 != 0)
}

func executableName(core release.Core) string {
	if onWindows {
		return core.Command() + ".exe"
	}
	return core.Command()
}
