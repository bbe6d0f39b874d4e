package module

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/release"
)

// Foreign says, by address, why applying a block may meet an object that no trial has made. It leaves out a block only
// if the files prove that its objects are the trial's own: they live in the state or in the copy, are named for the
// trial, lie inside such an object, or go to one of the scenario's services.
func (t *Tree) Foreign(run Run) map[string]string {
	o := newOwnership(t, run)
	all := map[string]string{}
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			if r.Mode != "resource" && r.Mode != "action" || o.hasNoInstance(n, r.bodies) {
				continue
			}
			if why := o.whyForeign(n, r); why != "" {
				all[n.Qualify(r.Address())] = why
			}
		}
	}
	return all
}

func (o *ownership) whyForeign(n *Node, r *Resource) string {
	if why := r.provisionerReach(); why != "" {
		return why
	}
	provider := o.tree.ProviderOf(n, r)
	switch {
	case o.goesToService(n, r):
		return ""
	case r.Mode == "action":
		return n.whyActionIsForeign(r)
	case StateOnly(provider):
		return ""
	case writesOnlyFiles(provider):
		return o.whyFileIsForeign(n, r)
	}
	return o.whyObjectIsForeign(n, r)
}

// provisionerReach says how a provisioner acts on more than the creation of its resource. It is empty if none does.
func (r *Resource) provisionerReach() string {
	for _, body := range r.bodies {
		for _, provisioner := range find(body, "provisioner") {
			if provisioner.Labels[0] != "local-exec" {
				return "has a provisioner that connects to a machine"
			}
			when := attribute(provisioner.Body, "when")
			if when != nil && keyword(when.Expr) != "create" {
				return "has a provisioner that runs when it is destroyed"
			}
		}
	}
	return ""
}

// writesOnlyFiles reports whether a provider's resources are files on this machine.
func writesOnlyFiles(p release.Provider) bool { return isOfficial(p, "local", "archive", "template") }

func (o *ownership) whyFileIsForeign(n *Node, r *Resource) string {
	for _, a := range r.effectiveArguments() {
		if !fileArgument.MatchString(a.Path) {
			continue
		}
		if slices.ContainsFunc(o.values(n, r.bodies, a.Expr), o.mayBeForeignFile) {
			return fmt.Sprintf("may write a file outside the copy (%s)", a.Path)
		}
	}
	return ""
}

func (o *ownership) mayBeForeignFile(name cty.Value) bool {
	if holds(name, TrialMark) && strings.Contains(path.Clean(name.AsString()), TrialMark) {
		return false
	}
	return o.mayLeaveCopy(name)
}

// Schemas do not say which argument names an object, or the one that it lies in, so these go by providers' habits.
// An argument that none of them matches proves nothing.
var (
	// plainName names an object of any type, and lesserName one that has no other name.
	plainName  = regexp.MustCompile(`^((manifest\.)?metadata\.)?(name|name_prefix|generate_name|identifier|identifier_prefix)$`)
	lesserName = regexp.MustCompile(`^(path|key|family)$`)
	// scope names an object in which names are apart from all others.
	scope = regexp.MustCompile(`^(((manifest\.)?metadata\.)?namespace|resource_group_name|project|zone_id|managed_zone|mount|backend|dataset_id|repository|cluster)$`)
	// falseScope has the types and arguments in which such a word means something else: a metric's, or a chart's source.
	falseScope = regexp.MustCompile(`^(aws_\w+\.namespace|helm_release\.repository)$`)
	// link is a type that joins objects or selects one. Its name is only a label, or that of what it points to.
	link = regexp.MustCompile(`_(attachment|association|membership)$|_(active|default)_`)
	// pointer refers to another object.
	pointer = regexp.MustCompile(`^\w+_(id|arn)$`)
	// holder names an object that one with no name of its own can only be a part of.
	holder = regexp.MustCompile(`^(bucket|vpc_id|route_table_id|security_group_id|network_acl_id|load_balancer_arn|listener_arn|rest_api_id|api_id|function_name|resource_arn)$`)
	// ownKindName names an object if it starts with the last words of the object's type, as function_name does.
	ownKindName = regexp.MustCompile(`^bucket$|_(name|identifier|prefix)$|^(dataset|table|secret|project|repository|instance|cluster|topic|account|replication_group)_id$`)
	// kindNamed takes from an argument's name the kind of object that it names.
	kindNamed = regexp.MustCompile(`^([a-z0-9_]+?)(_(name|id|identifier|arn|url|prefix))?$`)
)

