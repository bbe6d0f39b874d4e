package module

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/release"
)

// block writes a resource named x, with a semicolon for each line end.
func block(resourceType, body string) string {
	return "resource \"" + resourceType + "\" \"x\" {\n" + strings.ReplaceAll(body, ";", "\n") + "\n}\n"
}

const ownObjects = `
variable "trial" { default = "prod" }
variable "service" { default = "https://prod.example" }
variable "fixed" { default = "prod" }
resource "random_id" "id" { byte_length = 6 }
resource "random_password" "password" { length = 20 }
resource "random_integer" "coin" {
  min = 0
  max = 1
}
resource "random_integer" "seeded" {
  min  = 0
  max  = 99999
  seed = "s"
}
resource "aws_s3_bucket" "own" { bucket = "b-${random_id.id.hex}" }
resource "aws_iam_role" "own" {
  count = 1
  name  = var.trial
}
resource "kubernetes_namespace" "own" {
  metadata { name = var.trial }
}
data "aws_caller_identity" "me" {}
resource "random_pet" "word" { length = 1 }
resource "random_id" "prefixed" {
  byte_length = 6
  prefix      = "production-"
}
resource "aws_s3_bucket" "maybe" {
  count  = data.aws_caller_identity.me.id == "1" ? 1 : 0
  bucket = var.trial
}
resource "aws_s3_bucket" "off" {
  count  = 0
  bucket = var.trial
}
resource "aws_ses_receipt_rule_set" "own" { rule_set_name = var.trial }
locals { long = "${data.aws_caller_identity.me.id}-${var.trial}" }
`

func foreignIn(t *testing.T, config files, env map[string]string) []string {
	t.Helper()
	inputs := Inputs{"trial": {cty.StringVal("prod"), cty.StringVal("x-" + TrialMark)}, "service": {cty.StringVal(ServiceMark)}}
	foreign := read(t, lay(t, config), release.Terraform).Foreign(Run{Inputs: inputs, Env: env, Workspace: "default", Dir: "repo/app"})
	return slices.Sorted(maps.Keys(foreign))
}

func TestWhatIsATrialsOwn(t *testing.T) {
	t.Parallel()
	for _, own := range []string{
		block("tls_private_key", `algorithm = "RSA"`),
		block("terraform_data", `provisioner "local-exec" { command = "true" }`),
		block("local_file", `filename = "${path.module}/out/a"`),
		block("local_file", `filename = "/srv/${random_id.id.hex}"`),
		block("aws_sns_topic", `name = var.trial`),
		block("aws_sns_topic", `name = lower(format("%s-%s", var.fixed, random_id.id.hex))`),
		block("aws_sns_topic", `name = "${data.aws_caller_identity.me.account_id}-${random_id.id.hex}"`),
		block("aws_sns_topic", `name = coalesce("", replace(var.trial, "-", "_"));name_prefix = null`),
		block("aws_sns_topic", `for_each = toset(["a", "b"]);name = "${each.key}-${var.trial}"`),
		block("aws_sns_topic", `count = var.fixed == "dev" ? 1 : 0;name = "prod"`),
		block("aws_lambda_function", `function_name = var.trial;role = "arn:prod"`),
		block("aws_s3_bucket_policy", `bucket = aws_s3_bucket.own.id;policy = "{}"`),
		block("aws_s3_object", `bucket = aws_s3_bucket.own.bucket;key = "a"`),
		block("aws_iam_role_policy", `name = "inline";role = aws_iam_role.own[0].name`),
		block("aws_iam_role_policy_attachment", `role = aws_iam_role.own[0].name;policy_arn = "arn:managed"`),
		block("kubernetes_config_map", `metadata {;name = "a";namespace = kubernetes_namespace.own.metadata[0].name;}`),
		block("vault_generic_secret", `path = "secret/${var.trial}"`),
		block("aws_sns_topic", `name = substr("a-${random_id.id.hex}", 0, 32)`),
		block("aws_sns_topic", `name = substr(aws_s3_bucket.own.bucket, 0, 32)`),
		block("aws_sns_topic", `name = replace(local.long, "-", "_")`),
		block("aws_s3_bucket", `bucket = "${aws_s3_bucket.own.id}-logs"`),
		block("aws_s3_bucket_policy", `bucket = aws_s3_bucket.maybe[0].id`),
		block("aws_s3_bucket_policy", `bucket = try(aws_s3_bucket.off[0].id, aws_s3_bucket.own.id, "")`),
		block("aws_iam_role_policy", `role = one(aws_iam_role.own[*].id)`),
		block("aws_sns_topic_policy", `arn = aws_s3_bucket.own.arn`),
		block("aws_ecs_task_definition", `family = var.trial`),
		block("aws_ecs_service", `name = "web";cluster = aws_s3_bucket.own.id`),
		block("aws_route_table_association", `route_table_id = aws_s3_bucket.own.id;subnet_id = aws_s3_bucket.own.id;gateway_id = null`),
	} {
		if foreign := foreignIn(t, files{"main.tf": ownObjects + own}, nil); len(foreign) > 0 {
			t.Errorf("%v is foreign in:\n%s", foreign, own)
		}
	}
}

