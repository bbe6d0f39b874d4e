package ledger

import "github.com/tfbisect/tfbisect/release"

// Needed returns a test for whether a clean-up may need a release, which is named by its provider's address or its core's name.
func Needed(cacheDir string) func(name string, v release.Version) bool {
	needed, unknown := map[[2]string]bool{}, false
	for _, run := range All(cacheDir) {
		record, recordErr := run.Record()
		for _, dir := range run.Open() {
			entry, err := Load(dir)
			unknown = unknown || err != nil || recordErr != nil
			if entry.Destroyed {
				continue
			}
			for _, w := range entry.Writers {
				needed[[2]string{string(record.Scenario.Core), string(w.Releases.Core)}] = true
				for p, v := range w.Releases.Providers {
					needed[[2]string{string(p), string(v)}] = true
				}
			}
		}
	}
	return func(name string, v release.Version) bool { return unknown || needed[[2]string{name, string(v)}] }
}
