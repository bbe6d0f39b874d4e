package local

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/tfbisect/tfbisect/internal/job"
)

func TestRootsWaitOnlyForTheFirstToNameAnOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var board Board
		first := board.Peers(t.Context())
		first.Await("aws")
		board.Peers(t.Context()).Await("tls")

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		board.Peers(ctx).Await("aws")

		heard := make(chan []job.Guess, 1)
		go func() { heard <- board.Peers(t.Context()).Await("aws") }()
		synctest.Wait()
		if len(heard) > 0 {
			t.Fatal("the second root did not wait")
		}
		first.Share([]job.Guess{{Subject: "aws"}})
		first.Share(nil)
		if got := <-heard; len(got) != 1 {
			t.Errorf("the second root heard %v", got)
		}
	})
}
