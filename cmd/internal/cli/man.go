package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// newManCommand returns the hidden command with which the packages' man pages are made.
func newManCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "man FOLDER", Short: "Write a man page for each command", Hidden: true, Args: cobra.ExactArgs(1),
	}
	cmd.RunE = Run(func(_ context.Context, args []string) error { return writeManPages(cmd.Root(), args[0]) })
	return cmd
}

func writeManPages(cmd *cobra.Command, folder string) error {
	for _, sub := range commandsOf(cmd) {
		if err := writeManPages(sub, folder); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(folder, manName(cmd)+".1"), []byte(manPage(cmd)), 0o644)
}

// commandsOf leaves out cobra's own commands, whose help is not ours.
func commandsOf(cmd *cobra.Command) (own []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() && sub.Name() != "completion" {
			own = append(own, sub)
		}
	}
	return own
}

func manName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// roff escapes text, so that none of it is taken for a request and it can be pasted into a shell.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.", "µ", `\(mc`).Replace

func manPage(cmd *cobra.Command) string {
	var page strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&page, format+"\n", args...) }
	add(`.TH %s 1 "" ibkit`, strings.ToUpper(manName(cmd)))
	add(".SH NAME\n%s \\- %s", roff(manName(cmd)), roff(cmd.Short))
	add(".SH SYNOPSIS\n%s", roff(usageOf(cmd)))
	add(".SH DESCRIPTION")
	for paragraph := range strings.SplitSeq(descriptionOf(cmd), "\n\n") {
		if strings.Contains(paragraph, "  ") { // a table
			add(".PP\n.nf\n%s\n.fi", roff(paragraph))
		} else {
			add(".PP\n%s", roff(paragraph))
		}
	}
	section := ".SH COMMANDS\n"
	for _, sub := range commandsOf(cmd) {
		add("%s.TP\n.BR %s (1)\n%s", section, roff(manName(sub)), roff(sub.Short))
		section = ""
	}
	section, cmd.Flags().SortFlags = ".SH OPTIONS\n", false
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			add("%s.TP\n%s", section, manOption(f))
			section = ""
		}
	})
	if cmd.HasExample() {
		add(".SH EXAMPLES\n.nf\n%s\n.fi", roff(cmd.Example))
	}
	if cmd.HasParent() {
		add(".SH SEE ALSO\n.BR %s (1)", roff(manName(cmd.Parent())))
	}
	return page.String()
}

func manOption(f *pflag.Flag) string {
	names := "--" + f.Name
	if f.Shorthand != "" {
		names = "-" + f.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(f)
	if f.NoOptDefVal != "" {
		value = ""
	} else if !slices.Contains([]string{"", "0", "0s", "[]", "none"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf("\\fB%s\\fR \\fI%s\\fR\n%s", roff(names), roff(value), roff(usage))
}
