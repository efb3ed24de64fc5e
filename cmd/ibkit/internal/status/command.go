// Package status is "ibkit status", which shows this host's own ports.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

var errNoDevice = errors.New("this host has no RDMA device; is its driver, such as mlx5_ib, loaded?")

type command struct {
	ports  uint
	gbps   float64
	sysfs  string
	asJSON bool
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show this host's own ports, as ibstat does",
		Long: `Shows the RDMA ports of this host. It needs no privileges, and sends nothing.
With --ports or --rate it counts the InfiniBand ports that are active, as a node's
health check would. The planes of one port count once.

Exit status: 0 fine, 1 too few ports are active at that rate, 2 a port could not be read,
or there is no RDMA device to show.`,
		Example: "ibkit status --ports 8 --rate 400",
		Args:    cobra.NoArgs,
		RunE:    cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.UintVar(&c.ports, "ports", 0, "the `NUMBER` of InfiniBand ports that must be active (default 1 with --rate)")
	flags.Float64Var(&c.gbps, "rate", 0, "count only the ports that run at `GBPS` or more")
	flags.StringVar(&c.sysfs, "sysfs", "", "`FOLDER` that stands for /sys, as in a container")
	flags.BoolVar(&c.asJSON, "json", false, "print a JSON object for each port")
	return cmd
}

// port is what the command shows of a port.
type port struct {
	Device    string         `json:"device"`
	Num       ibmad.PortNum  `json:"port"`
	Firmware  string         `json:"firmware,omitempty"`
	BoardID   string         `json:"board_id,omitempty"`
	State     umad.State     `json:"state"`
	PhysState string         `json:"phys_state"`
	Gbps      float64        `json:"gbps"`
	LID       ibmad.LID      `json:"lid"`
	LMC       ibmad.LMC      `json:"lmc"`
	SMLID     ibmad.LID      `json:"sm_lid"`
	GUID      ibmad.GUID     `json:"guid"`
	LinkLayer umad.LinkLayer `json:"link_layer"`
}

func (c *command) run(context.Context, []string) error {
	if !(c.gbps >= 0) {
		return cli.Usagef("--rate must not be below zero")
	}
	ports, err := c.read()
	if c.asJSON {
		for _, p := range ports {
			err = errors.Join(err, cli.PrintJSON(p))
		}
	} else {
		for _, device := range lists.Group(ports, func(p port) string { return p.Device }) {
			printDevice(device)
		}
	}
	switch {
	case c.ports > 0 || c.gbps > 0:
		if len(ports) == 0 && err == nil {
			cli.Warn("%v", errNoDevice)
		}
		return errors.Join(err, c.count(ports))
	case len(ports) == 0 && err == nil:
		return errNoDevice
	}
	return err
}

// read returns every port, and an error for each that it could not read in full.
func (c *command) read() (ports []port, _ error) {
	var host umad.Host
	if c.sysfs != "" {
		if _, err := os.Stat(c.sysfs); err != nil {
			return nil, err
		}
		host.Sysfs = os.DirFS(c.sysfs)
	}
	infos, err := host.Ports()
	for _, info := range infos {
		status, unread := host.Status(info)
		if unread = cmp.Or(info.Err, unread); unread != nil {
			err = errors.Join(err, fmt.Errorf("%v: %w", info, unread))
		}
		ports = append(ports, port{
			info.Device, info.Num, status.Firmware, status.BoardID, info.State, info.PhysState,
			info.Rate, info.LID, info.LMC, info.SMLID, info.GID.GUID(), info.LinkLayer,
		})
	}
	return ports, err
}

// count returns [cli.ErrFound] if too few ports are active at the wanted rate.
func (c *command) count(ports []port) error {
	good := map[ibmad.GUID]bool{}
	for _, p := range ports {
		if p.LinkLayer == umad.InfiniBand && p.State == umad.StateActive && p.Gbps >= c.gbps {
			good[p.GUID] = true
		}
	}
	want := max(c.ports, 1)
	if uint(len(good)) >= want {
		return nil
	}
	rate := ""
	if c.gbps > 0 {
		rate = fmt.Sprintf(" at %g Gb/s or more", c.gbps)
	}
	cli.Warn("only %d of %d InfiniBand ports are active%s", len(good), want, rate)
	return cli.ErrFound
}

// stateWords has ibstat's words for the kernel's.
var stateWords = map[umad.State]string{
	umad.StateDown: "Down", umad.StateInit: "Initializing", umad.StateArmed: "Armed", umad.StateActive: "Active",
}

func printDevice(ports []port) {
	line := func(depth int, format string, args ...any) {
		fmt.Fprintln(cli.Stdout, strings.Repeat("\t", depth)+words.Printable(fmt.Sprintf(format, args...)))
	}
	line(0, "CA '%s'", ports[0].Device)
	line(1, "Number of ports: %d", len(ports))
	line(1, "Firmware version: %s", ports[0].Firmware)
	for _, p := range ports {
		line(1, "Port %d:", p.Num)
		line(2, "State: %s", cmp.Or(stateWords[p.State], string(p.State)))
		line(2, "Physical state: %s", p.PhysState)
		line(2, "Rate: %g", p.Gbps)
		line(2, "Base lid: %d", p.LID)
		line(2, "LMC: %d", p.LMC)
		line(2, "SM lid: %d", p.SMLID)
		line(2, "Port GUID: %v", p.GUID)
		line(2, "Link layer: %s", p.LinkLayer)
	}
}
