package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"golang.org/x/mod/sumdb/dirhash"
)

// verifySignature checks that one of the armoured keys made the detached signature.
// The library reports expiry only of a signature that is otherwise sound, so tolerating it accepts no forgery.
func verifySignature(keys []string, signed, signature []byte, tolerated ...error) error {
	cause := pgperrors.ErrUnknownIssuer
	for _, key := range keys {
		ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key))
		if err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(signed), bytes.NewReader(signature), nil)
		}
		if err == nil || slices.ContainsFunc(tolerated, func(t error) bool { return errors.Is(err, t) }) {
			return nil
		}
		if !errors.Is(err, pgperrors.ErrUnknownIssuer) {
			cause = err
		}
	}
	return badSignature(cause)
}

func badSignature(cause error) error {
	return errorOf(ErrUnavailable, "the signature of its checksums is not valid (%s)", printable(cause.Error()))
}

// listedChecksum finds a file's digest in the output of sha256sum.
func listedChecksum(sums []byte, filename string) (string, error) {
	for line := range strings.Lines(string(sums)) {
		fields := strings.Fields(line)
		if len(fields) != 2 || strings.TrimPrefix(fields[1], "*") != filename {
			continue
		}
		if digest, err := hex.DecodeString(fields[0]); err == nil && len(digest) == sha256.Size {
			return hex.EncodeToString(digest), nil
		}
	}
	return "", errorOf(ErrUnavailable, "its checksums do not cover %q", filename)
}

func (a archive) verifyChecksum(want string) error {
	if a.sha256 != want {
		return errorOf(ErrUnavailable, "its archive has the checksum %s, but %s was published", a.sha256, want)
	}
	return nil
}

// verifyHashes checks a zip against a network mirror's hashes, of which one must match if there are any.
func (a archive) verifyHashes(hashes []string) error {
	if len(hashes) == 0 || slices.Contains(hashes, "zh:"+a.sha256) {
		return nil
	}
	h1, err := dirhash.HashZip(a.path, dirhash.Hash1)
	if err != nil {
		return damaged(err)
	}
	if !slices.Contains(hashes, h1) {
		return errorOf(ErrUnavailable, "its archive matches no checksum that the mirror lists")
	}
	return nil
}
