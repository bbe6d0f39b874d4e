package environ

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// CacheDir is the absolute path of tfbisect's cache: the given folder, or else the one that env leads to.
// A nil env is this process's.
func CacheDir(given string, env []string) (string, error) {
	if env == nil {
		env = os.Environ()
	}
	under := func(name string, elem ...string) string {
		if dir := Get(env, name); dir != "" {
			return filepath.Join(dir, filepath.Join(elem...))
		}
		return ""
	}
	dir := cmp.Or(given, Get(env, "TFBISECT_CACHE_DIR"))
	switch {
	case dir != "":
	case runtime.GOOS == "windows":
		dir = under("LocalAppData", "tfbisect")
	case runtime.GOOS == "darwin":
		dir = under("HOME", "Library", "Caches", "tfbisect")
	case filepath.IsAbs(Get(env, "XDG_CACHE_HOME")):
		dir = under("XDG_CACHE_HOME", "tfbisect")
	default:
		dir = under("HOME", ".cache", "tfbisect")
	}
	if dir == "" {
		return "", errors.New("there is no home folder to keep releases in: pass --cache-dir DIR or set TFBISECT_CACHE_DIR")
	}
	return filepath.Abs(dir)
}
