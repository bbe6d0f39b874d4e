package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
)

// maxSummary is GitHub's limit for one step. It shows nothing of a larger summary.
const maxSummary = 1 << 20

// writeGitHub adds annotations and a step summary when the command runs in a workflow.
func (a *app) writeGitHub(results []*bisect.Result) error {
	if a.getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	_, err := io.WriteString(a.Stderr, render.Annotations(a.getenv("GITHUB_WORKSPACE"), results...))
	if path := a.getenv("GITHUB_STEP_SUMMARY"); path != "" {
		// The variable may be handed to a container without its file, which must not hide the answer's exit code.
		if err := appendSummary(path, results); err != nil {
			fmt.Fprintln(a.Stderr, "Warning: the step summary cannot be written:", err)
		}
	}
	return err
}

func appendSummary(path string, results []*bisect.Result) error {
	room, text := maxSummary, "\n"+render.Markdown(results)
	if info, err := os.Stat(path); err == nil {
		room -= int(info.Size())
	}
	if len(text) > room {
		// The notice comes first, since the cut may fall inside a block of code.
		text = "\nThis summary is cut short to fit. `--report FILE` writes all of it.\n" + text
		text = text[:strings.LastIndexByte(text[:max(room, 0)], '\n')+1]
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
