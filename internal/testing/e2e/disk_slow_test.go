//go:build slow && linux

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// inOwnMounts reports whether this process may mount. If not, it runs the test again in one that may.
func inOwnMounts(t *testing.T) bool {
	const marker = "TFBISECT_TEST_OWN_MOUNTS"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1", "TFBISECT="+testreleases.Binary(t))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Skipf("this system allows no user namespace: %v", err)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// smallDisk puts the cache on a file system of its own, and returns how to fill that and how to make room again.
func (w *world) smallDisk() (fill, free func()) {
	disk := filepath.Dir(w.cache)
	w.must(syscall.Mount("none", disk, "tmpfs", 0, "size=32m"))
	w.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	ballast := filepath.Join(disk, "ballast")
	return func() { _ = os.WriteFile(ballast, make([]byte, 32<<20), 0o600) }, func() { w.must(os.Remove(ballast)) }
}

func TestSlowOwnDiskFillsUp(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	for _, op := range []testcloud.Op{testcloud.OpValidate, testcloud.OpCreate, testcloud.OpRead, testcloud.OpDelete} {
		t.Run("in "+string(op), func(t *testing.T) {
			w := newWorld(t, 5, files{"main.tf": requires + thing + second})
			fill, free := w.smallDisk()
			var filled atomic.Bool
			w.cloud.OnCall(func(c call) fault {
				if c.Op == op && c.Version == "1.2.0" && !filled.Swap(true) {
					fill()
				}
				return fault{Drift: map[bool]string{true: "V"}[from(c, testcloud.OpRead, "1.3.0")]}
			})
			// Whether the search can go on depends on how much room its own clean-up makes.
			r := w.run(ends...).hides("1.2.0 broke it", "1.4.0 broke it")
			if left := w.cloud.Things(); len(left) > 0 {
				r.exits(4).says("acme_thing.x")
			}
			free()
			w.run("cleanup").exits(0)
			if w.holds(); w.count(testcloud.OpImport) > 0 {
				t.Error("the state was lost, and only the notes found what it held")
			}
			w.finds("1.2.0", "1.3.0", append(ends, "--resume")...)
		})
	}
}
