package tfcli

import (
	"context"
	"io"
	"regexp"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// Options are what the commands that plan have in common.
type Options struct {
	VarFile   string
	Target    []string
	NoRefresh bool
	// Destroy plans, or carries out, the deletion of everything.
	Destroy bool
}

// options builds the arguments that tfexec's commands share, as the option type of one of them.
func options[O any](o Options, refreshes bool) []O {
	var all []O
	if o.VarFile != "" {
		all = append(all, any(tfexec.VarFile(o.VarFile)).(O))
	}
	for _, address := range o.Target {
		all = append(all, any(tfexec.Target(address)).(O))
	}
	if refreshes {
		all = append(all, any(tfexec.Refresh(!o.NoRefresh)).(O))
	}
	return all
}

// jsonFlag is given in the place of a command's last argument. The methods of tfexec that add it themselves first ask the
// core for its version, which is known here, and that process is a sixth of a small trial.
const jsonFlag = "-json"

// streaming runs the JSON form of a command where the core has one. AsJSON is the option that asks for that form.
func streaming[O any](ctx context.Context, s *Session, name string, e effect, opts []O, asJSON O,
	command func(*tfexec.Terraform, context.Context, ...O) error,
) (Result, error) {
	if s.Core.streamsJSON() {
		opts = append(opts, asJSON)
	}
	return s.run(ctx, name, e, s.Core.planFormat(), func(ctx context.Context, tf *tfexec.Terraform, out *output) error {
		tf.SetStdout(out)
		return command(tf, ctx, opts...)
	})
}

// Plan plans, and saves the plan in file.
func (s *Session) Plan(ctx context.Context, o Options, file string) (Result, error) {
	opts := append(options[tfexec.PlanOption](o, true), tfexec.Out(file), tfexec.Destroy(o.Destroy))
	plan := func(tf *tfexec.Terraform, ctx context.Context, opts ...tfexec.PlanOption) error {
		_, err := tf.Plan(ctx, opts...)
		return err
	}
	return streaming[tfexec.PlanOption](ctx, s, "plan", reads, opts, tfexec.Dir(jsonFlag), plan)
}

// Apply plans and applies, or destroys.
func (s *Session) Apply(ctx context.Context, o Options) (Result, error) {
	if o.Destroy {
		opts := options[tfexec.DestroyOption](o, true)
		return streaming[tfexec.DestroyOption](ctx, s, "destroy", changes, opts, tfexec.Dir(jsonFlag), (*tfexec.Terraform).Destroy)
	}
	opts := options[tfexec.ApplyOption](o, true)
	return streaming[tfexec.ApplyOption](ctx, s, "apply", changes, opts, tfexec.DirOrPlan(jsonFlag), (*tfexec.Terraform).Apply)
}

// ApplyPlan carries out a saved plan. Its file is the last argument, which leaves no place for [jsonFlag].
func (s *Session) ApplyPlan(ctx context.Context, file string) (Result, error) {
	return s.run(ctx, "apply", changes, s.Core.planFormat(), func(ctx context.Context, tf *tfexec.Terraform, out *output) error {
		if s.Core.streamsJSON() {
			return tf.ApplyJSON(ctx, out, tfexec.DirOrPlan(file))
		}
		tf.SetStdout(out)
		return tf.Apply(ctx, tfexec.DirOrPlan(file))
	})
}

// Refresh updates the state from the real objects.
func (s *Session) Refresh(ctx context.Context, o Options) (Result, error) {
	opts := options[tfexec.RefreshCmdOption](o, false)
	return streaming[tfexec.RefreshCmdOption](ctx, s, "refresh", changes, opts, tfexec.Dir(jsonFlag), (*tfexec.Terraform).Refresh)
}

// Validate checks the configuration. Terraform 0.11 has no form of it that tfexec can run, so there it is a plan.
func (s *Session) Validate(ctx context.Context, o Options, planFile string) (Result, error) {
	if !s.Core.Validates() {
		o.NoRefresh = true
		result, err := s.Plan(ctx, o, planFile)
		result.Changes = nil
		return result, err
	}
	var report *tfjson.ValidateOutput
	result, err := s.run(ctx, "validate", reads, plainText, func(ctx context.Context, tf *tfexec.Terraform, out *output) (err error) {
		if report, err = tf.Validate(ctx); err == nil {
			out.validated(report)
		}
		return err
	})
	result.Failed = result.Failed || report != nil && !report.Valid
	return result, err
}

func (s *Session) text(ctx context.Context, name string, e effect, command func(context.Context, *tfexec.Terraform) error) (Result, error) {
	return s.run(ctx, name, e, plainText, func(ctx context.Context, tf *tfexec.Terraform, out *output) error {
		tf.SetStdout(out)
		return command(ctx, tf)
	})
}

// Import brings an existing object into the state.
func (s *Session) Import(ctx context.Context, address, id, varFile string) (Result, error) {
	return s.text(ctx, "import", changes, func(ctx context.Context, tf *tfexec.Terraform) error {
		return tf.Import(ctx, address, id, options[tfexec.ImportOption](Options{VarFile: varFile}, false)...)
	})
}

// Forget takes an object out of the state, and leaves it as it is.
func (s *Session) Forget(ctx context.Context, address string) (Result, error) {
	return s.text(ctx, "state rm", changes, func(ctx context.Context, tf *tfexec.Terraform) error { return tf.StateRm(ctx, address) })
}

// fetchedModule matches what get prints for a remote module: its version if it has one, its key and its folder.
var fetchedModule = regexp.MustCompile(`(?m)^Downloading .*?(?: (\d\S*))? for \S+\.\.\.\r?\n- (\S+) in ([^\r\n]+)`)

// Get fetches remote modules, and lists those that it has. It touches neither backend nor providers.
func (s *Session) Get(ctx context.Context) (fetched []module.Fetched, _ Result, _ error) {
	var printed Capped
	result, err := s.run(ctx, "get", reads, plainText, func(ctx context.Context, tf *tfexec.Terraform, out *output) error {
		tf.SetStdout(io.MultiWriter(out, &printed))
		return tf.Get(ctx)
	})
	for _, m := range fetchedModule.FindAllStringSubmatch(printed.String(), -1) {
		fetched = append(fetched, module.Fetched{Version: m[1], Key: m[2], Dir: m[3]})
	}
	return fetched, result, err
}

// Init initialises the folder, with providers from pluginDir alone.
func (s *Session) Init(ctx context.Context, pluginDir string, getModules bool) (Result, error) {
	return s.text(ctx, "init", reads, func(ctx context.Context, tf *tfexec.Terraform) error {
		return tf.Init(ctx, tfexec.PluginDir(pluginDir), tfexec.Get(getModules))
	})
}
