package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

// verifyGrace is how long the clean-up waits for a Verify function that was told to stop.
const verifyGrace = 10 * time.Second

// judgesOutputs reports whether anything looks at the outputs after a trial's last step.
func (c *Config) judgesOutputs() bool {
	kind := c.Scenario.Failure.Kind
	return kind == scenario.Output || kind == scenario.Exec || c.Verify != nil
}

// verify calls the user's function, and gives a finding unless it returns nil.
func (t *workdir) verify(ctx context.Context, outputs map[string]tfstate.Output) (*finding.Finding, error) {
	texts := map[string]string{}
	for name, output := range outputs {
		texts[name] = tfplan.OutputText(output.Value)
	}
	tooSlow := obstacle{reason: fmt.Sprintf("Verify took longer than %s", t.s.cfg.Timeout), detail: "raise the spec's Timeout if that is normal"}
	ctx, cancel := context.WithTimeoutCause(ctx, t.s.cfg.Timeout, tooSlow)
	defer cancel()
	ended := contained(func() error { return t.s.cfg.Verify(ctx, texts) })
	var failure *finding.Finding
	select {
	case failure = <-ended:
	case <-t.s.cfg.Abort:
		return nil, context.Canceled
	case <-ctx.Done():
		select {
		case <-ended:
		case <-t.s.cfg.Abort:
		case <-time.After(verifyGrace):
		}
	}
	// What a function says on being stopped is about the stop.
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return failure, nil
}

// contained runs a function in a goroutine of its own, so that neither a panic nor t.FailNow keeps the trial from its
// clean-up. It sends how the function failed, or nil.
func contained(run func() error) <-chan *finding.Finding {
	ended := make(chan *finding.Finding, 1)
	go func() {
		// The message stays in one piece, or a secret of several lines could not be found in it.
		failure := &finding.Finding{Kind: finding.Exec, Name: finding.Verify, Status: 1, Detail: "It ended without returning, as t.FailNow does: see the test's log."}
		defer func() {
			if value := recover(); value != nil {
				failure.Detail = fmt.Sprint("panic: ", value)
			}
			ended <- failure
		}()
		if err := run(); err != nil {
			failure.Detail = err.Error()
		} else {
			failure = nil
		}
	}()
	return ended
}
