package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// remoteRuns is what a workspace of HCP Terraform gives its own runs. The zero value is that of any other backend, and
// of a workspace whose runs are local. Trials never get the variables' values: the sensitive ones cannot be read, and
// the others could lead a plan beyond what was approved.
type remoteRuns struct {
	core      release.Constraint
	variables []string
	// unread is why these are not known.
	unread error
}

// workspacePath is where a core looks up the workspace that it has settled on. The group is the API's own path.
var workspacePath = regexp.MustCompile(`^(.*/)organizations/[^/]+/workspaces/[^/]+$`)

// remoteRuns asks about the workspace whose state the core has just read.
func (r *reading) remoteRuns(ctx context.Context) (runs remoteRuns) {
	if r.backend.Type != "cloud" && r.backend.Type != "remote" {
		return runs
	}
	lookUp := r.proxy.LastRead(workspacePath)
	if lookUp == nil {
		return remoteRuns{unread: errors.New("the core did not look it up")}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	api := workspaceAPI{r.transport, lookUp.WithContext(ctx)}
	var workspace struct{ Data apiObject }
	if err := api.get(lookUp.URL.Path, "", &workspace); err != nil {
		return remoteRuns{unread: err}
	}
	settings := workspace.Data.Attributes
	if settings.Mode == "local" || settings.Mode == "" && !settings.Operations {
		return runs
	}
	runs.core = settings.Core
	if settings.Core == "latest" {
		// Without a listing, any release may be the latest.
		listing, _ := r.s.registry.CoreReleases(ctx)
		runs.core = release.Constraint(trial.NewestAllowed(stable(listing), ""))
	}
	runs.variables, runs.unread = api.variables(workspace.Data.ID)
	return runs
}

// workspaceAPI reads from the server that the core has read from, with the same credentials. It follows no redirect.
type workspaceAPI struct {
	transport http.RoundTripper
	lookUp    *http.Request
}

// apiObject is a workspace, a variable or a set of variables.
type apiObject struct {
	ID         string
	Attributes struct {
		Core       release.Constraint `json:"terraform-version"`
		Mode       string             `json:"execution-mode"`
		Operations bool

		Key, Category string
	}
}

func (a workspaceAPI) get(path, query string, into any) error {
	request := a.lookUp.Clone(a.lookUp.Context())
	request.URL = &url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: path, RawQuery: query}
	reply, err := a.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch reply.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(io.LimitReader(reply.Body, textfile.MaxConfig)).Decode(into)
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w, or the token may not read it", path, errNoSuchPath)
	}
	return fmt.Errorf("%s: %s", path, reply.Status)
}

var errNoSuchPath = errors.New("it does not exist")

// list reads every page of a collection.
func (a workspaceAPI) list(path string) (all []apiObject, _ error) {
	path = workspacePath.FindStringSubmatch(a.lookUp.URL.Path)[1] + path
	for query := ""; ; {
		var page struct {
			Data []apiObject
			Meta struct {
				Pagination struct {
					Next int `json:"next-page"`
				}
			}
		}
		err := a.get(path, query, &page)
		all = append(all, page.Data...)
		if err != nil || page.Meta.Pagination.Next == 0 {
			return all, err
		}
		query = fmt.Sprint("page%5Bnumber%5D=", page.Meta.Pagination.Next)
	}
}

// variables names the input variables that a workspace sets, itself or through a variable set.
func (a workspaceAPI) variables(workspace string) (names []string, _ error) {
	all, err := a.list("workspaces/" + workspace + "/vars")
	if err != nil {
		return nil, err
	}
	sets, err := a.list("workspaces/" + workspace + "/varsets")
	// Older servers have no variable sets.
	if err != nil && !errors.Is(err, errNoSuchPath) {
		return nil, err
	}
	for _, set := range sets {
		more, err := a.list("varsets/" + set.ID + "/relationships/vars")
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	for _, v := range all {
		if name, isInput := strings.CutPrefix(v.Attributes.Key, "TF_VAR_"); isInput || v.Attributes.Category == "terraform" {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// unlikeRemoteRuns says what a step lacks of the workspace's own runs. It is empty if that is nothing, or only what
// the user has chosen otherwise.
func (t *workdir) unlikeRemoteRuns(core release.Version, step scenario.Step) string {
	runs, sc := t.s.state.remote, t.s.cfg.Scenario
	var reasons []string
	if sc.CoreVersion == "" && !sc.SearchCore && runs.core.Validate() == nil && !runs.core.Allows(core) {
		reasons = append(reasons, fmt.Sprintf("the workspace runs %s %s, and trials had %s: pass --core-version", sc.Core.Title(), runs.core, core))
	}
	declared := t.variant.Tree.Root().Variables
	wanted := runs.variables
	if runs.unread != nil {
		wanted = slices.Sorted(maps.Keys(declared))
	}
	if len(wanted) == 0 {
		return strings.Join(reasons, "; ")
	}
	// The step has been given these already. A workspace's value outranks that in a file which the core reads unasked.
	given, _ := t.s.files.Inputs(t.variant, step.Variables, t.placeholders)
	env := t.env()
	lacking := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
		_, isGiven := given[name]
		_, inEnv := env["TF_VAR_"+name]
		return declared[name] == nil || isGiven || inEnv
	})
	switch {
	case len(lacking) == 0:
	case runs.unread != nil:
		reasons = append(reasons, fmt.Sprintf("the workspace's variables cannot be read (%v), so trials may lack some", runs.unread))
	default:
		reasons = append(reasons, "the workspace sets variables that trials did not have: pass --var or --var-file for "+strings.Join(lacking, ", "))
	}
	return strings.Join(reasons, "; ")
}
