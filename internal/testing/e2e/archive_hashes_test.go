package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/cli"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// The user's init checks such a lock file against the archive that it downloads, and trials have only the unpacked files.
func TestALockFileWithOnlyTheArchivesHashIsJudgedAsInitDoes(t *testing.T) {
	w := newWorld(t, 0, files{"main.tf": "resource \"random_pet\" \"x\" {}\n"})
	site := testregistry.New(t)
	executables, err := filepath.Glob(filepath.Join(testreleases.Provider(t, "random", "3.4.3"), "terraform-provider-*"))
	w.must(err)
	executable, err := os.ReadFile(executables[0])
	w.must(err)
	archive := testregistry.Zip(t, testregistry.Text(filepath.Base(executables[0]), string(executable)))
	site.PublishProvider(testregistry.Provider{Source: "hashicorp/random", Version: "3.4.3", Archive: archive})
	packed, err := os.ReadFile(archive)
	w.must(err)

	w.commits(commit{Tag: "start"})
	checkWithHashOf := func(content []byte) ran {
		const entry = "provider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.4.3\"\n  hashes  = [\"zh:%x\"]\n}\n"
		w.write(files{lockFile: fmt.Sprintf(entry, sha256.Sum256(content)), "more.tf": "locals {}\n"})
		var stdout, stderr output
		code := cli.Main(t.Context(), cli.Process{
			Args: []string{"check", w.dir, "--since", "start", "--plan-only", "--core-dir", w.sources.CoreDir, "--cache-dir", w.cache},
			Env:  append(site.Env(), w.env...), Stdout: &stdout, Stderr: &stderr,
		})
		return ran{t, code, stdout.String(), stderr.String()}
	}
	checkWithHashOf(packed).exits(0)
	checkWithHashOf([]byte("another archive")).exits(3).says("checksums")
}
