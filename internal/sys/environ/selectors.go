package environ

import (
	"regexp"
	"slices"
)

var selector = regexp.MustCompile(`^(KUBECONFIG|(AWS|GOOGLE|GCLOUD|GCP|CLOUDSDK|ARM|AZURE|KUBE|HELM|VAULT|CONSUL|NOMAD|OS|OCI|ALICLOUD|IBMCLOUD|` +
	`GITHUB|GITLAB|CLOUDFLARE|DD|DATADOG|SNOWFLAKE|DATABRICKS|VSPHERE|DOCKER|TFE)_(\w+_)?(PROFILE|REGION(_NAME)?|ZONE|PROJECT(_ID|_NAME)?|` +
	`(SUBSCRIPTION|TENANT|ACCOUNT)_ID|ENVIRONMENT|ENDPOINT\w*|(AUTH|BASE)_URL|HOST(NAME)?|ADDR|SERVER|CTX\w*|CONTEXT|NAMESPACE|CLOUD|OWNER|CONFIG_(PATHS?|NAME)))=`)

// Selects reports whether a NAME=value says where a provider acts, as opposed to who it is. A destroy in another
// place would find nothing, or someone else's objects of the same name.
func Selects(pair string) bool { return selector.MatchString(pair) }

// Selectors lists the pairs that [Selects] accepts.
func Selectors(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return !Selects(pair) })
}
