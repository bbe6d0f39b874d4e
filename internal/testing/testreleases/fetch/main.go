// Command fetch puts real releases of cores and hashicorp providers into the tests' store.
// It takes them from conda-forge when micromamba is on PATH, and otherwise from the public registries.
//
//	go run ./internal/testing/testreleases/fetch terraform=1.8.5 random=3.4.3,3.5.0
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fetch:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	releases, err := parseReleases(args)
	if err != nil {
		return err
	}
	into, err := store.Default()
	if err != nil {
		return err
	}
	from := installer{env: os.Environ()}.download
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		from = (&conda{micromamba: micromamba, builds: map[string][]condaBuild{}}).download
	}
	return fill(ctx, into, from, releases, os.Stderr)
}

var releaseArg = regexp.MustCompile(`^([a-z][a-z0-9-]*)=(.+)$`)

func parseReleases(args []string) ([]store.Release, error) {
	if len(args) == 0 {
		return nil, errors.New("name some releases, such as terraform=1.8.5 random=3.4.3,3.5.0")
	}
	versions := map[string][]release.Version{}
	for _, arg := range args {
		match := releaseArg.FindStringSubmatch(arg)
		if match == nil {
			return nil, fmt.Errorf("%q is not NAME=VERSION,...: NAME is terraform, opentofu or the type of a hashicorp provider", arg)
		}
		for text := range strings.SplitSeq(match[2], ",") {
			v, err := release.ParseVersion(text)
			if err != nil {
				return nil, err
			}
			versions[match[1]] = append(versions[match[1]], v)
		}
	}
	return store.List(versions), nil
}
