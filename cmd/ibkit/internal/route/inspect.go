package route

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func newLoad() *cobra.Command {
	c := new(command)
	return c.onFiles(&cobra.Command{
		Use:     "load TOPOLOGY LFTS",
		Short:   "Print the tables, moved to the topology's LIDs",
		Example: "ibkit route load today.topo yesterday.dump > lfts.dump",
	}, c.withTables(c.load))
}

func (c *command) load(tables *lft.Tables, _ []string) error { return c.printTables(tables) }

func newDiff() *cobra.Command {
	c := new(command)
	return c.onFiles(&cobra.Command{
		Use:     "diff TOPOLOGY LFTS LFTS",
		Short:   "Print the entries that differ",
		Example: "ibkit route diff today.topo yesterday.dump lfts.dump",
	}, c.withTables(c.diff))
}

func (c *command) diff(before *lft.Tables, args []string) error {
	after, err := loadFile(c, args[0], before.Subnet(), cli.LoadTables)
	if err != nil {
		return err
	}
	var found error
	for difference := range lft.Diff(before, after) {
		found = cli.ErrFound
		if !c.JSON {
			_, _ = cli.Stdout.WriteString(difference.String() + "\n")
		} else if err := cli.PrintJSON(difference); err != nil {
			return err
		}
	}
	return found
}

func newTrace() *cobra.Command {
	c := new(command)
	return c.onFiles(&cobra.Command{
		Use:     "trace TOPOLOGY LFTS NODE NODE",
		Short:   "Print the hops of one path",
		Example: "ibkit route trace today.topo lfts.dump host-001 host-014",
	}, c.withTables(c.trace))
}

type traced struct {
	Path  lft.Path   `json:"path"`
	Fault *lft.Fault `json:"fault,omitempty"`
}

func (t traced) String() string {
	if t.Fault != nil {
		return fmt.Sprintf("%v%v\n", t.Path, t.Fault)
	}
	return t.Path.String()
}

func (c *command) trace(tables *lft.Tables, args []string) error {
	source, err := tables.Subnet().FindPort(args[0])
	if err != nil {
		return err
	}
	lid, err := findLID(tables.Subnet(), args[1])
	if err != nil {
		return err
	}
	path, err := tables.Trace(source, lid)
	result := traced{Path: append(lft.Path{}, path...)}
	if errors.As(err, &result.Fault) {
		err = cli.ErrFound
	}
	return errors.Join(err, c.Show(result))
}

// findLID returns the LID that is given, or else the first of the port that is named.
func findLID(subnet *smp.Subnet, text string) (ibmad.LID, error) {
	port, err := subnet.FindPort(text)
	if err != nil {
		return 0, err
	}
	if lid, err := ibmad.ParseLID(text); err == nil && subnet.PortByLID(lid) == port {
		return lid, nil
	}
	if !port.LID().IsUnicast() {
		return 0, port.Errorf("%w", ibmad.ErrNoLID)
	}
	return port.LID(), nil
}
