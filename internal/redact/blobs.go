package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	base64Std = alphanumericAnd("+/")
	base64Any = alphanumericAnd("+/_-")
	hexRun    = regexp.MustCompile(`[0-9a-fA-F]{20,}`)
	toStd     = strings.NewReplacer("-", "+", "_", "/", "=", "")
	gzipMagic = []byte{0x1f, 0x8b, 0x08}

	startsInUTF16 = regexp.MustCompile(`^\x00?(?:[\s!-~]\x00){7}`)
	// namePart is what paths and names are made of: a word, with the short ones before it in camel case, a
	// number at the end of a name, or a separator.
	namePart = regexp.MustCompile(`(?:A|[A-Z][a-z]{1,2})*[A-Z][a-z]{3,}|[a-z]{3,}|\d+(?:[/_-]|$)|[/_-]`)
)

const (
	// minBlob is the length from which random base64 is no digest or id. Wrapped base64 has lines of 64 or 76.
	minBlob = 60
	// maxHexDigest is the length of a SHA-512.
	maxHexDigest = 128
	// maxOdd is how many characters of a path may be in no [namePart]. Of the shortest blob, about 40 are.
	maxOdd = 9
)

// blobs finds base64 and hex that holds text, is compressed, or is too long to be a digest.
func blobs(text string) (found []span) {
	for _, s := range base64Any.runs(text, 12) {
		for padding := 0; padding < 2 && strings.HasPrefix(text[s.end:], "="); padding++ {
			s.end++
		}
		// In a quoted text the run may start with the n of a line break.
		if strings.HasSuffix(text[:s.start], `\`) {
			s.start++
		}
		run := s.of(text)
		if len(run) >= minBlob && isRandom(run) && !isSHA512(run) && !isPath(run) || isReadable(fromBase64(run)) {
			found = append(found, s)
			continue
		}
		for _, h := range hexRun.FindAllStringIndex(run, -1) {
			decoded, _ := hex.DecodeString(run[h[0]:h[1]])
			// An id that is made of a date has only digits, which are often the hex of some text.
			isNumber := !strings.ContainsFunc(run[h[0]:h[1]], unicode.IsLetter)
			if h[1]-h[0] > maxHexDigest || !isNumber && isReadable(decoded) {
				found = append(found, span{s.start + h[0], s.start + h[1]})
			}
		}
	}
	return found
}

// inBase64 reports whether a text is one piece of base64, and no short one.
func inBase64(text string) bool {
	text = strings.TrimSuffix(strings.TrimSuffix(text, "="), "=")
	return slices.Equal(base64Std.runs(text, 16), []span{{0, len(text)}})
}

func isSHA512(run string) bool { return len(run) == 88 && strings.HasSuffix(run, "==") }

// isPath tells a path or a name of many short words, which has as many capitals as base64. The limit does not grow
// with the length, so that no number of words hides a token among them.
func isPath(run string) bool { return len(namePart.ReplaceAllString(run, "")) <= maxOdd }

// fromBase64 decodes either alphabet, as far as it can.
func fromBase64(text string) []byte {
	decoded, _ := base64.RawStdEncoding.DecodeString(toStd.Replace(text))
	return decoded
}

// isReadable reports whether decoded bytes are gzip, or text in UTF-8 or in UTF-16, which PowerShell uses.
func isReadable(decoded []byte) bool {
	if bytes.HasPrefix(decoded, gzipMagic) {
		return true
	}
	for _, byteOrderMark := range []string{"\ufeff", "\xff\xfe", "\xfe\xff"} {
		decoded = bytes.TrimPrefix(decoded, []byte(byteOrderMark))
	}
	if startsInUTF16.Match(decoded) {
		return true
	}
	// A short name is more likely to decode to text by chance if that may have any character.
	fewest := 8
	if utf8.RuneCount(decoded) < len(decoded) {
		fewest = 16
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	return len(decoded) >= fewest && utf8.Valid(decoded) && !bytes.ContainsFunc(decoded, isControl)
}

// isRandom reports whether a text mixes the cases as base64 does. Names in camel case have far fewer capitals.
func isRandom(text string) bool {
	upper, lower, changes, wasUpper := 0, 0, 0, false
	for _, r := range text {
		if !unicode.IsLetter(r) {
			continue
		}
		if unicode.IsUpper(r) {
			upper++
		} else {
			lower++
		}
		if unicode.IsUpper(r) != wasUpper {
			changes, wasUpper = changes+1, !wasUpper
		}
	}
	return 4*min(upper, lower) >= upper+lower && 4*changes >= upper+lower && changes > 3
}
