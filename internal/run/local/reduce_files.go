package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/tf/reduce"
	"github.com/tfbisect/tfbisect/scenario"
)

// CheckOut finds what would keep the result from being written before the trials, and not after them.
func CheckOut(out string) error {
	if out == "" {
		return errors.New("say where to write the reduced module: --out DIR")
	}
	entries, err := os.ReadDir(out)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty: pass --out a new or empty folder", out)
	}
	nearest := filepath.Clean(out)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		_, err = os.Stat(nearest)
	}
	if err == nil {
		var probe string
		if probe, err = os.MkdirTemp(nearest, ".tfbisect-"); err == nil {
			return os.Remove(probe)
		}
	}
	return fmt.Errorf("%s cannot be written (%w): pass --out a new or empty folder", out, err)
}

func writeFiles(dir string, m reduce.Module) error {
	errs := []error{os.MkdirAll(dir, 0o755)}
	for _, layer := range m.Scenario.Layers() {
		errs = append(errs, os.MkdirAll(filepath.Join(dir, layer.Dir), 0o755))
	}
	for name, f := range m.Files {
		path, mode := filepath.Join(dir, filepath.FromSlash(name)), fs.FileMode(0o644)
		if f.Executable {
			mode = 0o755
		}
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(f.Text), mode))
	}
	return errors.Join(errs...)
}

func writeModule(out string, m reduce.Module) error {
	// The trials took time, in which someone may have used the folder.
	if err := CheckOut(out); err != nil {
		return err
	}
	if err := writeFiles(out, m); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, scenario.FileName), m.Scenario.HCL(), 0o644)
}

// readModule reads back what writeModule wrote.
func readModule(out string, written reduce.Module) (m reduce.Module, err error) {
	m.Files = map[string]reduce.File{}
	for name, f := range written.Files {
		data, err := os.ReadFile(filepath.Join(out, filepath.FromSlash(name)))
		if err != nil {
			return m, err
		}
		m.Files[name] = reduce.File{Text: string(data), Executable: f.Executable}
	}
	if m.Scenario, err = scenario.Load(out); err == nil {
		m.Scenario, err = m.Scenario.Normalize()
	}
	return m, err
}
