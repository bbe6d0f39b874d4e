// Command replay copies a fixture to a new folder, and there makes the commits of its case.json. It applies nothing.
//
//	go run ./internal/testing/testhistory/replay FIXTURE FOLDER
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("pass a fixture and a new folder")
	}
	fixture, dir := args[0], args[1]
	var c struct {
		History []testhistory.Commit `json:"history"`
	}
	text, err := os.ReadFile(filepath.Join(fixture, "case.json"))
	if err := errors.Join(err, json.Unmarshal(text, &c)); err != nil {
		return err
	}
	if err := errors.Join(os.CopyFS(dir, os.DirFS(fixture)), os.Remove(filepath.Join(dir, "case.json"))); err != nil {
		return err
	}
	return testhistory.Repository{Dir: dir}.Replay(c.History...)
}
