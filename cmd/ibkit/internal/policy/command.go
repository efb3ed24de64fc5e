// Package policy is "ibkit policy", which checks OpenSM's QoS policy before it is put in place.
package policy

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live                       *cli.Live
	query                      *qos.Query
	partitions, config, engine string
	filesOnly                  bool

	options []qos.PolicyOption
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "policy FILE [NODE NODE]",
		Short: "Check a QoS policy, and show what each kind of traffic gets",
		Long: `Checks OpenSM's QoS policy before it is put in place. It reports by line what makes
OpenSM discard the file, or take it otherwise than it was meant. It shows the SL,
the VL and the share of a link for each rule and partition, or for one path.

It reads the subnet, unless --topology or --files-only is given. It writes nothing.

Exit status: 0 fine, 1 an error or a warning, 2 could not do the job, or not all of it.`,
		Example: `ibkit policy qos-policy.conf --partitions partitions.conf
ibkit policy qos-policy.conf gpu07 oss02 --service-id 0x10603db
ibkit policy qos-policy.conf --config opensm.conf --topology today.snapshot`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&c.partitions, "partitions", "",
		"OpenSM's partitions.conf `FILE` (default: the one that --config names, or the ports' keys)")
	flags.StringVar(&c.config, "config", "", "take the QoS tables and the routing engine from this opensm.conf `FILE`")
	flags.StringVar(&c.engine, "engine", "", "the `NAME` of OpenSM's routing engine, such as ftree or lash")
	flags.BoolVar(&c.filesOnly, "files-only", false, "check the files with no subnet")
	c.query = cli.PathFlags(flags)
	c.live = cli.LiveFlags(flags)
	c.live.TopologyFlag()
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	switch {
	case len(args) != 1 && len(args) != 3:
		return cli.Usagef("name one policy, and for a path its source and its destination")
	case len(args) == 1 && *c.query != qos.Query{}:
		return cli.Usagef("--service-id, --qos-class and --pkey are for one path: name its source and its destination")
	case c.filesOnly && (len(args) == 3 || c.live.Topology != ""):
		return cli.Usagef("--files-only takes neither nodes nor --topology")
	}
	policy, err := cli.Read(args[0], qos.ReadPolicy)
	if err != nil {
		return err
	}
	if err := c.readFiles(); err != nil {
		return err
	}
	// What is wrong with the file is worth showing even if the subnet cannot be read.
	subnet, unread := c.readSubnet(ctx, len(args) == 3)
	if subnet != nil && len(args) == 3 {
		var fromErr, toErr error
		c.query.Source, fromErr = subnet.FindPort(args[1])
		c.query.Destination, toErr = subnet.FindPort(args[2])
		if fromErr != nil || toErr != nil {
			return errors.Join(unread, fromErr, toErr)
		}
		c.options = append(c.options, qos.WithQuery(*c.query))
	}
	forecast, err := qos.CheckPolicy(policy, subnet, c.options...)
	if forecast == nil || ctx.Err() != nil {
		return errors.Join(unread, err)
	}
	if shown := c.live.Show(forecast); forecast.OK() || shown != nil || err != nil || subnet == nil && len(args) == 3 {
		return errors.Join(unread, err, shown)
	}
	if unread != nil {
		cli.Warn("%v", unread)
	}
	return cli.ErrFound
}

func (c *command) readFiles() error {
	var named qos.ManagerOptions
	if c.config != "" {
		config, err := cli.Read(c.config, qos.ReadConfig)
		if err != nil {
			return err
		}
		named, c.options = config.Manager, append(c.options, qos.WithConfig(config))
	}
	partitions, err := cli.ReadNamed("partitions", c.partitions, named.PartitionFile, cli.ReadPartitions)
	c.options = append(c.options, qos.WithPartitions(partitions.Conf, partitions.Warnings...), qos.WithEngine(c.engine))
	return err
}

// readSubnet returns the subnet, and adds an option for each thing that is known of it.
func (c *command) readSubnet(ctx context.Context, withRoutes bool) (*smp.Subnet, error) {
	if c.filesOnly {
		return nil, nil
	}
	subnet, unread := c.live.Subnet(ctx)
	facts := c.live.Snapshot
	switch {
	case subnet == nil && c.live.Topology == "":
		return nil, errors.Join(unread, errors.New("--files-only checks the files with no subnet"))
	case c.live.Topology == "":
		facts = c.gather(ctx, subnet, withRoutes)
	case facts == nil:
		return subnet, unread
	}
	// The SLs are only a hint about the routing engine, and there may be no SA yet.
	c.options = append(c.options, qos.WithState(facts.QoS), qos.WithPKeys(facts.PKeys),
		qos.WithPathSLs(qos.SLs(facts.SLs...)))
	unread = errors.Join(unread, facts.Gaps[health.TopicQoS], facts.Gaps[health.TopicPKeys])
	if withRoutes {
		if unread = errors.Join(unread, facts.Gaps[health.TopicTables]); facts.Tables != nil {
			c.options = append(c.options, qos.WithRoutes(facts.Tables.Trace))
		}
	}
	return subnet, unread
}

// gather reads the parts of a snapshot that matter to a policy.
func (c *command) gather(ctx context.Context, subnet *smp.Subnet, withRoutes bool) *health.Facts {
	client, _ := c.live.Client() // discovery has opened it
	facts, gaps := new(health.Facts), map[health.Topic]error{}
	cli.Progress("reading the QoS and P_Key tables")
	defer cli.Progress("")
	facts.QoS, gaps[health.TopicQoS] = qos.Read(ctx, client, subnet)
	facts.PKeys, gaps[health.TopicPKeys] = smp.ReadPKeyTables(ctx, client, subnet)
	facts.SLs, gaps[health.TopicSLs] = sa.SLsInUse(ctx, client)
	if facts.Gaps = gaps; withRoutes {
		facts.Tables, gaps[health.TopicTables] = lft.Read(ctx, client, subnet)
	}
	return facts
}
