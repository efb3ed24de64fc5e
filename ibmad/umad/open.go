package umad

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// Option changes how [Open] opens a port.
type Option func(*settings)

type settings struct {
	roce     bool
	gidIndex uint8
	evenDown bool
}

// WithRoCE makes [Open] take an Ethernet port in place of an InfiniBand one, and
// send from this entry of its GID table. Such a port has no subnet to manage and
// no SMPs, and each request needs an [ibmad.Endpoint.GID]. It serves to reach an
// agent of your own, or to test on the kernel's rdma_rxe.
func WithRoCE(gidIndex uint8) Option {
	return func(s *settings) { s.roce, s.gidIndex = true, gidIndex }
}

// WithDownPorts lets [Open] take a port that is down, if no port that fits has a link. A
// disabled port is preferred. Only the port itself answers then, which is enough to enable it.
func WithDownPorts() Option { return func(s *settings) { s.evenDown = true } }

// Open opens a port of the device with this name, such as "mlx5_0". An empty
// name means any device, and num 0 any port.
//
// Of the InfiniBand ports that fit, it takes the first active one, and failing
// that the first that has a link. Among equals, one that can send SMPs comes
// first. It passes over ports whose device file is not there, as in a container
// that was given only some. If an adapter splits a port into one device for
// SMPs and one for the rest, either name opens both.
func Open(name string, num ibmad.PortNum, options ...Option) (*Port, error) {
	h, err := thisHost()
	if err != nil {
		return nil, err
	}
	return h.openPort(name, num, options...)
}

