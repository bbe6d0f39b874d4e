package module

import (
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestSendsTo(t *testing.T) {
	t.Parallel()
	provider := func(arguments string) string { return "provider \"aws\" {\n" + arguments + "\n}\n" }
	for name, c := range map[string]struct {
		config, env string
		want        bool
	}{
		"a variable":                  {provider("host = var.api"), "", true},
		"through a local":             {provider("cluster = { host = local.api }") + "locals { api = var.api }", "", true},
		"the environment":             {provider(`region = "r"`), "AWS_ENDPOINT_URL", true},
		"no block":                    {"", "AWS_ENDPOINT_URL", true},
		"nothing":                     {"", "", false},
		"another variable":            {provider("host = var.real"), "", false},
		"another provider's variable": {"", "VAULT_ADDR", false},
		"a proxy":                     {provider("proxy_url = var.api"), "HTTPS_PROXY", false},
		"one API among many":          {provider("endpoints { s3 = var.api }"), "AWS_ENDPOINT_URL_S3", false},
		"an argument that outranks":   {provider("host = var.real"), "AWS_ENDPOINT_URL", false},
		"an alias that goes its way":  {provider("host = var.api") + provider(`alias = "real"`), "", false},
	} {
		tree := read(t, lay(t, files{"main.tf": "variable \"api\" {}\nvariable \"real\" {}\n" + c.config}), release.Terraform)
		got := tree.SendsTo("registry.terraform.io/hashicorp/aws", Endpoints{Variables: []string{"api"}, Env: []string{c.env}})
		if got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}
