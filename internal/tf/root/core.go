package root

import (
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// UsesOpenTofu reports whether a module's lock file, configuration files or version manager show that it is run with OpenTofu.
func UsesOpenTofu(dir string) bool {
	lock, _ := module.ReadLock(dir)
	for p := range lock {
		if p.Host() == release.OpenTofu.Host() {
			return true
		}
	}
	if !module.HasConfig(dir, release.Terraform) && module.HasConfig(dir, release.OpenTofu) {
		return true
	}
	// Of two files above the module, the one with the longer path to its folder is the nearer.
	depth := func(core release.Core) int {
		if wish := corefile.Find(dir, core); wish.Text != "" {
			return len(filepath.Dir(wish.File))
		}
		return 0
	}
	return len(lock) == 0 && depth(release.OpenTofu) > depth(release.Terraform)
}

// CoreWish is what a version manager would choose the core by in dir.
func CoreWish(dir string, core release.Core, env []string) corefile.Wish {
	variable := map[release.Core]string{release.Terraform: "TFENV_TERRAFORM_VERSION", release.OpenTofu: "TOFUENV_TOFU_VERSION"}[core]
	if text := environ.Get(env, variable); text != "" {
		return corefile.Wish{File: variable, Text: text}
	}
	return corefile.Find(dir, core)
}
