package redact

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash/maphash"
	"regexp"
	"strings"
)

var (
	wordBytes   = alphanumericAnd("_")
	shortQuoted = regexp.MustCompile(`["']([^\s"'\\]{1,3})\\*["']`)
)

// traces finds what gives a known secret away, though a search for its text would not: a hash of it, from which a weak
// one can be guessed, and, between quotation marks, one that is too short to be looked for anywhere else.
func (r *Redactor) traces(text string) (found []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.short) > 0 && strings.ContainsAny(text, `"'`) {
		for _, m := range shortQuoted.FindAllStringSubmatchIndex(text, -1) {
			isKey := strings.HasPrefix(text[m[1]:], ":") && strings.ContainsAny(text[max(0, m[0]-2):m[0]], "{,")
			if r.short[text[m[2]:m[3]]] && !isKey {
				found = append(found, span{m[2], m[3]})
			}
		}
	}
	add := func(s span, decode func(string) ([]byte, error)) {
		digest, err := decode(s.of(text))
		if err != nil {
			return
		}
		r.hashSecrets()
		if r.hashes[maphash.Bytes(phraseSeed, digest)] {
			found = append(found, s)
		}
	}
	for _, word := range wordBytes.runs(text, hex.EncodedLen(md5.Size)) {
		add(word, hex.DecodeString)
	}
	// A SHA-256 in base64 has so many characters, and then one of padding.
	const sha256Length = 43
	for _, run := range base64Std.runs(text, sha256Length) {
		if strings.HasPrefix(text[run.end:], "=") {
			add(span{run.end - sha256Length, run.end + 1}, base64.StdEncoding.DecodeString)
		}
	}
	return found
}

// hashSecrets waits until a text has a hash, since most have none and a state may hold a hundred thousand secrets.
func (r *Redactor) hashSecrets() {
	for _, secret := range r.unhashed {
		data := []byte(secret)
		a, b, c, d := md5.Sum(data), sha1.Sum(data), sha256.Sum256(data), sha512.Sum512(data)
		for _, digest := range [][]byte{a[:], b[:], c[:], d[:]} {
			r.hashes[maphash.Bytes(phraseSeed, digest)] = true
		}
	}
	r.unhashed = nil
}
