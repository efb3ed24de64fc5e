package query

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// target is the port that the arguments ADDRESS [PORT] name.
type target struct {
	session
	sls       pma.SLSource
	vsKeys    smp.Keys
	address   smp.Address
	node      sa.NodeRecord // zero for a route; has only the LID unless more was needed
	port      ibmad.PortNum
	wholeNode bool           // no port was named
	modifier  ibmad.Modifier // the same argument, in its full width
}

type reader func(context.Context, *target) error

const noPort, withPort = "ADDRESS", "ADDRESS [PORT]"

// targeted makes a query of one device, in one class.
func targeted(arguments string, class ibmad.Class, read reader) query {
	most, isAgent := len(strings.Fields(arguments)), class == ibmad.ClassPMA
	return query{arguments, func(ctx context.Context, s session, args []string) error {
		switch {
		case len(args) == 0 || len(args) > most:
			return cli.Usagef("this query takes %s", arguments)
		case s.byRoute && (s.byGUID || !class.IsSMP()):
			return cli.Usagef("-D is for SMPs only, and not with -G")
		}
		t := &target{session: s, sls: sa.NewCache(s.client)}
		if s.skipSL {
			t.sls = pma.FixedSL(0)
		}
		pm, pmErr := s.pmKeys.Read()
		vendor, vendorErr := s.vendorKeys.Read()
		if err := errors.Join(pmErr, vendorErr); err != nil {
			return err
		}
		t.sls, t.vsKeys = pma.Keyed(t.sls, pm), vendor
		// An SMP for port 0 of a host is about the port that it enters by. A
		// performance agent has to be told that port's number.
		if err := t.find(ctx, args[0], class == mlx.Class || isAgent && len(args) == 1); err != nil {
			return err
		}
		if t.port != 0 && arguments != withPort {
			t.modifier = 0 // the port only picked the node
		} else if t.port != 0 && len(args) == 2 {
			return cli.Usagef("give the port in brackets or after the node, and not both")
		}
		if len(args) == 2 {
			n, err := ibmad.ParseKey(args[1]) // it reads any number
			switch {
			case arguments == withPort && (err != nil || n > math.MaxUint8):
				return cli.Usagef("%q is not a port number", args[1])
			case err != nil || n > math.MaxUint32:
				return cli.Usagef("%q is not a modifier", args[1])
			}
			t.port, t.modifier = ibmad.PortNum(n), ibmad.Modifier(n)
		} else if isAgent && t.node.Type != smp.Switch {
			t.port = t.node.LocalPort
		}
		node, _ := smp.CutPort(args[0])
		t.wholeNode = len(args) == 1 && node == args[0]
		return read(ctx, t)
	}}
}

// checkPort refuses a port that the address does not lead to. A host would ignore the
// number, and answer for the port that the address does lead to.
func (t *target) checkPort() error {
	if t.node.Type == smp.Switch && t.port > t.node.NumPorts ||
		t.node.Type != smp.Switch && t.port != 0 && t.port != t.node.LocalPort {
		return fmt.Errorf("%v is not the address of a port %d", t.address, t.port)
	}
	return nil
}

// find works out an address. A LID or a route needs no SA, unless the node's
// record is wanted or its M_Key depends on its GUID.
func (t *target) find(ctx context.Context, address string, wantNode bool) error {
	keys, err := t.live.Keys()
	if err != nil {
		return err
	}
	if t.byRoute {
		route, err := ibmad.ParseRoute(address)
		if err != nil {
			return err
		}
		local, err := t.client.LocalPort()
		t.address = smp.ByRoute(route).WithKey(keys.Along(local.GID.GUID(), route))
		return err
	}
	lid, notLID := ibmad.ParseLID(address)
	switch {
	case t.byGUID:
		if t.node.PortGUID, err = ibmad.ParseGUID(address); err == nil {
			t.node, err = sa.Get(ctx, t.client, &t.node, sa.WithZero(&t.node.PortGUID))
		}
	case notLID != nil:
		return t.findByName(ctx, address)
	case !lid.IsUnicast():
		err = fmt.Errorf("no port can have LID %d", lid)
	case wantNode || len(keys.ByPort) > 0:
		t.node, err = sa.Get(ctx, t.client, &sa.NodeRecord{LID: lid})
		fallthrough
	default:
		t.node.LID = lid
	}
	t.address = smp.ByLID(t.node.LID).WithKey(keys.Of(t.node.PortGUID))
	return err
}

// findByName takes any NODE or PORT but a bare LID.
func (t *target) findByName(ctx context.Context, text string) error {
	port, err := t.live.FindPort(ctx, text)
	if err != nil {
		return err
	}
	t.node = sa.NodeRecord{LID: port.LID(), NodeInfo: port.NodeInfo(), Description: port.Node.Description}
	t.address = port.Address()
	if node, _ := smp.CutPort(text); node != text {
		t.port, t.modifier = port.Num, ibmad.Modifier(port.Num)
	}
	return nil
}
