//go:build slow

package search_test

import "testing"

func TestSlowFlakySimulation(t *testing.T) { checkSimulations(t, 10_000) }
