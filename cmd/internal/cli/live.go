package cli

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/local"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Live holds the flags of a program that talks to a fabric.
type Live struct {
	// Snapshot has all the facts once [Live.Subnet] has read a --topology that is a snapshot.
	Snapshot *health.Facts

	Common
	Topology string // --topology, after [Live.TopologyFlag]
	SA       bool   // --sa, after [Live.SAFlag]
	EvenDown bool   // set by a command that can work through a port that is down

	flags              *pflag.FlagSet
	demo               bool
	device             string
	port               uint8
	timeoutMS, maxSMPs uint16
	captureFile        string
	mKeys              *ClassKeys
	saKey              func() (smp.Keys, error) // reads its file only once

	fabric   *sim.Subnet
	opener   func() (ibmad.Transport, error)
	captured bool // the file that --capture names has been made
}

// LiveFlags adds the flags that all commands on a live fabric share.
func LiveFlags(flags *pflag.FlagSet) *Live {
	l := &Live{flags: flags}
	flags.BoolVar(&l.demo, "demo", false, "use a small simulated subnet")
	flags.StringVarP(&l.device, "Ca", "C", "", "local `DEVICE`, such as mlx5_0 (default: the first that is active)")
	flags.Uint8VarP(&l.port, "Port", "P", 0, "local port `NUMBER`")
	flags.Uint16VarP(&l.timeoutMS, "timeout", "t", uint16(ibmad.DefaultTimeout.Milliseconds()),
		"`MS` to wait for a reply; each retry waits longer")
	l.mKeys = keyFlags(flags, "m_key", "y", "the subnet's `M_KEY`",
		"mkey-file", "OpenSM's guid2mkey `FILE`, with its neighbors file beside it", dump.ReadKeyFiles)
	l.saKey = sync.OnceValues(saKeyFlags(flags).Read)
	flags.Uint16VarP(&l.maxSMPs, "outstanding_smps", "o", ibmad.DefaultMaxSMPs, "most `SMPS` in flight")
	flags.StringVar(&l.captureFile, "capture", "", "record the MADs in a new pcap `FILE`")
	l.AddFlags(flags)
	return l
}

// Client returns the program's client, and opens it on the first call. [Main]
// closes it.
func (l *Live) Client() (*ibmad.Client, error) {
	if client := openClient(); client != nil {
		return client, nil
	}
	return l.Reopen()
}

// Reopen closes the program's client, if there is one, and opens a new one on the
// same port.
func (l *Live) Reopen() (*ibmad.Client, error) {
	opened.Lock()
	defer opened.Unlock()
	if err := opened.client.Close(); err != nil && l.captureFile != "" { // the port itself may be gone
		Warn("%v", err)
	}
	opened.client = nil
	if l.captureFile == "-" {
		return nil, Usagef("--capture needs a file, since the results go to the standard output")
	}
	saKey, err := l.saKey()
	if err != nil {
		return nil, err
	}
	port, err := l.open()
	if err != nil {
		return nil, err
	}
	if l.captureFile != "" {
		if port, err = l.record(port); err != nil {
			return nil, err
		}
	}
	opened.client = ibmad.NewClient(port, ibmad.WithSAKey(saKey.Default),
		ibmad.WithTimeout(time.Duration(l.timeoutMS)*time.Millisecond), ibmad.WithMaxSMPs(int(l.maxSMPs)))
	return opened.client, nil
}

func (l *Live) open() (ibmad.Transport, error) {
	switch {
	case l.demo && (l.device != "" || l.port != 0):
		return nil, Usagef("--demo uses no real port, so it takes no -C or -P")
	case l.demo:
		if l.fabric == nil {
			l.fabric = sim.Demo()
		}
		return l.fabric.Attach(), nil
	case l.EvenDown:
		l.opener = func() (ibmad.Transport, error) { return local.OpenEvenDown(l.device, ibmad.PortNum(l.port)) }
	case l.opener == nil:
		l.opener = local.Opener(l.device, ibmad.PortNum(l.port))
	}
	port, err := l.opener()
	if errors.Is(err, umad.ErrNoPort) || errors.Is(err, errors.ErrUnsupported) {
		err = fmt.Errorf("%w\n(--demo runs on a simulated subnet)", err)
	}
	return port, err
}

// Keys returns the M_Keys from -y and --mkey-file.
func (l *Live) Keys() (smp.Keys, error) { return l.mKeys.Read() }
