package render

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/finding"
)

func TestEvidenceShowsWhatIsNewFirstAndDocumentsByStructure(t *testing.T) {
	t.Parallel()
	holding := func(path, before, after string) finding.Attribute {
		return finding.Attribute{Path: path, Before: strconv.Quote(before), After: strconv.Quote(after)}
	}
	f := finding.Finding{Kind: finding.Change, Address: "x_y.a", Action: finding.Update, Attributes: []finding.Attribute{
		{Path: "tags", Before: "1", After: "2", Shared: true},
		holding("policy", `{"Statement":[{"Action":"a","Sid":""}],"Version":1}`, `{"Version":1,"Statement":[{"Action":["a"],"Sid":""}]}`),
		holding("values", `{"a":{"b":1,"c":(sensitive)}}`, `{"a":{"b":"1","c":(sensitive)}}`),
		holding("spacing", `{"a":1}`, `{"a": 1}`),
		holding("note", "to do: this", "to do: that"),
	}}
	const want = `x_y.a is updated
  policy:
    Statement[0].Action: "a" → (absent)
    Statement[0].Action[0]: (absent) → "a"
  values:
    a.b: 1 → "1"
  spacing: "{\"a\":1}" → "{\"a\": 1}"
  note: "to do: this" → "to do: that"
  tags: 1 → 2  # with the good release too`
	if diff := cmp.Diff(want, plain(func(d *document) { d.add(evidenceOf("", f)) })); diff != "" {
		t.Error(diff)
	}
}
