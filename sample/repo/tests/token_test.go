package tests

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/bisect/bisecttest"
)

func TestNewestReleasesWork(t *testing.T) {
	bisecttest.Guard(t, bisect.Spec{
		Dir: "../examples/token",
		Verify: func(ctx context.Context, outputs map[string]string) error {
			if strings.ContainsAny(outputs["token"], "0123456789") {
				return errors.New("the token has a digit")
			}
			return nil
		},
	})
}
