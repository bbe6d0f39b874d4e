package terragrunt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// Rendered is a unit with what Terragrunt would give the core beside its files.
type Rendered struct {
	Unit *unit.Unit
	// ConfigDir holds the root module, apart from a remote source, until the renderer is closed.
	ConfigDir string
	// Env has what goes over the user's environment: what signing in has set but for the unit's credentials, the
	// inputs as TF_VAR_ variables, and the env_vars of its extra_arguments.
	Env map[string]string
	// Arguments are those of its extra_arguments for init and plan.
	Arguments []string
}

// rendering is what Terragrunt prints, as far as trials need it.
type rendering struct {
	Terraform struct {
		Source         string
		ExtraArguments map[string]extraArguments `json:"extra_arguments"`
		Before         map[string]hook           `json:"before_hook"`
		After          map[string]hook           `json:"after_hook"`
		OnError        map[string]hook           `json:"error_hook"`
	}
	RemoteState struct {
		Backend string
		Config  map[string]json.RawMessage
		// Generate is nil if the settings are given to init.
		Generate *struct{}
	} `json:"remote_state"`
	Generate map[string]struct {
		Path, Contents string
		IfExists       string `json:"if_exists"`
		Disable        bool
	}
	Inputs  map[string]json.RawMessage
	IAMRole string `json:"iam_role"`
	Exclude exclusion
	// Skip is what releases before the exclude block have.
	Skip         bool
	Dependencies struct{ Paths []string }

	// granted are the variables that signing in has set.
	granted      map[string]string
	dependencies []dependency
	hasStandIn   bool
	paths        unit.Paths
}

type extraArguments struct {
	Commands, Arguments []string
	Required            []string          `json:"required_var_files"`
	Optional            []string          `json:"optional_var_files"`
	Env                 map[string]string `json:"env_vars"`
}

type hook struct{ Execute []string }

func (r *Renderer) parse(src []byte, granted map[string]string) (*rendering, error) {
	// The markers keep their paths, which are keys in the next rendering.
	parsed := &rendering{granted: granted, dependencies: dependenciesIn(src), hasStandIn: bytes.Contains(src, []byte(standIn))}
	// What is wrong with the text shows below.
	var inCopy rendering
	_ = json.Unmarshal(src, &inCopy)
	parsed.paths = r.pathsIn(inCopy.given())
	escaped, _ := json.Marshal(r.copyDir())
	src = bytes.ReplaceAll(src, bytes.Trim(escaped, `"`), nil)
	if err := json.Unmarshal([]byte(r.unmirror(string(src))), parsed); err != nil {
		return nil, errors.New("what terragrunt rendered cannot be read: use release 0.67 or later")
	}
	return parsed, nil
}

var interpolation = regexp.MustCompile(`\$?\$\{`)

// complete turns a rendering into a unit, and lays that out.
func (r *Renderer) complete(from *rendering, dir string, core Core) (*Rendered, error) {
	u := &unit.Unit{Dir: dir, Top: topOf(dir), Paths: from.paths, Generated: from.files(), Warnings: from.warnings()}
	env := signedIn(r.Env, from.granted)
	if err := readSource(u, from.Terraform.Source, core.Name, environ.Get(env, "TG_TF_DEFAULT_REGISTRY_HOST")); err != nil {
		return nil, err
	}
	rendered := &Rendered{Unit: u, Env: map[string]string{}}
	rendered.grant(from.granted)
	for name, value := range from.Inputs {
		// Terragrunt passes a string as it is, and leaves null out. The core reads any other value as HCL.
		text := interpolation.ReplaceAllLiteralString(string(value), "$${")
		_ = json.Unmarshal(value, &text)
		// A variable that is set already wins over an input.
		if string(value) != "null" && environ.Get(env, "TF_VAR_"+name) == "" {
			rendered.Env["TF_VAR_"+name] = text
		}
	}
	for _, extra := range from.extraArguments(dir) {
		rendered.add(extra)
	}
	laid, err := os.MkdirTemp(r.temp.Dir, "laid-")
	if err != nil {
		return nil, err
	}
	selection := &tree.Selection{}
	selection.Ignore, err = tree.Ignored(dir)
	for _, path := range []string{dir, cmp.Or(u.Local, dir)} {
		err = errors.Join(err, selection.Add(path))
	}
	if err == nil {
		err = errors.Join(selection.Write(laid), u.Lay(laid, ""))
	}
	if err == nil {
		err = from.keepOwnBackend(u, laid, core.Name)
	}
	rendered.ConfigDir = filepath.Join(laid, tree.Inside(u.WorkDir()))
	return rendered, err
}

func (r *Rendered) add(extra extraArguments) {
	if !slices.Contains(extra.Commands, "plan") && !slices.Contains(extra.Commands, "init") {
		return
	}
	maps.Copy(r.Env, extra.Env)
	r.Arguments = append(r.Arguments, extra.Arguments...)
	for _, name := range slices.Concat(extra.Required, extra.Optional) {
		name = module.Under(r.Unit.Dir, name)
		if _, err := os.Stat(name); err == nil || slices.Contains(extra.Required, name) {
			r.Arguments = append(r.Arguments, "-var-file="+name)
		}
	}
}

