//go:build slow

package e2e_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
)

// freeAddress is a port on loopback that nothing listened on a moment ago.
func freeAddress(w *world) *net.TCPAddr {
	w.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	w.must(err)
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	return address
}

// serve runs a server until the test ends.
func (w *world) serve(program string, args ...string) {
	w.Helper()
	var log output
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		w.Fatalf("%v: `make test-slow` installs it", err)
	}
	w.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if said := log.String(); w.Failed() {
			w.Logf("%s said:\n%s", program, said[max(0, len(said)-2000):])
		}
	})
}

const kubeToken = "test-token"

// untilServed waits until a page of a server on loopback can be had.
func (w *world) untilServed(url string) {
	w.Helper()
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	w.until(url+" is served", func() bool {
		request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, url, nil)
		w.must(err)
		request.Header.Set("Authorization", "Bearer "+kubeToken)
		response, err := client.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

// moto starts an emulator of AWS, and returns its URL.
func (w *world) moto() string {
	address := freeAddress(w)
	w.serve("moto_server", "-H", "127.0.0.1", "-p", strconv.Itoa(address.Port))
	w.untilServed("http://" + address.String() + "/moto-api/data.json")
	return "http://" + address.String()
}

// kubernetes starts an API server with its etcd, and returns its URL. Nothing runs pods there.
func (w *world) kubernetes() string {
	data := w.TempDir()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	w.must(err)
	keyFile, tokens := filepath.Join(data, "key.pem"), filepath.Join(data, "tokens.csv")
	w.must(os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	w.must(os.WriteFile(tokens, []byte(kubeToken+",tester,1,system:masters\n"), 0o600))

	etcd, peers, api := "http://"+freeAddress(w).String(), "http://"+freeAddress(w).String(), freeAddress(w)
	url := "https://" + api.String()
	w.serve("etcd", "--data-dir="+filepath.Join(data, "etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	w.serve("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(api.Port),
		"--cert-dir="+filepath.Join(data, "certs"), "--token-auth-file="+tokens, "--authorization-mode=RBAC", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16", "--disable-admission-plugins=ServiceAccount",
		"--service-account-issuer="+url, "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile)
	w.untilServed(url + "/readyz")
	w.untilServed(url + "/api/v1/namespaces/default")
	return url
}

// Up to 5.68.0, aws crashes on an empty string among the NTP servers of DHCP options, with the VPC in flight too.
func TestSlowACrashInRealAWSIsFixedByANewerRelease(t *testing.T) {
	w := newWorld(t, 0, files{"main.tf": `provider "aws" {
  region                  = "eu-west-1"
  access_key              = "not-a-key"
  secret_key              = "not-a-secret"
  skip_metadata_api_check = true
}
resource "aws_vpc" "office" {
  cidr_block = "10.1.0.0/16"
}
resource "aws_vpc_dhcp_options" "office" {
  domain_name = "office.internal"
  ntp_servers = [""]
}
`}, releases{"aws": {"5.68.0", "5.69.0"}})
	w.env = append(w.env, "AWS_ENDPOINT_URL="+w.moto(), "AWS_EC2_METADATA_DISABLED=true")
	// The crash breaks creations off, and nothing tells tfbisect that this cloud ends with the test.
	r := w.json(4, "bisect", "--bad", "5.68.0")
	if b := r.Boundaries[0]; b.Kind != bisect.Fix || b.After != "5.69.0" {
		t.Errorf("the boundary is %+v", b)
	}
	if f := r.Failure.Evidence; f.Kind != finding.Crash || !slices.Contains(f.Addresses(), "aws_vpc_dhcp_options.office") {
		t.Errorf("the failure is %+v", f)
	}
	if calls := r.Boundaries[0].Calls; len(calls) != 1 || calls[0].Operation != "EC2 CreateDhcpOptions" || calls[0].Before != 0 {
		t.Errorf("the calls are %+v", calls)
	}
}

// https://github.com/hashicorp/terraform-provider-kubernetes/issues/2779
func TestSlowAFailureAfterAFailedApplyOnARealAPIServer(t *testing.T) {
	w := newWorld(t, 0, files{
		"tfbisect.hcl": "step \"apply\" {\n  may_fail = true\n}\nstep \"plan\" {}\n",
		"main.tf": `variable "name" {}
provider "kubernetes" {
  insecure = true
}
resource "kubernetes_deployment_v1" "never_ready" {
  metadata { name = var.name }
  timeouts { create = "2s" }
  spec {
    selector { match_labels = { app = "a" } }
    template {
      metadata { labels = { app = "a" } }
      spec {
        container {
          name  = "a"
          image = "example.invalid/a"
        }
      }
    }
  }
}
`,
	}, releases{"terraform": {"1.13.5"}, "kubernetes": {"2.37.1", "2.38.0"}})
	w.env = append(w.env, "KUBE_HOST="+w.kubernetes(), "KUBE_TOKEN="+kubeToken)
	r := w.json(0, "bisect", byTrial)
	if b := r.Boundaries[0]; b.Kind != bisect.Regression || b.After != "2.38.0" {
		t.Errorf("the boundary is %+v", b)
	}
	contains(t, r.Failure.Summary, "Unexpected Identity Change")
	contains(t, r.Advice[0].Text, "Pin the last good release")
}
