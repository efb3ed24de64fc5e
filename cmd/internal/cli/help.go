package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// helpWidth is the column at which the help of a flag wraps.
const helpWidth = 110

// printHelp prints a command's help page. Unlike cobra's own, it keeps the flags in the
// order of their importance, and gives an example for each command of a group.
func printHelp(cmd *cobra.Command, _ []string) {
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Usage: %s\n\n%s\n", usageOf(cmd), descriptionOf(cmd))
	for _, group := range cmd.Groups() {
		printCommands(out, cmd, group)
	}
	printCommands(out, cmd, &cobra.Group{Title: "Commands:"})
	if cmd.HasExample() && !isGroup(cmd) {
		fmt.Fprintf(out, "\nExamples:\n  %s\n", strings.ReplaceAll(cmd.Example, "\n", "\n  "))
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	const boolSyntax = "[=true|false]" // pflag shows it on every switch
	text := strings.ReplaceAll(flags.FlagUsagesWrapped(helpWidth), boolSyntax, strings.Repeat(" ", len(boolSyntax)))
	fmt.Fprintf(out, "\nFlags:\n%s", text)
}

// isGroup reports whether a command does nothing by itself, and only holds others.
func isGroup(cmd *cobra.Command) bool {
	return cmd.HasAvailableSubCommands() && (cmd.HasParent() || !cmd.Runnable())
}

func usageOf(cmd *cobra.Command) string {
	if isGroup(cmd) {
		return cmd.CommandPath() + " COMMAND ..."
	}
	return cmd.UseLine()
}

func descriptionOf(cmd *cobra.Command) string {
	return strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+"."))
}

// printCommands lists the commands of a group, each with its first example.
func printCommands(out io.Writer, parent *cobra.Command, group *cobra.Group) {
	title := "\n" + group.Title + "\n"
	for _, cmd := range parent.Commands() {
		if cmd.GroupID != group.ID || !cmd.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(out, "%s  %-12s %s\n", title, cmd.Name(), cmd.Short)
		if example, _, _ := strings.Cut(cmd.Example, "\n"); example != "" {
			fmt.Fprintf(out, "  %-12s   $ %s\n", "", example)
		}
		title = ""
	}
}
