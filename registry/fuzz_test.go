package registry

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func FuzzConfig(f *testing.F) {
	for _, seed := range []string{fullConfig, fullConfigJSON, "\ufeffhost \"ü.example:8443\" {}", `credentials "a.io" { token = "\u0024{\"\n" }`, `x = 99999999999999999999`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, second := newConfig(), newConfig()
		if first.parse(data) != nil {
			return
		}
		must(t, second.parse([]byte(first.moduleConfig())))
		equal(t, second.moduleConfig(), first.moduleConfig())
		equal(t, second.installation == nil, true)
	})
}

func FuzzListings(f *testing.F) {
	f.Add([]byte(`{"versions": [{"version": "1.0", "protocols": ["5.0"]}, {"version": "v1.0.0"}, {"id": "1.6.0-rc1", "files": []}, null]}`))
	f.Add([]byte(`{"versions": {"1.0.0": {"builds": [null]}, "../x": {}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var reply versionsReply
		_ = json.Unmarshal(data, &reply) // what it could not read stays empty
		tofu, _ := parseTofuIndex(data)
		terraform, _ := parseTerraformIndex(data)
		for _, l := range []Listing{reply.listing(), tofu, terraform} {
			l.tidy()
			for i, r := range l.Releases {
				if filepath.Base(string(r.Version)) != string(r.Version) || !(artifact{string(widget), r.Version}).canonical() {
					t.Errorf("%q is no safe version", r.Version)
				}
				if i > 0 && l.Releases[i-1].Version == r.Version {
					t.Errorf("%q is listed twice", r.Version)
				}
			}
		}
	})
}

func FuzzListedChecksum(f *testing.F) {
	f.Add(strings.Repeat("A1", 32)+" *a.zip\r\nshort  b.zip", "a.zip")
	f.Fuzz(func(t *testing.T, sums, name string) {
		got, err := listedChecksum([]byte(sums), name)
		if err == nil && (len(got) != 64 || !strings.Contains(strings.ToLower(sums), got) || !strings.Contains(sums, name)) {
			t.Errorf("found %q", got)
		}
	})
}

func FuzzArchivePath(f *testing.F) {
	for _, seed := range []string{"a/b", "a/../..", "/a", "./", `a\b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		s := newScreen(10)
		if s.admit(name, 1, false) != nil {
			return
		}
		if !strings.HasPrefix(filepath.Join("root", name), "root"+string(filepath.Separator)) {
			t.Errorf("%q escapes", name)
		}
		if s.admit(name, 1, false) == nil {
			t.Errorf("%q was admitted twice", name)
		}
	})
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"acme/*", "*/*/*", "terraform-provider-widget_1.0.0_linux_amd64.zip", "Terraform v0.11.14\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if pt, err := parsePattern(s); err == nil && pt.matches(widget, release.Terraform) {
			if !slices.Contains([]string{"*", "widget"}, strings.ToLower(s[strings.LastIndex(s, "/")+1:])) {
				t.Errorf("%q matches %s", s, widget)
			}
		}
		if version, target, ok := parseZipName(s, "widget"); ok && !strings.HasSuffix(s, "_"+version+"_"+target+".zip") {
			t.Errorf("%q gives %q and %q", s, version, target)
		}
		if v := parseVersionOutput(release.Terraform, []byte(s)); v != "" && !(artifact{"terraform", v}).canonical() {
			t.Errorf("%q gives %q", s, v)
		}
	})
}
