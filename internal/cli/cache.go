package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/registry"
)

// wantsJSON reads the --format of a command that has only text and JSON.
func (a *app) wantsJSON() (bool, error) {
	if format := cmp.Or(a.ListFormat, "text"); format != "text" && format != "json" {
		return false, fmt.Errorf("unknown format %q: use text or json", format)
	}
	return a.ListFormat == "json", nil
}

func (a *app) cacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cache", Short: "List, prune or export the downloaded releases",
		Long: "List, prune or export the downloaded releases.\n\nEach exits 0, or 1 on an error.",
		Args: noSuchCommand, RunE: showHelp,
	}
	sub := func(use, short, example, verb string, args cobra.PositionalArgs, run func(args []string) ([]registry.Entry, error)) {
		c := &cobra.Command{Use: use, Short: short, Example: example, Args: args, RunE: func(_ *cobra.Command, args []string) error {
			asJSON, err := a.wantsJSON()
			if err != nil {
				return err
			}
			a.mentionLeftovers()
			entries, err := run(args)
			if err != nil && len(entries) == 0 {
				return err
			}
			return cmp.Or(a.writeEntries(entries, verb, asJSON), err)
		}}
		a.bind(c)
		cmd.AddCommand(c)
	}
	sub("list", "List the cached releases", "  tfbisect cache list", "cached", cobra.NoArgs, func([]string) ([]registry.Entry, error) {
		return registry.ListCache(a.Spec.CacheDir)
	})
	sub("prune", "Remove the cached releases, but for those in use", "  tfbisect cache prune --unused-for 30d", "removed", cobra.NoArgs,
		func([]string) ([]registry.Entry, error) {
			return bisect.PruneCache(bisect.Spec{CacheDir: a.Spec.CacheDir, Env: a.Env}, func(e registry.Entry) bool { return time.Since(e.LastUsed) < a.UnusedFor })
		})
	sub("export DIR", "Write the cache as a filesystem mirror, for use offline",
		"  tfbisect cache export /mnt/usb/releases\n  tfbisect bisect --mirror /mnt/usb/releases --core-dir /mnt/usb/releases", "exported", cobra.ExactArgs(1),
		func(args []string) ([]registry.Entry, error) { return registry.ExportCache(a.Spec.CacheDir, args[0]) })
	return cmd
}

func (a *app) writeEntries(entries []registry.Entry, verb string, asJSON bool) error {
	if asJSON {
		return render.WriteJSON(a.Stdout, struct {
			Releases []registry.Entry `json:"releases"`
		}{append([]registry.Entry{}, entries...)})
	}
	table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	var total int64
	for _, e := range entries {
		total += e.Size
		fmt.Fprintf(table, "%s\t%s\t%s\tused %s%s\n", e.Name, e.Version, size(e.Size), e.LastUsed.Format(time.DateOnly), map[bool]string{true: ", in use"}[e.InUse])
	}
	fmt.Fprintf(table, "%d releases %s, %s.\n", len(entries), verb, size(total))
	return table.Flush()
}
