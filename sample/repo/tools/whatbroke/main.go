// Command whatbroke prints the release that broke the module in the folder app.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	result, err := bisect.Bisect(ctx, bisect.Spec{Dir: "app"})
	if err != nil {
		return err
	}
	if b, ok := result.Regression(); ok {
		fmt.Printf("%s works in %s and fails in %s.\n", result.Subject, b.Before, b.After)
	}
	return report.Write(os.Stdout, report.Markdown, report.Options{}, result)
}
