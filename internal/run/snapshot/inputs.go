package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/scenario"
)

// earlyVariables is read unasked by every command, also by those that take no -var-file. Its name sorts after those
// that people give their files, so that it wins as a -var-file would.
const earlyVariables = "zzz_tfbisect.auto.tfvars.json"

// GiveEarly lets the module in a copy have some values while it is loaded, as OpenTofu needs them for a module's
// source, the backend and encryption.
func (s *Snapshot) GiveEarly(copyDir string, given module.Inputs) error {
	name := filepath.Join(s.Root(), earlyVariables)
	if len(given) == 0 {
		return tree.Remove(copyDir, name)
	}
	text, err := given.JSON()
	if err != nil {
		return err
	}
	return tree.WriteFile(copyDir, name, text)
}

// CloneBackend copies the working tree with nothing in it but what reading the backend takes, and returns that backend.
func (s *Snapshot) CloneBackend(dest string, placeholders map[string]string) (module.Backend, error) {
	if err := s.copyWith(dest, s.recodeVarFiles); err != nil {
		return module.Backend{}, err
	}
	config, err := module.Load(filepath.Join(dest, s.Root()), s.Scenario.Core)
	if err != nil {
		return module.Backend{}, err
	}
	given, err := s.Inputs(&Variant{Tree: config}, nil, placeholders)
	if err == nil {
		err = errors.Join(s.GiveEarly(dest, given), config.Rewrite(dest, module.AllButBackend|module.Constraints))
	}
	return *cmp.Or(config.Root().Backend, &module.Backend{}), err
}

// learnBackendSecrets notes the credentials among the values of -backend-config, and the keys in TF_ENCRYPTION.
func (s *Snapshot) learnBackendSecrets() {
	// What cannot be read has been refused before the snapshot was taken.
	settings, _ := module.BackendSettings(s.Scenario.BackendConfig, s.Path)
	for name, value := range settings {
		s.Secrets.AddEnv([]string{name + "=" + value})
		s.Secrets.Add(redact.Secrets(value)...)
	}
	s.Secrets.Add(redact.Secrets(s.TrialEnv["TF_ENCRYPTION"])...)
}

// learn notes the variant's secrets before anything can print them.
func (s *Snapshot) learn(v *Variant) error {
	s.learnBackendSecrets()
	s.Secrets.Add(s.layout().Secrets...)
	var err error
	if v.inputs, err = s.ambientInputs(v, nil); err != nil {
		return err
	}
	all, err := s.allInputs(v)
	if err != nil {
		return err
	}
	quotable, secrets, scripts := v.Tree.Values(all)
	v.Quotable = quotable
	s.Secrets.Add(secrets...)
	s.Secrets.AddScripts(scripts...)
	for _, m := range v.Tree.Managed() {
		if !m.StateOnly {
			v.Acting = append(v.Acting, m.Address)
		}
	}
	return nil
}

// ambientInputs are the values that variables get from the environment, and from files that the core reads unasked.
func (s *Snapshot) ambientInputs(v *Variant, placeholders map[string]string) (module.Inputs, error) {
	in := module.Inputs{}
	add := func(variable, value string) {
		name, isInput := strings.CutPrefix(variable, "TF_VAR_")
		if !isInput {
			return
		}
		// A value that the core will refuse is kept as plain text, since its complaint may quote it.
		if err := in.AddText(v.Tree.Root().Module, name, value, false); err != nil {
			_ = in.AddText(&module.Module{}, name, value, false)
		}
	}
	for variable, value := range s.TrialEnv {
		add(variable, value)
	}
	for variable, value := range s.Scenario.Env {
		add(variable, value.Expand(placeholders))
	}
	for _, path := range module.AutoVarFiles(v.Tree.Root().Dir) {
		if err := in.AddFile(path); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// allInputs is every value that any step gives any variable.
func (s *Snapshot) allInputs(v *Variant) (module.Inputs, error) {
	all := maps.Clone(v.inputs)
	for _, step := range append([]scenario.Step{{}}, s.Scenario.Steps...) {
		given, err := s.Inputs(v, step.Variables, nil)
		if err != nil {
			return nil, err
		}
		for name, values := range given {
			all[name] = slices.Concat(all[name], values)
		}
	}
	return all, nil
}

// Inputs are the values that the scenario and one step give the variables that this variant declares.
func (s *Snapshot) Inputs(v *Variant, own map[string]scenario.Value, placeholders map[string]string) (module.Inputs, error) {
	in, root := module.Inputs{}, v.Tree.Root().Module
	for _, name := range s.Scenario.VarFiles {
		path := s.Path(name)
		// A file that the commit did not have yet is taken as it is now.
		if then := filepath.Join(v.Dir, tree.Inside(s.Original(name))); v.commit != "" || v.plain != nil {
			if _, err := os.Stat(then); err == nil {
				path = then
			}
		}
		if err := in.AddFile(path); err != nil {
			return nil, err
		}
	}
	for _, values := range []map[string]scenario.Value{s.Scenario.Variables, own} {
		for name, value := range values {
			if err := in.AddText(root, name, value.Text.Expand(placeholders), value.JSON); err != nil {
				return nil, err
			}
		}
	}
	for name := range in {
		if root.Variables[name] == nil {
			delete(in, name)
		}
	}
	return in, nil
}

// CheckedInputs is [Snapshot.Inputs], with an error if a required variable gets no value from anywhere.
func (s *Snapshot) CheckedInputs(v *Variant, own map[string]scenario.Value, placeholders map[string]string) (module.Inputs, error) {
	given, err := s.Inputs(v, own, placeholders)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(v.inputs)
	maps.Copy(all, given)
	missing := v.Tree.Missing(all)
	// A variable that a version of the root's source adds is that version's failure, which the core then reports.
	if len(missing) > 0 && !s.isFetched() {
		return nil, fmt.Errorf("the module needs a value for var.%s: pass --var %s=VALUE or --var-file FILE, or set TF_VAR_%[2]s%s",
			strings.Join(missing, ", var."), missing[0], s.suggestVarFiles())
	}
	return given, nil
}

// suggestVarFiles names the files of variables in the module, and in its folders, that trials were not given.
func (s *Snapshot) suggestVarFiles() string {
	const most = 8
	var unused []string
	for _, pattern := range []string{"*.tfvars", "*.tfvars.json", "*/*.tfvars", "*/*.tfvars.json", "*/*/*.tfvars", "*/*/*.tfvars.json"} {
		names, _ := fs.Glob(os.DirFS(s.Path(".")), pattern)
		unused = append(unused, names...)
	}
	used := module.AutoVarFiles(s.Path("."))
	for _, name := range s.Scenario.VarFiles {
		used = append(used, s.Path(name))
	}
	unused = slices.DeleteFunc(unused, func(name string) bool { return slices.Contains(used, s.Path(name)) })
	if len(unused) == 0 {
		return ""
	}
	return ". The module's folder has " + strings.Join(unused[:min(len(unused), most)], ", ")
}
