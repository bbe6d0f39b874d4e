package terragrunt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// A rendering does not say which of its values were decrypted. So each call of sops_decrypt_file notes its file's name,
// and Terragrunt then decrypts those files by themselves. That way no secret is ever an argument of a command.

// sopsVariable names a file that collects the folder and the argument of each call, a line each.
const sopsVariable = "TFBISECT_SOPS"

// notingDecrypted has the calls of sops_decrypt_file note their files.
func (f *file) notingDecrypted() (edits []edit) {
	const script = `printf '%s\n' "$@" >> "$` + sopsVariable + `"`
	note := fmt.Sprintf(`] : [p, run_cmd("--terragrunt-quiet", "sh", "-c", %s, "sh", get_terragrunt_dir(), p)][0]][0]`, quoted(script))
	for _, call := range module.CallsIn(f.body, "sops_decrypt_file") {
		if len(call.Args) == 1 {
			edits = append(edits, around(call.Args[0].Range(), "[for p in [", note)...)
		}
	}
	return edits
}

// learnDecrypted notes as secrets the encrypted values of the files in a rendering's list, each file once.
func (r *Renderer) learnDecrypted(ctx context.Context, list string, tg program) error {
	noted, _ := os.ReadFile(list)
	for lines := strings.Split(string(noted), "\n"); len(lines) > 2; lines = lines[2:] {
		path := module.Under(lines[0], lines[1])
		encrypted, err := os.ReadFile(path)
		if _, known := r.decrypted.Load(path); known || err != nil {
			continue
		}
		// Where the file cannot be decrypted, the unit has not had its values either.
		config := fmt.Sprintf("locals {\n  text = try(sops_decrypt_file(%s), \"\")\n}\ninputs = { text = local.text, parsed = try(yamldecode(local.text), null) }\n", quoted(path))
		if err := tree.WriteFile(filepath.Dir(list), filepath.Join("decrypting", unit.FileName), []byte(config)); err != nil {
			return err
		}
		src, _, err := tg.render(ctx, filepath.Join(filepath.Dir(list), "decrypting"))
		var rendered struct{ Inputs decryptedFile }
		if err != nil || json.Unmarshal(src, &rendered) != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("terragrunt cannot decrypt %s by itself, so its values cannot be masked: check that `sops decrypt` reads it", r.unmirror(path)))
		}
		for _, value := range rendered.Inputs.values(filepath.Ext(path)) {
			// Sops may leave some values as they are.
			if !bytes.Contains(encrypted, []byte(value)) {
				r.heard.Store(value, true)
			}
		}
		r.decrypted.Store(path, true)
	}
	return nil
}

// decryptedFile is a file's plain text, and its value if it is YAML or JSON.
type decryptedFile struct {
	Text   string
	Parsed json.RawMessage
}

// values lists what a unit may take from a file, whose format sops tells by the ending of its name.
func (d decryptedFile) values(ending string) []string {
	values := []string{d.Text}
	switch ending {
	case ".yaml", ".yml", ".json":
		return append(values, scalarsIn(d.Parsed)...)
	}
	for line := range strings.Lines(d.Text) {
		_, value, _ := strings.Cut(line, "=")
		values = append(values, strings.TrimSpace(line), strings.Trim(value, " \t\r\n\"'"))
	}
	return append(values, scalarsIn([]byte(d.Text))...)
}
