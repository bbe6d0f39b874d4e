package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/release"
)

// Schema asks one release of a provider for its schema. It is nil if the release gives none.
func (s *Sandbox) Schema(ctx context.Context, core release.Version, p release.Provider, v release.Version) (*tfjson.ProviderSchema, error) {
	plugins, err := s.plugins(ctx, release.Set{}.With(v, p))
	if err != nil {
		return nil, err
	}
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer t.discard()
	if result, err := t.useAlone(ctx, plugins[0], core); err != nil || result.Failed {
		return nil, err
	}
	return t.session.Schema(ctx)
}

// askMarks learns what the providers of a step mark sensitive in the module's resource types.
func (t *workdir) askMarks(ctx context.Context, w ledger.Writer) error {
	v, err := t.s.files.Variant(t.s.lifetime, w.Layers, w.Releases)
	if err != nil {
		return err
	}
	plugins, err := t.s.plugins(ctx, w.Releases)
	if err != nil {
		return err
	}
	types := map[string]bool{}
	for _, m := range v.Tree.Modules {
		for _, r := range m.Resources {
			types[r.Type] = true
		}
	}
	for _, p := range plugins {
		sensitive, err := t.sensitiveIn(ctx, p, w.Releases.Core)
		if err != nil {
			return err
		}
		t.marks.AddSchema(sensitive, types)
	}
	return nil
}

// sensitiveIn asks one release for its schema, unless the cache has the answer. One that cannot say marks nothing.
func (t *workdir) sensitiveIn(ctx context.Context, p tfcli.Plugin, core release.Version) (keys []string, _ error) {
	file := t.s.marksFile(p)
	if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &keys) == nil {
		return keys, nil
	}
	result, err := t.useAlone(ctx, p, core)
	if err == nil && !result.Failed {
		keys, result, err = t.session.Sensitive(ctx)
	}
	// A cache that cannot be written only costs time.
	if err == nil && !result.Failed && receipt.Write(file) == nil {
		_ = atomicfile.WriteJSON(file, keys, 0o644)
	}
	return keys, err
}

// useAlone readies a module that has nothing but one provider, which keeps the others from being started.
func (t *workdir) useAlone(ctx context.Context, p tfcli.Plugin, core release.Version) (tfcli.Result, error) {
	config := fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\nprovider %[1]q {}\n", p.Provider.Type(), p.Provider)
	if err := errors.Join(t.write("main.tf", []byte(config)), t.useCore(ctx, core)); err != nil {
		return tfcli.Result{}, err
	}
	return t.session.UsePlugins(ctx, []tfcli.Plugin{p}, t.pluginDir(), false)
}

// marksFile is named after the release's files, since a mirror or a local build may have others under the same version.
// Their times are left out, which restoring a CI cache may change.
func (s *Sandbox) marksFile(p tfcli.Plugin) string {
	sum := sha256.New()
	fmt.Fprintln(sum, p.Provider, p.Version, p.Dir)
	entries, _ := os.ReadDir(p.Dir)
	for _, e := range entries {
		if info, err := os.Stat(filepath.Join(p.Dir, e.Name())); err == nil {
			fmt.Fprintln(sum, e.Name(), info.Size())
		}
	}
	return filepath.Join(s.registry.CacheDir(), "marks", hex.EncodeToString(sum.Sum(nil)[:16])+".json")
}
