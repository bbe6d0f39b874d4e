//go:build slow

package registry

import "testing"

func TestSlowGigabyteProviderIsStreamed(t *testing.T) {
	t.Parallel()
	checkStreamed(t, 1<<30)
}
