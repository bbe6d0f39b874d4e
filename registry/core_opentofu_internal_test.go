package registry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
)

func TestOpenTofuKeyHasThePublishedFingerprint(t *testing.T) {
	t.Parallel()
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(tofuKey))
	if err != nil || len(keys) != 1 {
		t.Fatalf("%d keys: %v", len(keys), err)
	}
	if got := fmt.Sprintf("%X", keys[0].PrimaryKey.Fingerprint); got != "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80" {
		t.Errorf("the fingerprint is %s", got)
	}
}
