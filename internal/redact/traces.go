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
	digestWord  = regexp.MustCompile(`[A-Za-z0-9+/]{43}=|\b[0-9a-fA-F]{32,128}\b`)
	shortQuoted = regexp.MustCompile(`["']([^\s"'\\]{1,3})\\*["']`)
)

// traces finds what gives a known secret away, though a search for its text would not: a hash of it, from which a weak
// one can be guessed, and, between quotation marks, one that is too short to be looked for anywhere else.
func (r *Redactor) traces(text string) (found []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.short) > 0 {
		for _, m := range shortQuoted.FindAllStringSubmatchIndex(text, -1) {
			isKey := strings.HasPrefix(text[m[1]:], ":") && strings.ContainsAny(text[max(0, m[0]-2):m[0]], "{,")
			if r.short[text[m[2]:m[3]]] && !isKey {
				found = append(found, span{m[2], m[3]})
			}
		}
	}
	for _, m := range digestWord.FindAllStringIndex(text, -1) {
		r.hashSecrets()
		digest, err := hex.DecodeString(text[m[0]:m[1]])
		if err != nil {
			digest, _ = base64.StdEncoding.DecodeString(text[m[0]:m[1]])
		}
		if r.hashes[maphash.Bytes(phraseSeed, digest)] {
			found = append(found, span{m[0], m[1]})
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
