// Package simulate is "ibkit simulate", which serves a simulated subnet to other programs.
package simulate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	builtIn bool
	delay   time.Duration
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "simulate TOPOLOGY",
		Short: "Serve a simulated subnet to other programs, as ibsim does",
		Long: `Serves the subnet in a topology file at $IBSIM_SOCKNAME, as ibsim does, until it is
interrupted. The other commands run on it, and so does any program under ibsim's
libumad2sim.so. They attach at the file's first node, or at $SIM_HOST. The subnet
waits for a subnet manager, such as OpenSM. The standard input takes these lines:

  Unlink "NODE"[PORT]
  ReLink "NODE"[PORT]
  PerformanceSet "NODE"[PORT] PortCounters.SymbolErrorCounter=7
  Quit`,
		Example: `IBSIM_SOCKNAME=lab ibkit simulate --sm today.topo`,
		RunE:    cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.builtIn, "sm", false, "run the built-in subnet manager, on the file's first node")
	flags.DurationVar(&c.delay, "delay", 0, "make each device take this long for a MAD, such as 200us")
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	switch {
	case len(args) != 1:
		return cli.Usagef("give one topology file")
	case c.delay < 0:
		return cli.Usagef("--delay cannot be negative")
	}
	topology, err := cli.Read(args[0], cli.ReadTopology)
	if smp.IsPartial(err) {
		cli.Warn("%v", err)
	} else if err != nil {
		return err
	}
	topology.Origin = nil
	for first := range topology.EndPorts() {
		topology.Origin = first
		break
	}
	if topology.Origin == nil {
		return errors.New("the topology has no port to attach to")
	}

	fabric := sim.New(topology)
	fabric.SetResponseTime(c.delay)
	if c.builtIn {
		fabric.MoveSM(topology.Origin)
	} else {
		fabric.Unconfigure()
	}
	server, err := fabric.Serve("")
	if err != nil {
		return err
	}
	signal.Reset(os.Interrupt, syscall.SIGTERM) // for a server, they are a normal end
	ctx, quit := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer quit()
	fmt.Printf("Network simulator ready: %d nodes at IBSIM_SOCKNAME=%s\n", len(topology.Nodes), server.Name())
	go console(fabric, quit)
	<-ctx.Done()
	return server.Close()
}

// console takes commands until the standard input ends. The subnet is served on after that.
func console(fabric *sim.Subnet, quit func()) {
	const prompt = "sim> " // scripts for ibsim wait for it
	lines := bufio.NewScanner(os.Stdin)
	for fmt.Print(prompt); lines.Scan(); fmt.Print(prompt) {
		if strings.EqualFold(strings.TrimSpace(lines.Text()), "quit") {
			quit()
			return
		}
		if err := fabric.Command(lines.Text()); err != nil {
			cli.Warn("%v", err)
		}
	}
	if err := lines.Err(); err != nil {
		cli.Warn("the standard input takes no more commands: %v", err)
	}
}
