package consumer

import (
	"os"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/bisect/bisecttest"
)

func spec() bisect.Spec {
	return bisect.Spec{Dir: "module", Mirror: os.Getenv("MIRROR"), CoreDir: os.Getenv("CORES")}
}

func TestReleases(t *testing.T) {
	t.Parallel()
	bisecttest.Guard(t, spec())
}

func TestThisBuild(t *testing.T) {
	t.Parallel()
	s := spec()
	s.Build = bisecttest.Build(t, "github.com/tfbisect/tfbisect/internal/testing/testcloud/provider")
	bisecttest.Guard(t, s)
}