func (h *host) openPort(name string, num ibmad.PortNum, options ...Option) (*Port, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	all, err := h.ports()
	if err != nil {
		return nil, err
	}
	candidates, err := s.choose(all, name, num)
	if err != nil {
		return nil, err
	}
	if err := h.checkModule(); err != nil {
		return nil, err
	}
	var first error
	for _, candidate := range candidates {
		port, err := h.openPair(candidate, s)
		// Try the next port only if this one is missing. The next port may be on
		// another subnet, which would surprise the user.
		if !errors.Is(err, ErrNoPort) {
			return port, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// choose returns the ports that fit and can be used, the best first.
func (s settings) choose(all []Info, name string, num ibmad.PortNum) ([]pair, error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: /sys/%s lists no device; if this host has an adapter, "+
			"load its driver (such as mlx5_ib), "+
			"and if this is a container, give it the device", ErrNoPort, devicesDir)
	}
	var (
		candidates []pair
		refusals   []error
	)
	for _, port := range all {
		if name != "" && port.Device != name || num != 0 && port.Num != num {
			continue
		}
		if err := s.refuse(port); err != nil {
			refusals = append(refusals, err)
		} else {
			candidates = append(candidates, pairOf(port, all))
		}
	}
	if len(candidates) > 0 {
		slices.SortStableFunc(candidates, func(a, b pair) int { return b.rank() - a.rank() })
		return candidates, nil
	}

	// A port that is down is most likely the one that the user meant.
	var err error
	switch down := slices.IndexFunc(refusals, func(err error) bool { return errors.Is(err, ErrPortDown) }); {
	case len(refusals) > 0:
		err = refusals[max(down, 0)]
	case num == 0:
		err = fmt.Errorf("%w: there is no device %q", ErrNoPort, name)
	default:
		err = fmt.Errorf("%w: there is no port %d on %s", ErrNoPort, num, cmp.Or(name, "any device"))
	}
	return nil, fmt.Errorf("%w; this host has %s", err, summary(all))
}

// refuse returns the reason why a port cannot be used, or nil.
func (s settings) refuse(port Info) error {
	switch {
	case port.Err != nil:
		return fmt.Errorf("%w: %v is unreadable (%w): look for its driver's errors with dmesg", ErrNoPort, port, port.Err)
	case s.roce && port.LinkLayer != Ethernet:
		return fmt.Errorf("%w: %v is %s, and RoCE needs Ethernet: choose another port", ErrNoPort, port, port.LinkLayer)
	case !s.roce && port.LinkLayer != InfiniBand:
		return fmt.Errorf("%w: %v is %s: choose another port or, if the adapter can do both, set its link type to InfiniBand",
			ErrNoPort, port, port.LinkLayer)
	case port.State == StateDown && !s.evenDown:
		return fmt.Errorf("%w: %v (%s): check its cable, and that the ports at both ends are enabled",
			ErrPortDown, port, cmp.Or(port.PhysState, "no link"))
	}
	return nil
}

// summary lists ports for an error message. A host can have hundreds of
// virtual functions.
func summary(ports []Info) string {
	const most = 12

	items := make([]string, len(ports))
	for i, port := range ports {
		items[i] = fmt.Sprintf("%v (%s, %s)", port, port.LinkLayer, port.State)
		if port.Err != nil {
			items[i] = fmt.Sprintf("%v (unreadable)", port)
		}
	}
	return strings.Join(words.List(items, most), ", ")
}

// pair is the two interfaces of a port: the SMI sends SMPs, and the GSI all
// else. Usually both are the same device. If smi.SMI is false, the port has no
// SMI.
type pair struct{ smi, gsi Info }

// pairOf finds the other half of a port that is split into two devices. The SMI device has
// a port for each plane, and the best of those is taken.
func pairOf(port Info, all []Info) pair {
	best := pair{smi: port, gsi: port}
	for _, other := range all {
		switch {
		case port.GID.GUID() == 0 || other.GID.GUID() != port.GID.GUID() || other.LinkLayer != InfiniBand || other.Err != nil:
		case port.SMI && !other.SMI:
			return pair{smi: port, gsi: other}
		case port.SMI || !other.SMI:
		case other.State != StateDown:
			return pair{smi: other, gsi: port}
		case port.State == StateDown && !best.smi.SMI:
			best.smi = other
		}
	}
	return best
}

// rank is higher for a port that is the better choice.
func (p pair) rank() (rank int) {
	switch {
	case p.gsi.State == StateActive:
		rank = 6
	case p.gsi.State != StateDown:
		rank = 4
	case p.gsi.PhysState == "Disabled":
		rank = 2
	}
	if p.smi.SMI {
		rank++
	}
	return rank
}

func (h *host) openPair(ends pair, s settings) (*Port, error) {
	gsi, err := h.openFile(ends.gsi)
	if err != nil {
		return nil, err
	}
	p := newPort(h, ends.gsi, gsi, s)
	err = cmp.Or(p.plain.register(gsi), p.rmpp.register(gsi))
	if err == nil {
		err = p.openSMI(ends.smi)
	}
	if err != nil {
		_ = p.Close() // err says more
		return nil, err
	}
	for _, f := range p.files {
		p.readers.Go(func() { p.end(p.read(f)) })
	}
	return p, nil
}

// openSMI sets p.smps. If the port works but cannot send SMPs, it sets p.noSMI instead.
func (p *Port) openSMI(smi Info) (err error) {
	p.noSMI = fmt.Errorf("%w: %v has no subnet management interface, as is usual for a virtual function; "+
		"ask the subnet administrator instead, or use the physical function. On an adapter with several planes, "+
		"such as ConnectX-8, add one as root: rdma dev add smi0 type SMI parent %s", ErrNoSMI, p.info, p.info.Device)
	if !smi.SMI {
		return nil
	}
	f := p.gsi
	if smi.Device != p.info.Device {
		if f, err = p.host.openFile(smi); err != nil {
			p.noSMI = fmt.Errorf("%w: %w", ErrNoSMI, err)
			return nil
		}
		p.files = append(p.files, f)
	}
	p.smps = agents{port: smi, qp: ibmad.QP0}
	err = p.smps.register(f)
	switch {
	case err == nil:
		p.noSMI, p.num = nil, smi.Num
	case errors.Is(err, syscall.EACCES):
		p.noSMI = fmt.Errorf("%w: %w; ask the subnet administrator instead, or have SELinux allow manage_subnet",
			ErrNoSMI, err)
	case !errors.Is(err, syscall.EPROTONOSUPPORT):
		return err
	}
	return nil
}

func (h *host) openFile(port Info) (*file, error) {
	if port.File == "" {
		return nil, fmt.Errorf("%w: the kernel has no umad device for %v: choose another port", ErrNoPort, port)
	}
	dev, err := h.open(port.File)
	switch {
	case err == nil:
		return newFile(dev, port.String()), nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: %v: %w; give the container that device or, on a host, check that udev runs",
			ErrNoPort, port, err)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%v: %w; run as root or give your group the device with a udev rule, "+
			"and in a container pass it as a device, not as a volume", port, err)
	}
	return nil, errors.WithMessage(err, port.String())
}