// ownSettings matches those of a remote_state's config that are for Terragrunt's creating the backend, and not for the core.
var ownSettings = regexp.MustCompile(`^(skip_bucket_\w+|skip_accesslogging_\w+|accesslogging_\w+|(s3_bucket|dynamodb_table)_tags|enable_lock_table_ssencryption|` +
	`disable_(bucket_update|aws_client_checksums)|bucket_sse_\w+|gcs_bucket_labels|enable_bucket_policy_only|project|location)$`)

// backendFile is an override, so that it takes the place of whatever backend block the source has.
const backendFile = "zzz_tfbisect_backend_override.tf.json"

func (r *rendering) files() (all []unit.File) {
	for _, name := range slices.Sorted(maps.Keys(r.Generate)) {
		// Terragrunt writes a file with an absolute path into the user's tree, where it is already.
		if g := r.Generate[name]; !g.Disable && !filepath.IsAbs(g.Path) {
			all = append(all, unit.File{Path: g.Path, Content: g.Contents, Yields: g.IfExists == "skip"})
		}
	}
	state := r.RemoteState
	if state.Backend == "" {
		return all
	}
	type settings = map[string]json.RawMessage
	config := settings{}
	for name, value := range state.Config {
		if creates := state.Backend == "s3" || state.Backend == "gcs"; !creates || !ownSettings.MatchString(name) {
			config[name] = value
		}
	}
	text, _ := json.MarshalIndent(map[string]map[string]map[string]settings{"terraform": {"backend": {state.Backend: config}}}, "", "  ")
	return append(all, unit.File{Path: backendFile, Content: string(text)})
}

func (r *rendering) warnings() (all []string) {
	for kind, hooks := range map[string]map[string]hook{"before_hook": r.Terraform.Before, "after_hook": r.Terraform.After, "error_hook": r.Terraform.OnError} {
		for name, h := range hooks {
			all = append(all, fmt.Sprintf("%s %q is never run, so trials go without what %s does", kind, name, cmp.Or(h.Execute...)))
		}
	}
	slices.Sort(all)
	if r.IAMRole != "" {
		all = append(all, "trials do not assume the unit's iam_role, "+r.IAMRole+": give tfbisect that role's credentials")
	}
	return all
}

// readSource reads the source of a unit's terraform block, which may be empty. Without a default registry, that is the core's.
func readSource(u *unit.Unit, source string, core release.Core, defaultRegistry string) error {
	if source == "" {
		return nil
	}
	u.Remote = module.Call{Address: address.UnitSource, Source: source}
	if rest, inRegistry := strings.CutPrefix(source, "tfr://"); inRegistry {
		if strings.HasPrefix(rest, "/") {
			rest = defaultRegistry + rest
		}
		name, query, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "?")
		values, _ := url.ParseQuery(query)
		u.Remote.Source, u.Remote.Version, u.Remote.Constraint = name, release.Version(values.Get("version")), release.Constraint(values.Get("version"))
		_, u.Subdir, _ = strings.Cut(name, "//")
		return nil
	}
	folder, subdir, _ := strings.Cut(strings.TrimPrefix(source, "file://"), "//")
	if real, err := filepath.EvalSymlinks(module.Under(u.Dir, folder)); err == nil {
		u.Local, u.Subdir, u.Remote = real, subdir, module.Call{}
		return nil
	}
	if strings.HasPrefix(source, ".") || filepath.IsAbs(source) {
		return fmt.Errorf("the source of %s, %s, does not exist: correct it in its terraform block", u.Dir, source)
	}
	if parsed := modsource.Parse(source, core); parsed.Kind == modsource.Git {
		u.Subdir, u.Remote.Version = parsed.Subdir, parsed.Ref
		return nil
	}
	bare, _, _ := strings.Cut(source, "?")
	_, u.Subdir, _ = strings.Cut(strings.Replace(bare, "://", "", 1), "//")
	return nil
}

// given lists the texts that trials get of a rendering, apart from the backend's settings and the names of files of variables.
func (r *rendering) given() (texts []string) {
	for _, value := range r.Inputs {
		texts = append(texts, scalarsIn(value)...)
	}
	for _, g := range r.Generate {
		texts = append(texts, g.Contents)
	}
	for _, extra := range r.Terraform.ExtraArguments {
		for name, value := range extra.Env {
			if !environ.SteersCore(name) {
				texts = append(texts, value)
			}
		}
		for i, argument := range extra.Arguments {
			if strings.HasPrefix(argument, "-var=") || strings.HasPrefix(argument, "--var=") || i > 0 && strings.TrimLeft(extra.Arguments[i-1], "-") == "var" {
				texts = append(texts, argument)
			}
		}
	}
	return texts
}

// scalarsIn lists the keys, the strings and the numbers of a JSON value.
func scalarsIn(value json.RawMessage) (all []string) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return all
		}
		switch token := token.(type) {
		case string:
			all = append(all, token)
		case json.Number:
			all = append(all, token.String())
		}
	}
}

// pathsIn lists the user's own paths behind those in the copy that some texts have.
func (r *Renderer) pathsIn(texts []string) unit.Paths {
	found := map[string]bool{}
	for _, text := range texts {
		for _, after := range strings.Split(text, filepath.ToSlash(r.copyDir()))[1:] {
			// The name of a repository may have a character at which a path would otherwise end.
			path := unit.PathAt(after)
			for top := range r.repositories {
				if rest, ok := strings.CutPrefix(after, top); ok && len(top) > len(path) {
					path = top + unit.PathAt(rest)
				}
			}
			if len(path) > len("/") {
				found[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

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
