//go:build slow

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

// upgrading applies a module from testdata with the old release of a provider, and commits it.
func (w *world) upgrading(name, provider string, old release.Version) {
	w.Helper()
	w.must(os.CopyFS(w.dir, os.DirFS(filepath.Join("testdata", "forward", name))))
	w.commits(commit{Lock: map[string]release.Version{provider: old}})
	w.plain(release.Terraform, core, "init")
	w.plain(release.Terraform, core, "apply", "-auto-approve")
}

func TestSlowForwardFromAWS5To6(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"aws": {"5.69.0", "6.0.0"}})
	w.env = append(w.env, "AWS_ENDPOINT_URL="+w.moto(), "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=not-a-key", "AWS_SECRET_ACCESS_KEY=not-a-secret")
	w.upgrading("aws", "hashicorp/aws", "5.69.0")
	r, patch := w.forward(2, "check", "--ignore-constraints")
	contains(t, patch, `version = "~> 6.0"`, "-  vpc ", "-  log_group_name ", "-  elastic_gpu_specifications {", "-  inference_accelerator {", "-  stage_description ",
		`+  name         = "jobs"`, "+  value = aws_batch_compute_environment.jobs.name")
	if len(r.Unmended) > 0 || strings.Contains(patch, "ignore_changes") {
		t.Errorf("%+v is not mended, with\n%s", r.Unmended, patch)
	}
	w.plansNothing()
}

func TestSlowForwardFromHelm2To3(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"helm": {"2.17.0", "3.1.2"}})
	w.env = append(w.env, "KUBE_HOST="+w.kubernetes(), "KUBE_TOKEN="+kubeToken)
	w.upgrading("helm", "hashicorp/helm", "2.17.0")
	r, patch := w.forward(2, "check", "--ignore-constraints")
	contains(t, patch, `version = "~> 3.1"`, "+  kubernetes = {", "+  set = concat(", "+  set_list = [", "+  postrender = {", ".metadata.chart")
	if len(r.Unmended) > 0 {
		t.Errorf("%+v is not mended, with\n%s", r.Unmended, patch)
	}
	w.plain(release.Terraform, core, "init", "-lockfile=readonly")
	w.plain(release.Terraform, core, "apply", "-auto-approve")
	w.plansNothing()
}
