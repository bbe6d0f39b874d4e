// Package textfile reads the text files that users hand in, however their editor or shell saved them, and writes the JSON
// that they get back.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on what is read.
const (
	MaxConfig  = 32 << 20
	MaxState   = 512 << 20
	MaxNesting = 200
)

// Read returns a file as UTF-8 without a byte order mark, and refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	return ReadAll(f, path, limit)
}

// ReadAll is [Read] for a stream. The name is for messages.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	raw := &io.LimitedReader{R: r, N: limit + 1}
	data, err := io.ReadAll(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	if raw.N == 0 {
		return nil, tooLarge(name, limit)
	}
	return data, nil
}

// Decode turns text that starts with a byte order mark into UTF-8 without one. Other text stays as it is.
func Decode(data []byte) []byte {
	// The decoders replace what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}

// Lines lists the lines that are not empty, whichever system's line ends they have.
func Lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// laterCode matches a carriage return with a line after it that is no comment.
var laterCode = regexp.MustCompile(`\r[ \t]*[^#/\s]`)

// CheckLineEnds refuses HCL whose lines end in a carriage return alone. To the core's parsers that is one line, so a
// comment at its start would hide all the rest.
func CheckLineEnds(src []byte) error {
	if bytes.ContainsRune(bytes.TrimSpace(src), '\n') || !laterCode.Match(src) {
		return nil
	}
	return errors.New("its lines end in CR alone, which Terraform and OpenTofu take for one line: save it with LF or CRLF")
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB: check that it is the file you meant", name, limit>>20)
}
