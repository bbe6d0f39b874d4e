package root

import (
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// UsesOpenTofu reports whether a module's lock file or configuration files show that it is run with OpenTofu.
func UsesOpenTofu(dir string) bool {
	lock, _ := module.ReadLock(dir)
	for p := range lock {
		if p.Host() == release.OpenTofu.Host() {
			return true
		}
	}
	return !module.HasConfig(dir, release.Terraform) && module.HasConfig(dir, release.OpenTofu)
}

// CoreVersion looks for a version manager's file from dir upwards. One that names no exact version is passed over.
func CoreVersion(dir string, core release.Core) release.Version {
	for ; ; dir = filepath.Dir(dir) {
		if src, err := textfile.Read(filepath.Join(dir, "."+string(core)+"-version"), 1<<20); err == nil {
			line, _, _ := strings.Cut(strings.TrimSpace(string(src)), "\n")
			v, _ := release.ParseVersion(line)
			return v
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
	}
}
