package resolve

import "testing"

func TestSlotsRespectProcessorsAndMemory(t *testing.T) {
	for _, c := range []struct {
		cpus, want int
		gigabytes  float64
		perTrial   uint64
	}{{1, 2, 8, largeTrial}, {4, 4, 16, largeTrial}, {64, 8, 256, largeTrial}, {16, 2, 3.5, largeTrial}, {8, 1, 0.5, largeTrial}, {8, 2, 0.5, smallTrial}} {
		if got := slotsFor(c.cpus, uint64(c.gigabytes*(1<<30)), c.perTrial); got != c.want {
			t.Errorf("%d processors and %v GiB: %d slots of %d MiB, want %d", c.cpus, c.gigabytes, got, c.perTrial>>20, c.want)
		}
	}
}
