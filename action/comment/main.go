// Command comment puts a file's text into the one comment that the action keeps on a pull request. It is a step of its
// own, so that no trial ever has the token in its environment.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	// The check's own step says whether the job fails. The token for a fork's pull request cannot comment at all.
	if err := post(os.Args[1]); err != nil {
		fmt.Println("::warning title=tfbisect::The comment was not posted:", strings.ReplaceAll(err.Error(), "\n", " "))
	}
}

type comment struct {
	ID   int64   `json:"id,omitempty"`
	Body string  `json:"body"`
	User account `json:"user,omitzero"`
}

type account struct{ Login, Type string }

func post(file string) error {
	number, err := pullRequest()
	if err != nil {
		return err
	}
	text, _ := os.ReadFile(file)
	if len(text) == 0 {
		// An earlier answer must not pass for that of this commit.
		text = []byte("### tfbisect\n\nThe check did not finish: see the job's log.\n")
	}
	// Each job, each set of folders and each leg of a matrix keeps a comment of its own.
	owner := []string{os.Getenv("GITHUB_WORKFLOW"), os.Getenv("GITHUB_JOB"), os.Getenv("INPUT_DIRECTORIES")}
	if leg := commentKey(); leg != "" {
		owner = append(owner, leg)
		text = fmt.Appendf(text, "\n<pre>%.500s</pre>\n", html.EscapeString(leg))
	}
	key := sha256.Sum256([]byte(strings.Join(owner, "\n")))
	marker := fmt.Sprintf("<!-- tfbisect %x -->\n", key[:6])
	issues := "/repos/" + os.Getenv("GITHUB_REPOSITORY") + "/issues"
	comments := fmt.Sprintf("%s/%d/comments", issues, number)
	earlier, err := find(comments, marker)
	now := comment{Body: marker + string(text)}
	switch {
	case err != nil || earlier.Body == now.Body:
		return err
	case earlier.ID == 0:
		return call(http.MethodPost, comments, &now, &comment{})
	}
	return call(http.MethodPatch, fmt.Sprintf("%s/comments/%d", issues, earlier.ID), &now, &comment{})
}

// commentKey is the input of that name on one line. By default it is the matrix as JSON, which is null without one.
func commentKey() string {
	key := strings.Join(strings.Fields(os.Getenv("INPUT_COMMENT_KEY")), " ")
	if key == "null" {
		return ""
	}
	return key
}

func pullRequest() (int, error) {
	var event struct {
		PullRequest struct{ Number int } `json:"pull_request"`
	}
	text, _ := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH"))
	if json.Unmarshal(text, &event) != nil || event.PullRequest.Number == 0 {
		return 0, errors.New("the workflow does not run for a pull request")
	}
	return event.PullRequest.Number, nil
}

const pageSize = 100

// find looks for the action's own comment. Anyone may copy its marker, so the author must be the token's too.
func find(comments, marker string) (comment, error) {
	// The token of a workflow or an app is no user's, and its comments are a bot's.
	var self account
	_ = call(http.MethodGet, "/user", nil, &self)
	for page := 1; ; page++ {
		var listed []comment
		if err := call(http.MethodGet, fmt.Sprintf("%s?per_page=%d&page=%d", comments, pageSize, page), nil, &listed); err != nil {
			return comment{}, err
		}
		for _, c := range listed {
			if own := c.User.Login == self.Login || self.Login == "" && c.User.Type == "Bot"; own && strings.HasPrefix(c.Body, marker) {
				return c, nil
			}
		}
		if len(listed) < pageSize {
			return comment{}, nil
		}
	}
}

func call[Reply any](method, path string, body *comment, reply *Reply) error {
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, os.Getenv("GITHUB_API_URL")+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("INPUT_GITHUB_TOKEN"))
	request.Header.Set("Accept", "application/vnd.github+json")
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("GitHub answers %s with %s. The job needs the permission `pull-requests: write`", method, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}
