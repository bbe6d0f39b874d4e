package fleet

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"
)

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
	for _, id := range p.Parts {
		content, err := c.fetch(ctx, id)
		if err != nil {
			// That a part is not found must not read as a module that never started.
			return output, fmt.Errorf("fetching the result from the server: %s", err.Error())
		}
		packed.Write(content)
	}
	r, err := gzip.NewReader(packed)
	if err == nil {
		err = json.NewDecoder(r).Decode(&output)
	}
	return output, err
}
