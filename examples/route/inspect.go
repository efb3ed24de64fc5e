package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func load(tables *lft.Tables, _ []string) error { return printTables(tables) }

func check(tables *lft.Tables, _ []string) error {
	options, err := checkOptions(tables.Subnet())
	if err != nil {
		return err
	}
	end := phase("check")
	result, err := tables.Check(options...)
	end()
	if result == nil {
		return err
	}
	if !result.OK() {
		err = errors.Join(err, cli.ErrFound)
	}
	defer phase("write")()
	return errors.Join(err, show(result))
}

func diff(before *lft.Tables, args []string) error {
	after, err := loadFile(args[0], before.Subnet(), lft.Load)
	if err != nil {
		return err
	}
	var found error
	for difference := range lft.Diff(before, after) {
		if found = cli.ErrFound; !live.JSON {
			fmt.Fprintln(cli.Stdout, difference)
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
	source, _, err := find(tables.Subnet(), args[0])
	if err != nil {
		return err
	}
	_, lid, err := find(tables.Subnet(), args[1])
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

// find returns the port that a LID, a GUID or a name stands for, and that LID or
// else the port's first. The first word of a name will do, as that is the host's.
func find(subnet *smp.Subnet, word string) (*smp.Port, ibmad.LID, error) {
	if lid, err := ibmad.ParseLID(word); err == nil && subnet.PortByLID(lid) != nil {
		return subnet.PortByLID(lid), lid, nil
	}
	guid, err := ibmad.ParseGUID(word)
	for _, matches := range []func(p *smp.Port) bool{
		func(p *smp.Port) bool { return p.Node.Name() == word || p.String() == word },
		func(p *smp.Port) bool { return strings.HasPrefix(p.Node.Name(), word+" ") },
		func(p *smp.Port) bool { return err == nil && p.GUID == guid },
		func(p *smp.Port) bool { return err == nil && p.Node.GUID == guid },
	} {
		switch ports := slices.DeleteFunc(slices.Collect(subnet.EndPorts()), func(p *smp.Port) bool { return !matches(p) }); {
		case len(ports) > 1:
			return nil, 0, fmt.Errorf("%q stands for %d ports, such as those with LIDs %d and %d: give a LID", word, len(ports), ports[0].LID(), ports[1].LID())
		case len(ports) == 1 && !ports[0].LID().IsUnicast():
			return nil, 0, ports[0].Errorf("%w", ibmad.ErrNoLID)
		case len(ports) == 1:
			return ports[0], ports[0].LID(), nil
		}
	}
	return nil, 0, fmt.Errorf("%q is not the LID, GUID or name of one port", word)
}
