package tfstate

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	format4 = `{"version":4,"outputs":{"o":{"value":"v","sensitive":true}},"resources":[
{"mode":"data","type":"x_y","name":"d","provider":"provider.x","instances":[{}]},
{"module":"module.m[0]","mode":"managed","type":"x_y","name":"a","provider":"module.m.provider[\"example.com/n/x\"].alias","instances":[
 {"index_key":"a\u003cb${c}","sensitive_attributes":[[{"type":"get_attr","value":"rule"},{"type":"index","value":{"value":0,"type":"number"}},{"type":"index","value":{"value":"k","type":"string"}}]]},
 {"index_key":1}]}]}`
	format3 = `{"version":3,"backend":{"type":"s3"},"modules":[{"path":["root"],"outputs":{"o":{"value":"v","type":"string"}},"resources":{"data.x_y.d":{"type":"x_y"}}},
{"path":["root","m"],"resources":{"x_y.a.1":{"type":"x_y","provider":"provider.x"}}}]}`
)

func TestFormat4(t *testing.T) {
	t.Parallel()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(format4)
	for _, src := range []string{format4, wide, "\ufeff" + strings.ReplaceAll(format4, "\n", "\r\n")} {
		s, err := Parse([]byte(src), "s")
		if err != nil || !slices.Equal(s.Managed(), []string{`module.m[0].x_y.a["a<b$${c}"]`, "module.m[0].x_y.a[1]"}) {
			t.Fatalf("got %q, %v", s.Managed(), err)
		}
		if s.Instances[0].Provider != "registry.terraform.io/hashicorp/x" || s.Instances[1].Provider != "example.com/n/x" ||
			!slices.Equal(s.Instances[1].Sensitive, []string{"rule.k"}) || !s.Outputs["o"].Sensitive {
			t.Errorf("got %+v", s)
		}
	}
}

func TestFormat3(t *testing.T) {
	t.Parallel()
	s, err := Parse([]byte(format3), "s")
	if err != nil || !slices.Equal(s.Managed(), []string{"module.m.x_y.a[1]"}) || string(s.Outputs["o"].Value) != `"v"` {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestMissingAndEncrypted(t *testing.T) {
	t.Parallel()
	if s, err := Read(filepath.Join(t.TempDir(), "none")); err != nil || len(s.Instances) > 0 {
		t.Errorf("a missing file gives %+v, %v", s, err)
	}
	if s, err := Parse([]byte(`{"encrypted_data":"x"}`), "s"); err != nil || !s.Encrypted {
		t.Errorf("an encrypted state gives %+v, %v", s, err)
	}
}

func TestWhatIsNoState(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{
		" \n":                                  "is empty",
		"PK\x03\x04":                           "saved plan",
		`{"format_version":"1.0","values":{}}`: "show -json",
		`{"version":3,"backend":{"type":"s3"},"modules":[{"path":["root"]}]}`: "where the state is kept",
		`{"version":5}`:           "format 3 or 4",
		"{\n\"a\": hunter2":       "line 2",
		`{"version":"hunter2"}`:   "not a state file",
		strings.Repeat("[", 1000): "200 levels",
	} {
		if _, err := Parse([]byte(src), "s"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q gives %v, want %q", src, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(format3))
	f.Add([]byte(format4))
	f.Fuzz(func(t *testing.T, src []byte) {
		if _, err := Parse(src, "name"); err != nil && !strings.HasPrefix(err.Error(), "name ") {
			t.Errorf("the message does not name the file: %v", err)
		}
	})
}
