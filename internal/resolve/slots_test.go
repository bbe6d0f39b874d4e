package resolve

import "testing"

func TestSlotsRespectProcessorsAndMemory(t *testing.T) {
	for _, c := range []struct {
		cpus, want int
		gigabytes  float64
	}{{1, 2, 8}, {4, 4, 16}, {64, 8, 256}, {16, 3, 3.5}, {8, 1, 0.5}} {
		if got := slotsFor(c.cpus, uint64(c.gigabytes*(1<<30))); got != c.want {
			t.Errorf("%d processors and %v GiB: %d slots, want %d", c.cpus, c.gigabytes, got, c.want)
		}
	}
}
