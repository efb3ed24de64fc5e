// Package port is "ibkit port", which disables, enables or resets a link.
package port

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live    *cli.Live
	writing *cli.Writing
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "port PORT disable|enable|reset",
		Short: "Disable, enable or reset a link, and cut nothing off",
		Long: `Shows what the action would do to the link in a port, and what it would cut off.
Nothing is written without --write. PORT is NODE[NUMBER], or a host. NODE is a
name, a LID or a GUID.

A link is disabled at the end that is nearer to this host, so that it can always be
enabled again. The plan names that port: give it to enable.

Exit status: 0 done or nothing to do, 1 the plan was only shown, 2 the plan was
refused or failed, or the port to enable may be the link's other end.`,
		Example: `ibkit port 'leaf-03[6]' reset --write
ibkit port --demo host-007 disable`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	c.writing = cli.WritingFlags(flags,
		smp.HazardOwnLink, smp.HazardManagerCutOff, smp.HazardNodesCutOff, smp.HazardUnknownPeer)
	c.live = cli.LiveFlags(flags)
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return cli.Usagef("name a port, and disable, enable or reset")
	}
	action := smp.PortAction(strings.ToLower(args[1]))
	c.live.EvenDown = action == smp.Enable // it may be our own port that is disabled
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	subnet, err := c.live.Subnet(ctx)
	if smp.IsPartial(err) {
		cli.Warn("%v", err) // the plan has a hazard if an unread node matters to it
	} else if err != nil {
		return err
	}
	port, err := subnet.FindPort(args[0])
	if err != nil && action == smp.Enable {
		err = fmt.Errorf("%w; a node whose link is down cannot be seen, so name the switch's port; "+
			"for a port of this host, choose it with -C and -P", err)
	}
	if err != nil {
		return err
	}
	plan, err := smp.NewPortPlan(subnet, port, action)
	if err != nil {
		return err
	}
	apply := func(options ...smp.ApplyOption) (fmt.Stringer, error) {
		err := plan.Apply(ctx, client, options...)
		return report{plan.Needed && err == nil}, err
	}
	err = c.writing.CarryOut(c.live, cli.Change{Shown: plan, Needed: plan.Needed, Hazards: plan.Hazards, Apply: apply})
	if err == nil && action == smp.Enable && plan.OtherEnds != nil {
		return errors.New("the link stays down; enable the port that was named when the link was disabled")
	}
	return err
}

type report struct {
	Written bool `json:"written"`
}

func (r report) String() string {
	if r.Written {
		return "written\n"
	}
	return ""
}
