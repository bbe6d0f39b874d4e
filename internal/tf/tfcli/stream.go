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

// eachMember reads an object, or null. Visit must read the member's value.
func eachMember(d *json.Decoder, visit func(name string) error) error {
	if opening, err := d.Token(); err != nil || opening == nil {
		return err
	}
	for d.More() {
		name, err := d.Token()
		if err != nil {
			return err
		}
		if err := visit(fmt.Sprint(name)); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

// eachItem reads an array, or null. Visit must read the item.
func eachItem(d *json.Decoder, visit func() error) error {
	if opening, err := d.Token(); err != nil || opening == nil {
		return err
	}
	for d.More() {
		if err := visit(); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}
