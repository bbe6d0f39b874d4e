//go:build slow

package e2e_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// awsModule is a module of one resource, which needs some releases of aws.
func awsModule(constraint, resourceType, name string) string {
	return fmt.Sprintf(`terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = %q }
  }
}
resource %q "this" {
  name = %q
}
`, constraint, resourceType, name)
}

// No module can move without aws, nor aws without all three. The release that breaks comes after that step.
func TestSlowTheCulpritAmongModulesThatMoveWithRealAWSIsPatched(t *testing.T) {
	const five, six, topic, logGroup = "~> 5.0", "~> 6.0", "aws_sns_topic", "aws_cloudwatch_log_group"
	w := newWorld(t, 0, nil, releases{"aws": {"5.69.0", "6.0.0"}})
	w.env = append(w.env, "AWS_ENDPOINT_URL="+w.moto(), "AWS_EC2_METADATA_DISABLED=true")
	w.gitModule("audit", awsModule(five, logGroup, "audit"), awsModule(six, logGroup, "audit"))
	w.gitModule("events", awsModule(five, topic, "events"), awsModule(six, topic, "events"), awsModule(six, topic, "events.fifo"))
	w.gitModule("logs", awsModule(five, logGroup, "logs"), awsModule(six, logGroup, "logs"))
	rootAt := func(aws, audit, events, logs string) files {
		return files{"main.tf": fmt.Sprintf(`terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = %q }
  }
}
provider "aws" {
  region                  = "eu-west-1"
  access_key              = "not-a-key"
  secret_key              = "not-a-secret"
  skip_metadata_api_check = true
}
`, aws) + gitCall("audit", audit) + gitCall("events", events) + gitCall("logs", logs)}
	}
	awsAt := func(v release.Version) map[string]release.Version {
		return map[string]release.Version{"hashicorp/aws": v}
	}

	w.commits(commit{Tag: "start", Write: rootAt(five, "v1.0.0", "v1.0.0", "v1.0.0"), Lock: awsAt("5.69.0")})
	w.plain(release.Terraform, core, "init")
	w.plain(release.Terraform, core, "apply", "-auto-approve")
	w.commits(commit{Write: rootAt(six, "v1.1.0", "v1.2.0", "v1.1.0"), Lock: awsAt("6.0.0")})

	patch := filepath.Join(t.TempDir(), "fix.patch")
	report := decode[struct{ Results []bisect.Result }](w.run("check", "--since", "start", "--format", "json", "--report", patch).exits(2))
	culprits := report.Results[0].Culprits
	if len(culprits) != 1 || culprits[0].Subject != "module.events" || culprits[0].Boundaries[0].After != "v1.2.0" {
		t.Fatalf("the culprits are %+v", culprits)
	}
	contains(t, culprits[0].Failure.Summary, "invalid topic name")

	_, err := testhistory.Repository{Dir: w.dir}.Git("apply", patch)
	w.must(err)
	w.plain(release.Terraform, core, "init")
	w.plain(release.Terraform, core, "plan", "-detailed-exitcode")
	if locked, err := module.ReadLock(w.dir); err != nil || locked["registry.terraform.io/hashicorp/aws"] != "6.0.0" {
		t.Errorf("the patch does not keep the upgrade: the lock file has %v (%v)", locked, err)
	}
}
