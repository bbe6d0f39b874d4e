package bisect_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

// TestMain points the examples, which use the default sources as a reader would, at real releases on disk.
func TestMain(m *testing.M) {
	flag.Parse()
	dir, err := os.MkdirTemp("", "tfbisect-examples-")
	if err == nil {
		err = offer(dir)
	}
	code := 1
	if err != nil {
		fmt.Println(err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func offer(dir string) error {
	wanted := store.List(map[string][]release.Version{"terraform": {"1.8.5"}, "random": {"3.4.2", "3.4.3", "3.5.0", "3.5.1"}, "local": {"2.1.0", "2.2.0"}})
	releases, err := store.Default()
	if err != nil {
		return err
	}
	if missing := releases.Missing(wanted...); len(missing) > 0 {
		if os.Getenv("TFBISECT_TEST_FETCH") == "" {
			fmt.Println("skipping the examples, which need real releases: run make test")
			return flag.Set("test.skip", "^Example")
		}
		args := []string{"run", "../internal/testing/testreleases/fetch"}
		for _, r := range missing {
			args = append(args, r.String())
		}
		if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
	}
	sources, err := releases.Offer(dir, wanted)
	if err != nil {
		return err
	}
	config := filepath.Join(dir, "cli.tfrc")
	for name, value := range map[string]string{
		"TF_CLI_CONFIG_FILE": config, "TFBISECT_CACHE_DIR": filepath.Join(dir, "cache"),
		"PATH": filepath.Join(sources.CoreDir, "terraform", "1.8.5") + string(filepath.ListSeparator) + os.Getenv("PATH"),
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return os.WriteFile(config, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", sources.Mirror), 0o600)
}