func TestWhatMayMeetAnExistingObject(t *testing.T) {
	t.Parallel()
	for _, foreign := range []string{
		block("terraform_data", `provisioner "local-exec" {;when = destroy;command = "true";}`),
		block("null_resource", `provisioner "local-exec" {;when = "destroy";command = "true";}`),
		block("null_resource", `provisioner "remote-exec" { inline = ["true"] }`),
		block("local_file", `filename = "/srv/a"`),
		block("local_file", `filename = "/srv/${random_id.id.hex}/../a"`),
		block("local_file", `filename = "${data.aws_caller_identity.me.id}/a"`),
		block("local_file", `filename = "/srv/a";content = random_id.id.hex`),
		block("aws_ebs_encryption_by_default", ``),
		block("aws_api_gateway_account", `cloudwatch_role_arn = aws_iam_role.own[0].arn`),
		block("aws_sns_topic", `name = var.fixed;tags = { trial = var.trial }`),
		block("aws_sns_topic", `name = "prod";depends_on = [random_id.id]`),
		block("aws_sns_topic", `name = var.fixed == "prod" ? "prod" : var.trial`),
		block("aws_sns_topic", `name = data.aws_caller_identity.me.id == "1" ? "prod" : var.trial`),
		block("aws_sns_topic", `name = coalesce(var.fixed, var.trial)`),
		block("aws_sns_topic", `name = substr("prod-${var.trial}", 0, 4)`),
		block("aws_sns_topic", `name = "prod-${random_id.id.byte_length}"`),
		block("aws_sns_topic", `name = "prod-${random_password.password.id}"`),
		block("aws_sns_topic", `name = "prod-${random_integer.coin.result}"`),
		block("aws_sns_topic", `name = "prod-${random_integer.seeded.result}"`),
		block("aws_sns_topic", `name = "prod-${aws_s3_bucket.own.region}"`),
		block("aws_sns_topic", `for_each = { a = var.trial, b = "prod" };name = each.value`),
		block("aws_ssm_parameter", `name = "/prod/db";value = random_password.password.result`),
		block("aws_lambda_function", `function_name = "prod";role = aws_iam_role.own[0].arn`),
		block("aws_db_instance", `identifier = "prod";name = var.trial`),
		block("aws_s3_bucket_policy", `bucket = "prod";policy = aws_s3_bucket.own.arn`),
		block("aws_s3_bucket_logging", `bucket = "prod";target_bucket = aws_s3_bucket.own.id`),
		block("aws_iam_role_policy_attachment", `role = "prod";policy_arn = aws_s3_bucket.own.arn`),
		block("aws_secretsmanager_secret_version", `secret_id = "prod";secret_string = random_password.password.result`),
		block("google_project_iam_binding", `role = "roles/viewer";members = [var.trial]`),
		block("vault_generic_secret", `path = "secret/prod";data_json = var.trial`),
		`action "aws_lambda_invoke" "x" {}`,
		block("aws_sns_topic", `name = "prod-${random_pet.word.id}"`),
		block("aws_sns_topic", `name = substr(local.long, 0, 12)`),
		block("aws_sns_topic", `name = substr(random_id.prefixed.hex, 0, 10)`),
		block("aws_sns_topic", `name = split("-", aws_s3_bucket.own.id)[0]`),
		block("aws_sns_topic", `name = "logs-${element(split(":", aws_s3_bucket.own.arn), 4)}"`),
		block("aws_sns_topic", `count = length(aws_s3_bucket.maybe) == 0 ? 1 : 0;name = "prod"`),
		block("aws_s3_bucket_policy", `bucket = length(aws_s3_bucket.maybe) > 0 ? aws_s3_bucket.maybe[0].id : var.fixed`),
		block("aws_s3_bucket_policy", `bucket = element(concat(aws_s3_bucket.maybe[*].id, [var.fixed]), 0)`),
		block("aws_s3_bucket_policy", `bucket = try(aws_s3_bucket.maybe[0].id, var.fixed)`),
		block("aws_s3_bucket_policy", `bucket = try(aws_s3_bucket.own.region, var.trial)`),
		block("aws_cloudwatch_metric_alarm", `alarm_name = "prod";namespace = var.trial`),
		block("helm_release", `name = "prod";repository = aws_s3_bucket.own.id`),
		block("aws_db_instance", `identifier = "prod";db_name = var.trial`),
		block("aws_iam_policy_attachment", `name = var.trial;policy_arn = "arn:managed";roles = [aws_iam_role.own[0].name]`),
		block("aws_iam_group_membership", `name = var.trial;group = "admins";users = ["alice"]`),
		block("aws_wafv2_web_acl_association", `web_acl_arn = aws_s3_bucket.own.arn;resource_arn = "arn:prod"`),
		block("aws_main_route_table_association", `route_table_id = aws_s3_bucket.own.id;vpc_id = "vpc-prod"`),
		block("aws_ses_active_receipt_rule_set", `rule_set_name = aws_ses_receipt_rule_set.own.rule_set_name`),
		block("aws_cloudwatch_event_target", `rule = "prod";arn = aws_s3_bucket.own.arn`),
	} {
		got := foreignIn(t, files{"main.tf": ownObjects + foreign}, nil)
		if len(got) != 1 || !strings.HasSuffix(got[0], ".x") {
			t.Errorf("%v is foreign in:\n%s", got, foreign)
		}
	}
}

