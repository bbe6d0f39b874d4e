package fleet

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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
	// partPrefix starts the id of a part that is named for its content, as a module's are.
	partPrefix = "tfbisect-part-"
)

func holdPart(workflow.Context, []byte) error { return nil }

func (c *Client) partID(content []byte) string { return partPrefix + c.codec.name(content) }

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

// download writes the parts one after another. The error does not wrap the server's, since a part that is not found
// must not read as a workflow that never started.
func (c *Client) download(ctx context.Context, what string, parts []string, w io.Writer) error {
	for _, id := range parts {
		content, err := c.fetch(ctx, id)
		if err == nil && strings.HasPrefix(id, partPrefix) && c.partID(content) != id {
			err = errors.New("a part of it is not what the client sent")
		}
		if err == nil {
			_, err = w.Write(content)
		}
		if err != nil {
			return fmt.Errorf("fetching the %s from the server: %s", what, err.Error())
		}
	}
	return nil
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

// maxInline is small because the run's history gets a copy of each module's result.
const maxInline = 16 << 10

// parcel is a module's output, compressed: in the workflow's result if it is small, and otherwise in parts.
type parcel struct {
	Inline []byte   `json:"inline,omitempty"`
	Parts  []string `json:"parts,omitempty"`
}

func wrap(ctx workflow.Context, output moduleOutput) (p parcel, err error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(w).Encode(output), w.Close()); err != nil || packed.Len() <= maxInline {
		return parcel{Inline: packed.Bytes()}, err
	}
	// A run that was cancelled must still say what it left.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for content := range slices.Chunk(packed.Bytes(), partSize) {
		id := fmt.Sprintf("%s/result/%d", workflow.GetInfo(ctx).WorkflowExecution.ID, len(p.Parts))
		child := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: id})
		if err := workflow.ExecuteChildWorkflow(child, partWorkflow, content).Get(ctx, nil); err != nil {
			return p, err
		}
		p.Parts = append(p.Parts, id)
	}
	return p, nil
}

func (c *Client) unwrap(ctx context.Context, p parcel) (output moduleOutput, err error) {
	packed := bytes.NewBuffer(p.Inline)
	if err := c.download(ctx, "result", p.Parts, packed); err != nil {
		return output, err
	}
	r, err := gzip.NewReader(packed)
	if err == nil {
		err = json.NewDecoder(r).Decode(&output)
	}
	return output, err
}
