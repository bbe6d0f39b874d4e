package tfcli

import (
	"slices"
	"testing"
)

func TestProvidersAreFiledForAnEmulatedCoreToo(t *testing.T) {
	for machine, want := range map[[2]string][]string{
		{"darwin", "arm64"}:  {"darwin_amd64", "darwin_arm64"},
		{"darwin", "amd64"}:  {"darwin_amd64", "darwin_arm64"},
		{"windows", "arm64"}: {"windows_amd64", "windows_arm64"},
		{"windows", "386"}:   {"windows_386"},
		{"linux", "arm64"}:   {"linux_arm64"},
	} {
		if got := corePlatforms(machine[0], machine[1]); !slices.Equal(got, want) {
			t.Errorf("on %v providers are filed under %v, want %v", machine, got, want)
		}
	}
}
