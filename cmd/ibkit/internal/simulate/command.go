// Simulate serves a simulated subnet to other programs, as ibsim does.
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

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const usage = `Usage: simulate [flags] TOPOLOGY

Serves the subnet in a topology file at $IBSIM_SOCKNAME, as ibsim does, until it is
interrupted. The other examples run on it, and so does any program under ibsim's
libumad2sim.so. They attach at the file's first node, or at $SIM_HOST. The subnet
waits for a subnet manager, such as OpenSM. The standard input takes these lines:

  Unlink "NODE"[PORT]
  ReLink "NODE"[PORT]
  PerformanceSet "NODE"[PORT] PortCounters.SymbolErrorCounter=7
  Quit`

var (
	builtIn = pflag.Bool("sm", false, "run the built-in subnet manager, on the file's first node")
	delay   = pflag.Duration("delay", 0, "make each device take this long for a MAD, such as 200us")
)

func main() { cli.Main(usage, run) }

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) != 1:
		return cli.Usagef("give one topology file")
	case *delay < 0:
		return cli.Usagef("--delay cannot be negative")
	}
	topology, err := cli.Read(args[0], dump.ReadTopology)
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
	fabric.SetResponseTime(*delay)
	if *builtIn {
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
