//go:build slow

package search_test

import "testing"

// With -v it prints how often a search of 64 releases names a wrong one. When a bad release fails 30% of the time, that is
// about 0.6% with --flaky, after 70 trials on average. Without --flaky it is about 0.8%, and 99% give no answer.
func TestSlowFlakySimulation(t *testing.T) { checkSimulations(t, 10_000) }
