package fleet

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/finding"
)

// A trial may quote a secret that only a later one, or another worker's, meets in a state. States stay on the workers,
// so in the end each is shown what the trials said, and names the parts of it that the client must mask.

func (d *dispatcher) keepTexts(obs finding.Observation) {
	obs.Rewrite(func(text string) string {
		if i, known := slices.BinarySearch(d.texts, text); text != "" && !known {
			d.texts, d.textSize = slices.Insert(d.texts, i, text), d.textSize+len(text)
		}
		return text
	})
}

// overfull reports whether the history has no room left to show the texts to each worker, and to return them.
func (d *dispatcher) overfull(ctx workflow.Context) bool {
	size := workflow.GetInfo(ctx).GetCurrentHistorySize()
	return 2*size+len(d.holders)*min(size, d.textSize) > maxHistory
}

func (d *dispatcher) askSecrets(ctx workflow.Context, p *holder) {
	for texts := d.texts; len(texts) > 0; {
		n := 1
		for size := len(texts[0]); n < len(texts) && size+len(texts[n]) < partSize; n++ {
			size += len(texts[n])
		}
		var found []string
		if workflow.ExecuteActivity(on(ctx, p, heartbeatTimeout), secretsActivity, texts[:n]).Get(ctx, &found) != nil {
			return
		}
		d.secrets, texts = append(d.secrets, found...), texts[n:]
	}
}
