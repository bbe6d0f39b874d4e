package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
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
func estate(t *testing.T, w workload) track {
	on := track{bench: newBench(t, releases{"terraform": {"1.8.5"}, "external": {"2.3.5"}}), baseline: []string{"PLAN_ONLY=1"}}
	on.held = map[release.Provider]release.Version{"registry.terraform.io/hashicorp/external": "2.3.5"}
	build := testreleases.Provider(t, "random", "3.1.0")
	for minor := 1; minor <= 64; minor++ {
		v := fmt.Sprintf("3.%d.0", minor)
		if v == w.answer {
			build = testreleases.Provider(t, "random", "3.4.1")
		}
		dir := filepath.Join(on.Mirror, "registry.terraform.io/hashicorp/random", v)
		on.must(os.MkdirAll(dir, 0o700))
		on.must(os.Symlink(build, filepath.Join(dir, store.Platform)))
		on.versions = append(on.versions, release.Version(v))
	}
	on.apply(estateModule, w.provider, w.good)
	return on
}

// awsModule has 63 resources. A newer release plans a change of the gateway.
const awsModule = `provider "aws" {
  region                  = "eu-west-1"
  access_key              = "not-a-key"
  secret_key              = "not-a-secret"
  skip_metadata_api_check = true
}
resource "aws_vpc" "spoke" { cidr_block = "10.1.0.0/16" }
resource "aws_subnet" "spoke" {
  count      = 30
  vpc_id     = aws_vpc.spoke.id
  cidr_block = "10.1.${count.index}.0/24"
}
resource "aws_ec2_transit_gateway" "hub" {}
resource "aws_ec2_transit_gateway_vpc_attachment" "spoke" {
  transit_gateway_id = aws_ec2_transit_gateway.hub.id
  vpc_id             = aws_vpc.spoke.id
  subnet_ids         = [aws_subnet.spoke[0].id]
}
resource "aws_iam_policy" "list" {
  count  = 30
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:ListBucket", Resource = "*" }] })
}
`

// liveAWS applies a module with the real aws provider to moto, an emulator on loopback.
func liveAWS(t *testing.T, w workload) track {
	on := track{versions: []release.Version{"5.65.0", "5.66.0", "5.67.0", "5.68.0", "5.69.0"}, baseline: []string{"PLAN_ONLY=1"}}
	on.bench = newBench(t, releases{"terraform": {"1.13.5"}, "aws": on.versions})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	on.must(err)
	on.must(listener.Close())
	url := "http://" + listener.Addr().String()
	on.start(on.command(testreleases.Tool(t, "moto_server"), "-H", "127.0.0.1", "-p", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	for tries := 0; ; tries++ {
		if response, err := http.Get(url + "/moto-api/data.json"); err == nil {
			on.must(response.Body.Close())
			break
		} else if tries == 100 {
			t.Fatal("moto does not come up")
		}
		time.Sleep(300 * time.Millisecond)
	}
	on.env = append(on.env, "AWS_ENDPOINT_URL="+url, "AWS_EC2_METADATA_DISABLED=true")
	on.apply(awsModule, w.provider, w.good)
	return on
}
