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
	dir := cmp.Or(given, Get(env, "TFBISECT_CACHE_DIR"))
	switch {
	case dir != "":
	case runtime.GOOS == "windows":
		dir = Under(env, "LocalAppData", "tfbisect")
	case runtime.GOOS == "darwin":
		dir = Under(env, "HOME", "Library", "Caches", "tfbisect")
	case filepath.IsAbs(Get(env, "XDG_CACHE_HOME")):
		dir = Under(env, "XDG_CACHE_HOME", "tfbisect")
	default:
		dir = Under(env, "HOME", ".cache", "tfbisect")
	}
	if dir == "" {
		return "", errors.New("there is no home folder to keep releases in: pass --cache-dir DIR or set TFBISECT_CACHE_DIR")
	}
	return filepath.Abs(dir)
}