// identity is the arguments by which a resource says which object it means.
type identity struct {
	// names are its own name, in every argument that may be that.
	names []Argument
	// parents are the objects that it lies in.
	parents []Argument
	// targets are the objects that a link changes besides those which its type names.
	targets []Argument
}

// effectiveArguments is [Resource.Arguments] without those that an override file replaces.
func (r *Resource) effectiveArguments() (all []Argument) {
	top := func(a Argument) string { return strings.Split(a.Path, ".")[0] }
	for _, body := range r.bodies {
		later := arguments(body, "")
		all = slices.DeleteFunc(all, func(a Argument) bool {
			return slices.ContainsFunc(later, func(b Argument) bool { return top(a) == top(b) })
		})
		all = append(all, later...)
	}
	return all
}

func (r *Resource) identity() (id identity) {
	var lesser, holders []Argument
	typeWords := "_" + r.Type + "_"
	// Of the kinds in a type such as aws_iam_role_policy_attachment, the first is the parent.
	var parent []Argument
	parentAt := len(typeWords)
	isLink := link.MatchString(r.Type)
	for _, a := range r.effectiveArguments() {
		kind := ""
		if match := kindNamed.FindStringSubmatch(a.Path); match != nil {
			kind = "_" + match[1] + "_"
		}
		at := strings.Index(typeWords, kind)
		isInType := kind != "" && at > 0
		// The policy of an aws_s3_bucket_policy is its content, and the key_arn of an aws_ebs_default_kms_key a setting.
		isOwnKind := isInType && strings.HasSuffix(typeWords, kind)
		if isLink && !isInType && pointer.MatchString(a.Path) {
			id.targets = append(id.targets, a)
		}
		switch {
		case plainName.MatchString(a.Path), isOwnKind && ownKindName.MatchString(a.Path):
			id.names = append(id.names, a)
		case scope.MatchString(a.Path) && !falseScope.MatchString(r.Type+"."+a.Path):
			id.parents = append(id.parents, a)
		case isInType && !isOwnKind && at < parentAt:
			parent, parentAt = []Argument{a}, at
		case lesserName.MatchString(a.Path):
			lesser = append(lesser, a)
		case holder.MatchString(a.Path), a.Path == "arn" && strings.HasSuffix(r.Type, "_policy"):
			holders = append(holders, a)
		}
	}
	if isLink {
		id.names, lesser = nil, nil
	}
	// An identifier is one for the whole account, whatever else is named beside it, as a db_name is.
	if !slices.ContainsFunc(id.names, func(a Argument) bool { return a.Path == "identifier" }) {
		id.parents = append(id.parents, parent...)
	}
	if len(id.names) == 0 && len(parent) == 0 {
		id.parents = append(id.parents, holders...)
	}
	if len(id.names) == 0 {
		id.names = lesser
	}
	return id
}

func (o *ownership) whyObjectIsForeign(n *Node, r *Resource) string {
	id := r.identity()
	isOwn := func(a Argument) bool { return o.always(n, r, a, TrialMark) }
	for _, a := range id.targets {
		if !isOwn(a) && !o.isUnset(n, r, a) {
			return fmt.Sprintf("changes an object that is not named for the trial (%s)", a.Path)
		}
	}
	if slices.ContainsFunc(id.parents, isOwn) {
		return ""
	}
	// Of two arguments that exclude each other, such as name and name_prefix, a module sets one to null.
	names := slices.DeleteFunc(id.names, func(a Argument) bool { return o.isUnset(n, r, a) })
	if len(names) == 0 {
		return "is not named for the trial, nor inside an object that is"
	}
	for _, a := range names {
		if !isOwn(a) {
			return fmt.Sprintf("is not named for the trial (%s)", a.Path)
		}
	}
	return ""
}