func TestAnImportedRandomValueNamesNothingForTheTrial(t *testing.T) {
	t.Parallel()
	const imported = "import {\n  to = random_id.id\n  id = \"abc\"\n}\n"
	equal(t, []string{"aws_s3_bucket.own"}, foreignIn(t, files{"main.tf": ownObjects + imported}, nil))
}

func TestAnOverrideDecidesWhichObjectIsMeant(t *testing.T) {
	t.Parallel()
	equal(t, []string{"aws_s3_bucket_policy.x"}, foreignIn(t, files{
		"main.tf":     ownObjects + block("aws_s3_bucket_policy", "bucket = aws_s3_bucket.own.id") + block("aws_sns_topic", `name = "prod"`),
		"override.tf": block("aws_s3_bucket_policy", `bucket = "prod"`) + block("aws_sns_topic", "name = var.trial"),
	}, nil))
}

func TestNamesPassThroughTheRunsOfTests(t *testing.T) {
	t.Parallel()
	setup := func(name string) string {
		return "run \"setup\" {\nmodule { source = \"./setup\" }\nvariables { name = " + name + " }\n}\n"
	}
	const use = "run \"use\" {\nvariables { name = run.setup.name }\n}\n"
	foreign := func(tests files) []string {
		tests["main.tf"] = `variable "name" {}` + "\n" + block("aws_sns_topic", "name = var.name")
		tests["setup/main.tf"] = tests["main.tf"] + `output "name" { value = var.name }`
		tree := read(t, lay(t, tests), release.Terraform)
		must(t, tree.AddTests())
		return slices.Sorted(maps.Keys(tree.Foreign(Run{})))
	}
	own := setup(`"` + TrialMark + `"`)
	if got := foreign(files{"a.tftest.hcl": own + use}); len(got) > 0 {
		t.Errorf("%v is foreign", got)
	}
	equal(t, []string{"aws_sns_topic.x", "run.setup.aws_sns_topic.x"}, foreign(files{"a.tftest.hcl": own + use, "b.tftest.hcl": setup(`"prod"`) + use}))
}

func TestNamesPassThroughModules(t *testing.T) {
	t.Parallel()
	call := func(name, value string) string {
		return "module \"" + name + "\" {\n  source = \"./m\"\n  name = " + value + "\n}\n"
	}
	equal(t, []string{"aws_s3_bucket_policy.x", "module.fixed.aws_s3_bucket.x"}, foreignIn(t, files{
		"main.tf": ownObjects + call("own", "var.trial") + call("fixed", "var.fixed") +
			block("aws_s3_bucket_acl", "bucket = module.own.id") + block("aws_s3_bucket_policy", "bucket = module.fixed.id"),
		"m/main.tf.json": `{"variable":{"name":{}},"resource":{"aws_s3_bucket":{"x":{"bucket":"${var.name}"}}},"output":{"id":{"value":"${aws_s3_bucket.x.id}"}}}`,
	}, nil))
}

func TestWhatGoesToAService(t *testing.T) {
	t.Parallel()
	resources := ownObjects + block("aws_sqs_queue", `name = "q"`) + block("aws_sns_topic", `name = "t"`) + block("vault_policy", `name = "p"`)
	all := []string{"aws_sns_topic.x", "aws_sqs_queue.x", "vault_policy.x"}
	for name, c := range map[string]struct {
		providers string
		env       map[string]string
		foreign   []string
	}{
		"a provider's address":    {providers: `provider "vault" { address = var.service }`, foreign: all[:2]},
		"one API of many":         {providers: "provider \"aws\" {\n  endpoints { sqs = var.service }\n}", foreign: []string{all[0], all[2]}},
		"the environment":         {env: map[string]string{"AWS_ENDPOINT_URL": ServiceMark}, foreign: all[2:]},
		"one API by environment":  {env: map[string]string{"AWS_ENDPOINT_URL_SNS": ServiceMark}, foreign: all[1:]},
		"the block wins":          {providers: `provider "vault" { address = "https://prod" }`, env: map[string]string{"VAULT_ADDR": ServiceMark}, foreign: all},
		"only an alias":           {providers: "provider \"vault\" {\n  alias = \"b\"\n  address = var.service\n}", foreign: all},
		"a proxy is no endpoint":  {providers: `provider "aws" { http_proxy = var.service }`, env: map[string]string{"HTTPS_PROXY": ServiceMark}, foreign: all},
		"another tool's variable": {env: map[string]string{"CONSUL_HTTP_ADDR": ServiceMark}, foreign: all},
	} {
		if got := foreignIn(t, files{"main.tf": resources + c.providers + "\n"}, c.env); !slices.Equal(got, c.foreign) {
			t.Errorf("%s: %v is foreign, want %v", name, got, c.foreign)
		}
	}
}
