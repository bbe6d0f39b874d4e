package cli

import (
	"errors"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/fleet"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// flags holds what the command line says. Package option describes the tags.
type flags struct {
	Spec  bisect.Spec
	Fleet fleet.Options

	From      release.Version `flag:"from" in:"upgrade-path" help:"the *version* in use now"`
	To        release.Version `flag:"to" in:"upgrade-path" help:"the *version* to reach"`
	Release   release.Version `flag:"version" in:"run explain" help:"the *version* to try (default: the locked one, else the newest allowed)"`
	Plan      string          `flag:"plan" in:"explain" help:"explain the plan in this *file*, from terraform show -json, and run nothing"`
	Forget    bool            `flag:"forget" in:"cleanup" help:"stop reporting the objects that no command can destroy, once you have dealt with them by hand"`
	UnusedFor time.Duration   `flag:"unused-for" in:"prune" help:"remove only the releases that have not been used for this long, such as 30d"`
	DryRun    bool            `flag:"dry-run" in:"trials cleanup" group:"approval" common:"trials" help:"say what would be done, and stop"`
	Format    string          `flag:"format" in:"trials attach" group:"reports" common:"check" help:"the *format* on stdout: text, json, markdown, comment (for a pull request), patch, junit or html (default text)"`
	// ListFormat is that of the commands which write no report.
	ListFormat string   `flag:"format" in:"versions cleanup list prune export" group:"reports" common:"versions" help:"the *format* on stdout: text or json (default text)"`
	Reports    []string `flag:"report" in:"trials attach" group:"reports" common:"trials" help:"also write the result to a *file*, by its ending: .patch (the fix), .md (a bug report), .html, .json, .xml (JUnit) or .txt (repeatable)"`
	Detach     bool     `flag:"detach" in:"bisect sweep check" group:"fleet" help:"with --temporal: print the run's id for tfbisect attach, and leave it running"`
	NoColor    bool     `flag:"no-color" in:"tfbisect" help:"print no colour, as with NO_COLOR"`

	// malformed names a flag whose value is no NAME=VALUE. The parser of flags would quote that, and it may be a secret.
	malformed string
}

// choices are what the shell offers for the value of a flag.
var choices = map[string][]string{
	"core":    {"terraform", "opentofu"},
	"find":    {"regression", "fix", "both"},
	"format":  formats,
	"fail-on": failureKinds(),
}

func failureKinds() (names []string) {
	for _, kind := range scenario.FailureKinds() {
		names = append(names, string(kind))
	}
	return names
}

// bind gives a command its flags, with those that some further structs declare. Their values so far are the defaults.
func (f *flags) bind(cmd *cobra.Command, further ...any) {
	set := cmd.Flags()
	if cmd.HasSubCommands() {
		set = cmd.PersistentFlags()
	}
	set.SortFlags = false
	for _, o := range option.Of(cmd.Name(), append(further, f)...) {
		f.declare(set, o)
		set.Lookup(o.Name).Annotations = map[string][]string{groupKey: {o.Group.Title}}
		if o.Common {
			set.Lookup(o.Name).Annotations[commonKey] = []string{}
		}
		if offered := choices[o.Name]; offered != nil {
			_ = cmd.RegisterFlagCompletionFunc(o.Name, cobra.FixedCompletions(offered, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

func (f *flags) declare(set *pflag.FlagSet, o option.Option) {
	usage, pointer := strings.ReplaceAll(o.Help, "*", "`"), o.Field.Addr()
	if o.Field.Kind() == reflect.String {
		pointer = pointer.Convert(reflect.TypeFor[*string]())
	}
	switch into := pointer.Interface().(type) {
	case *string:
		set.StringVar(into, o.Name, *into, usage)
	case *int:
		set.IntVar(into, o.Name, *into, usage)
	case *time.Duration:
		set.Var((*duration)(into), o.Name, usage)
	case *bool:
		set.BoolFunc(o.Name, usage, func(text string) error {
			on, err := strconv.ParseBool(text)
			*into = on != o.Opposite
			return err
		})
		set.Lookup(o.Name).DefValue = strconv.FormatBool(o.Opposite)
	default:
		set.Func(o.Name, usage, func(text string) error {
			if !o.Add(text) {
				f.malformed = o.Name
			}
			return nil
		})
	}
}

// buildSpec completes the spec from the flags that need reading.
func (a *app) buildSpec(cmd *cobra.Command) (_ bisect.Spec, err error) {
	spec := a.Spec
	sc := &spec.Scenario
	spec.Env, spec.Abort = a.Env, a.Abort
	if spec.StateFile == "-" {
		if _, typed := terminal(a.Stdin); typed {
			return spec, errors.New("--state - reads a pipe: `terraform state pull | tfbisect ... --state -`")
		}
		spec.StateFile, spec.State = "", a.Stdin
	}
	dirs, program := a.operands(cmd)
	if len(dirs) > 0 {
		spec.Dir = dirs[0]
	}
	for _, word := range program {
		sc.Failure.Command = append(sc.Failure.Command, scenario.Template(word))
	}
	sc.Lockstep = nil
	for _, list := range a.Spec.Scenario.Lockstep {
		for provider := range strings.SplitSeq(string(list), ",") {
			sc.Lockstep = append(sc.Lockstep, release.Provider(provider))
		}
	}
	for i, name := range sc.VarFiles {
		if sc.VarFiles[i], err = filepath.Abs(name); err != nil {
			return spec, err
		}
	}
	for i, entry := range sc.BackendConfig {
		if path, err := filepath.Abs(entry); err == nil && !strings.Contains(entry, "=") {
			sc.BackendConfig[i] = path
		}
	}
	if cmd.Flags().Changed("parallel") && spec.Parallel < 1 || spec.Timeout <= 0 {
		return spec, errors.New("--parallel and --timeout must be more than 0")
	}
	return spec, a.misusedFlag(cmd, spec)
}
