package bisect

import (
	"cmp"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/tf/root"
)

// deployment is one module in one of its environments, if it has any.
type deployment struct{ dir, environment string }

// deployments lists each environment of each module, or the one that the spec picks.
func (spec Spec) deployments(dirs []string) (all []deployment, _ error) {
	picked := false
	var unpicked error
	for _, dir := range dirs {
		// A file that cannot be read is reported when its module is opened.
		file, err := spec.file(dir)
		for _, e := range file.Environments {
			if err == nil && cmp.Or(spec.Environment, e.Name) == e.Name {
				all, picked = append(all, deployment{dir, e.Name}), true
			}
		}
		if err != nil || len(file.Environments) == 0 && spec.Environment == "" {
			all = append(all, deployment{dir: dir})
		} else if !picked {
			_, unpicked = file.In(spec.Environment)
		}
	}
	if spec.Environment != "" && len(all) == 0 {
		return nil, unpicked
	}
	return all, nil
}

// modules lists the folders to check, each once.
func modules(dirs []string, recursive bool) (all []string, err error) {
	seen := map[string]bool{}
	for _, dir := range dirs {
		found := []string{dir}
		if recursive {
			if _, err := resolve.Folder(dir); err != nil {
				return nil, err
			}
			found = root.Roots(dir)
			if len(found) == 0 {
				return nil, fmt.Errorf("there is no module in or below %s: pass a folder that has .tf files somewhere below it", dir)
			}
		}
		for _, dir := range found {
			real, _ := resolve.Folder(dir)
			if key := cmp.Or(real, dir); !seen[key] {
				seen[key], all = true, append(all, dir)
			}
		}
	}
	return all, nil
}
