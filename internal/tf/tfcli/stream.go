package tfcli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"
)

// stream runs a command whose JSON is too large to hold, and has that read as it comes. It stays out of the log.
func (s *Session) stream(ctx context.Context, name string, read func(*json.Decoder) error, args ...string) (Result, error) {
	printed, toPrinted := io.Pipe()
	var reading errgroup.Group
	reading.Go(func() error {
		err := read(json.NewDecoder(printed))
		_, _ = io.Copy(io.Discard, printed)
		return err
	})
	result, err := s.direct(ctx, name, reads, plainText, toPrinted, args...)
	_ = toPrinted.Close()
	result.Failed = reading.Wait() != nil || result.Failed
	return result, err
}

// each reads an object, an array or null. Visit must read each member's value, or each item, whose name is empty.
func each(d *json.Decoder, visit func(name string) error) error {
	opening, err := d.Token()
	if err != nil || opening == nil {
		return err
	}
	for d.More() {
		var name json.Token = ""
		if opening == json.Delim('{') {
			if name, err = d.Token(); err != nil {
				return err
			}
		}
		if err := visit(fmt.Sprint(name)); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

// members says how to read some members of an object.
type members map[string]func(name string) error

// read reads an object, and skips its other members.
func (m members) read(d *json.Decoder) error {
	return each(d, func(name string) error {
		if visit := m[name]; visit != nil {
			return visit(name)
		}
		return d.Decode(&json.RawMessage{})
	})
}
