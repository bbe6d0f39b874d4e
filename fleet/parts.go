package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"
)

// A module travels in parts, each the input of a workflow of its own that does nothing. So no payload nears the
// server's limit of 2 MB, and no search's history holds any of it.
const (
	partSize = 1 << 20
	// maxParts keeps the server's database from being used as a file store.
	maxParts = 256
)

func holdPart(workflow.Context, []byte) error { return nil }

func (c *Client) partID(content []byte) string { return "tfbisect-part-" + c.codec.name(content) }

// upload sends what pack writes, and returns the names of its parts.
func (c *Client) upload(ctx context.Context, pack func(io.Writer) error) (parts []string, err error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { _ = w.CloseWithError(pack(w)) }()
	for buffer := make([]byte, partSize); ; {
		n, err := io.ReadFull(r, buffer)
		switch {
		case errors.Is(err, io.EOF):
			return parts, nil
		case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, err
		case len(parts) == maxParts:
			return nil, fmt.Errorf("the module is more than %d MiB when compressed, too much for a fleet: move what it does not need out of its folder", maxParts)
		}
		id := c.partID(buffer[:n])
		if _, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: c.options.TaskQueue, WorkflowExecutionTimeout: 24 * time.Hour, WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		}, partWorkflow, buffer[:n]); err != nil {
			return nil, fmt.Errorf("sending the module: %w", err)
		}
		parts = append(parts, id)
	}
}

// download reads the parts back, one at a time.
func (c *Client) download(ctx context.Context, parts []string) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		for _, id := range parts {
			content, err := c.fetch(ctx, id)
			if err == nil && c.partID(content) != id {
				err = errors.New("a part of it is not what the client sent")
			}
			if err == nil {
				_, err = w.Write(content)
			}
			if err != nil {
				_ = w.CloseWithError(fmt.Errorf("fetching the module from the server: %w", err))
				return
			}
		}
		_ = w.Close()
	}()
	return r
}

func (c *Client) fetch(ctx context.Context, id string) (content []byte, err error) {
	err = persist(ctx, func() error {
		history := c.temporal.GetWorkflowHistory(ctx, id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		if !history.HasNext() {
			return errors.New("a part of it is missing")
		}
		first, err := history.Next()
		if err != nil {
			return err
		}
		return c.codec.converter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &content)
	})
	return content, err
}
