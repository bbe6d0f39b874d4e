package fleet

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
)

func TestCodecAcceptsOnlyWhatItsKeySealed(t *testing.T) {
	ours, _ := newCodec("one key")
	theirs, _ := newCodec("another key")
	seal := func(c converter.DataConverter) *commonpb.Payload {
		p, err := c.ToPayload("the module")
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	var text string
	sealed := seal(ours.converter())
	if err := ours.converter().FromPayload(sealed, &text); err != nil || text != "the module" || bytes.Contains(sealed.Data, []byte("module")) {
		t.Errorf("%q, %v, sealed as %q", text, err, sealed.Data)
	}
	altered := seal(ours.converter())
	altered.Data[len(altered.Data)/2] ^= 1
	for name, p := range map[string]*commonpb.Payload{
		"plain": seal(converter.GetDefaultDataConverter()), "another key": seal(theirs.converter()), "altered": altered, "empty": {},
	} {
		if err := ours.converter().FromPayload(p, &text); !errors.Is(err, errForeign) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAKeyIsRequired(t *testing.T) {
	if _, err := Dial(t.Context(), Options{Address: "127.0.0.1:0", Env: []string{}}); err == nil || !strings.Contains(err.Error(), KeyVariable) {
		t.Errorf("got %v", err)
	}
}

func TestWorkersOnOneCacheHaveTheirOwnLastingNames(t *testing.T) {
	cache := t.TempDir()
	first, lock, err1 := identify(cache)
	second, other, err2 := identify(cache)
	err3 := lock.Close()
	again, lock, err4 := identify(cache)
	if err := errors.Join(err1, err2, err3, err4, lock.Close(), other.Close()); err != nil || first == second || again != first {
		t.Errorf("%s, %s, then %s: %v", first, second, again, err)
	}
}
