package terragrunt

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// keepOwnBackend adds the settings of the module's own backend block to those of a remote_state that generates no
// file. Terragrunt gives such a remote_state to init, which lays it over the block, whereas backendFile replaces the
// block. The unit must be laid out in the folder laid.
func (r *rendering) keepOwnBackend(u *unit.Unit, laid string, core release.Core) error {
	state := &r.RemoteState
	if state.Backend == "" || state.Generate != nil {
		return nil
	}
	root := tree.Inside(u.WorkDir())
	if err := tree.Remove(laid, filepath.Join(root, backendFile)); err != nil {
		return err
	}
	config, err := module.Load(filepath.Join(laid, root), core)
	if err != nil {
		return err
	}
	merged := map[string]json.RawMessage{}
	maps.Copy(merged, state.Config)
	if own := config.Root().Backend; own != nil && own.Type == state.Backend {
		for _, name := range slices.Sorted(maps.Keys(own.Settings)) {
			switch _, given := merged[name]; {
			case given:
			case own.Settings[name] == "":
				return fmt.Errorf("the backend block in %s sets %s, which is no plain value and is not in the unit's remote_state: move it there", u.Dir, name)
			default:
				merged[name], _ = json.Marshal(own.Settings[name])
			}
		}
	}
	state.Config = merged
	u.Generated = r.files()
	file := u.Generated[len(u.Generated)-1]
	return tree.WriteFile(laid, filepath.Join(root, file.Path), []byte(file.Content))
}
