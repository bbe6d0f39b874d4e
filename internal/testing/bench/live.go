package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// estateModule spends 8 s of every whole plan on reads that have nothing to do with its failure.
const estateModule = `resource "random_string" "name" {
  length    = 10
  min_upper = 2
}
data "external" "slow" {
  count   = 80
  program = ["sh", "-c", "sleep 1; echo {}"]
}
`

// estate files two real builds of random as 64 releases, of which those from the answer on replace the resource.
func (b bench) estate(w workload) (t track, err error) {
	t.core, t.baseline = "1.8.5", []string{"PLAN_ONLY=1"}
	if t.offered, err = b.offer(w.name, "terraform="+t.core, "random=3.1.0,3.4.1", "external=2.3.5"); err != nil {
		return t, err
	}
	releases, builds := filepath.Join(t.offered, "mirror/registry.terraform.io/hashicorp/random"), filepath.Join(t.offered, "builds")
	if err := errors.Join(os.Rename(releases, builds), os.Mkdir(releases, 0o700)); err != nil {
		return t, err
	}
	build := w.good
	for minor := 1; minor <= 64; minor++ {
		v := fmt.Sprintf("3.%d.0", minor)
		if t.versions = append(t.versions, v); v == w.answer {
			build = "3.4.1"
		}
		err = errors.Join(err, os.CopyFS(filepath.Join(releases, v), os.DirFS(filepath.Join(builds, build))))
	}
	return t, errors.Join(err, t.apply(w, estateModule))
}

// awsModule has a hundred parameters beside the attachment, for which a newer release plans a change.
const awsModule = `provider "aws" {
  region                  = "eu-west-1"
  access_key              = "not-a-key"
  secret_key              = "not-a-secret"
  skip_metadata_api_check = true
}
resource "aws_vpc" "spoke" { cidr_block = "10.1.0.0/16" }
resource "aws_subnet" "spoke" {
  vpc_id     = aws_vpc.spoke.id
  cidr_block = "10.1.1.0/24"
}
resource "aws_ec2_transit_gateway" "hub" {}
resource "aws_ec2_transit_gateway_vpc_attachment" "spoke" {
  transit_gateway_id = aws_ec2_transit_gateway.hub.id
  vpc_id             = aws_vpc.spoke.id
  subnet_ids         = [aws_subnet.spoke.id]
}
resource "aws_ssm_parameter" "setting" {
  count = 100
  name  = "/app/${count.index}"
  type  = "String"
  value = "on"
}
`

// liveAWS applies a module with the real aws provider to moto, an emulator on loopback.
func (b bench) liveAWS(w workload) (t track, err error) {
	t.core, t.baseline = "1.13.5", []string{"PLAN_ONLY=1"}
	t.versions = []string{"5.65.0", "5.66.0", "5.67.0", "5.68.0", "5.69.0", "5.70.0"}
	if t.offered, err = b.offer(w.name, "terraform="+t.core, "aws="+strings.Join(t.versions, ",")); err != nil {
		return t, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return t, err
	}
	url := "http://" + listener.Addr().String()
	moto := exec.Command("moto_server", "-H", "127.0.0.1", "-p", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if err := errors.Join(listener.Close(), moto.Start()); err != nil {
		return t, fmt.Errorf("it needs the moto_server command: %w", err)
	}
	t.stop, t.shared = func() { end(moto) }, []string{"AWS_ENDPOINT_URL=" + url, "AWS_EC2_METADATA_DISABLED=true"}
	for range 100 {
		if response, err := http.Get(url + "/moto-api/data.json"); err == nil {
			return t, errors.Join(response.Body.Close(), t.apply(w, awsModule))
		}
		time.Sleep(300 * time.Millisecond)
	}
	return t, errors.New("moto does not come up")
}

// apply gives a module its state with the good release, and leaves it with nothing else.
func (t track) apply(w workload, config string) error {
	pin := fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = \"hashicorp/%[1]s\", version = %q }\n  }\n}\n", w.provider, w.good)
	if err := writeFiles(t.module(), map[string]string{"main.tf": config, "pin.tf": pin}); err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "-plugin-dir", filepath.Join(t.offered, "mirror")}, {"apply", "-auto-approve"}} {
		cmd := exec.Command(t.terraform(), args...)
		cmd.Dir, cmd.Env = t.module(), append(append(os.Environ(), "CHECKPOINT_DISABLE=1"), t.shared...)
		if _, err := measure(cmd); err != nil {
			return err
		}
	}
	var err error
	for _, name := range []string{"pin.tf", ".terraform", ".terraform.lock.hcl"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(t.module(), name)))
	}
	return err
}
