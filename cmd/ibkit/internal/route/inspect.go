package route

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func load(tables *lft.Tables, _ []string) error { return printTables(tables) }

func diff(before *lft.Tables, args []string) error {
	after, err := loadFile(args[0], before.Subnet(), lft.Load)
	if err != nil {
		return err
	}
	var found error
	for difference := range lft.Diff(before, after) {
		found = cli.ErrFound
		if !live.JSON {
			_, _ = cli.Stdout.WriteString(difference.String() + "\n")
		} else if err := cli.PrintJSON(difference); err != nil {
			return err
		}
	}
	return found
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

func trace(tables *lft.Tables, args []string) error {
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
	return errors.Join(err, show(result))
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
