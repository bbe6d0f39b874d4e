package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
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

// verifier checks a downloaded archive, given its SHA-256 checksum in lower-case hex.
type verifier func(file, checksum string) error

func hasChecksum(want string) verifier {
	return func(_, got string) error {
		if got != want {
			return errorOf(ErrUnavailable, "its archive has the checksum %s, but %s was published", got, want)
		}
		return nil
	}
}

// hasOneOf checks a zip against a network mirror's hashes, of which one must match if there are any.
func hasOneOf(hashes []string, limit int64) verifier {
	return func(file, checksum string) error {
		if len(hashes) == 0 || slices.Contains(hashes, "zh:"+checksum) {
			return nil
		}
		h1, err := hashZip(file, limit)
		if err == nil && !slices.Contains(hashes, h1) {
			return errorOf(ErrUnavailable, "its archive matches no checksum that the mirror lists")
		}
		return err
	}
}

func hashZip(file string, limit int64) (string, error) {
	// Hashing unpacks the files, so the limits come first.
	r, err := openZip(file, limit)
	if err != nil {
		return "", err
	}
	defer r.Close()
	hash, err := dirhash.HashZip(file, dirhash.Hash1)
	return hash, damaged(err)
}

func hashFolder(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return dirhash.HashDir(dir, "", dirhash.Hash1)
}
