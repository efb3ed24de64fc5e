package main

import (
	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/ibkit/internal/discover"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/health"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/job"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/maddump"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/paths"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/policy"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/port"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/qos"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/query"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/queryerrors"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/route"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/simulate"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/status"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/watch"
	"github.com/ibkit/ibkit/cmd/ibkit/internal/why"
)

// newRoot returns the tree of all commands, in groups by job.
func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "ibkit",
		Short: "Diagnose, monitor and configure InfiniBand subnets",
		Long: `Diagnoses, monitors and configures InfiniBand subnets. Nothing is written to the fabric
without --write. With --demo, a command runs on a small simulated subnet.

A NODE is a description, a short name, a LID or a GUID. A PORT is NODE[NUMBER].
Exit status: 0 fine, 1 found something, 2 could not do the job, or not all of it.`,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Find what is wrong:", health.New(), why.New(), job.New(), queryerrors.New(), watch.New())
	group("See what is there:", status.New(), discover.New(), query.New(), paths.New())
	group("Plan and change:", route.New(), qos.New(), policy.New(), port.New())
	group("Test and debug:", simulate.New(), maddump.New())
	return root
}
