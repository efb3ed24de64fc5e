package umad

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
)

// Port is an open local port. It is an [ibmad.Transport]: hand it to
// [ibmad.NewClient]. Many can be open on one port, in one process or in several,
// and each receives only the replies to its own requests.
type Port struct {
	settings
	host  *host
	info  Info          // of the GSI, when it was opened
	num   ibmad.PortNum // by which SMPs leave
	pkeys pkeyTable

	files             []*file
	smps, plain, rmpp *agents
	noSMI             error // why smps is nil

	received  chan ibmad.Packet
	readers   sync.WaitGroup
	life      context.Context // its cause is why the port ended
	end       context.CancelCauseFunc
	closeOnce sync.Once
}

var _ ibmad.Transport = (*Port)(nil)

func newPort(h *host, gsi Info, s settings) *Port {
	const backlog = 256 // more than a client has in flight

	p := &Port{settings: s, host: h, info: gsi, num: gsi.Num, received: make(chan ibmad.Packet, backlog)}
	p.pkeys = pkeyTable{folder: p.attributes, found: map[ibmad.PKey]pkeyEntry{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

func (p *Port) attributes() *attributes { return p.host.portAttributes(p.info.Device, p.info.Num) }

// String names the port that [Open] chose, as in "mlx5_0 port 1".
func (p *Port) String() string { return p.info.String() }

// Send sends a request of any class. With no Timeout, the kernel waits
// [ibmad.DefaultTimeout] for the reply. An SMP on a port that cannot send them
// gives [ErrNoSMI].
func (p *Port) Send(packet ibmad.Packet) error {
	if err := context.Cause(p.life); err != nil {
		return err
	}
	var mad ibmad.Header
	if err := mad.UnmarshalBinary(packet.Data); err != nil {
		return err
	}
	to := packet.Peer
	h := header{timeoutMS: milliseconds(packet.Timeout), lid: to.LID}
	if mad.Class.IsSMP() {
		return p.sendSMP(h, packet.Data)
	}

	if to.QP > ibmad.QP1 && to.QKey != 0 && to.QKey != ibmad.GSIQKey {
		return fmt.Errorf("queue pair %d of LID %v wants a Q_Key of its own, which Linux cannot send", to.QP, to.LID)
	}
	pkey, err := p.pkeys.find(to.PKey, false)
	if err != nil {
		return p.files[0].explain(err, "sending")
	}
	h.qp, h.qkey, h.sl, h.pkeyIndex = cmp.Or(to.QP, ibmad.QP1), ibmad.GSIQKey, to.SL, pkey.index
	h.gid, h.gidIndex = to.GID, p.gidIndex
	senders := p.plain
	if mad.Class.HasRMPP() {
		senders = p.rmpp
	}
	err = senders.send(h, packet.Data)
	if errors.Is(err, syscall.EINVAL) && h.gid.IsZero() {
		return p.sendGlobal(mad.Class, h, packet.Data, err)
	}
	return err
}

func (p *Port) sendSMP(h header, mad []byte) error {
	if p.noSMI != nil {
		return p.noSMI
	}
	// The kernel would refuse it too, but says why only in its log.
	if route, _ := ibmad.RouteOf(mad); route.Len() > 0 && p.num != 0 && route.Port(0) != p.num {
		return fmt.Errorf("route %v does not start at %s: begin it with 0,%d, or open the other port", route, p.smps.file.name, p.num)
	}
	return p.smps.send(h, mad)
}

// sendGlobal deals with the refusal of a MAD that had no GID. RoCE ports and some
// virtual functions need one on every packet, which sysfs does not show. The SA
// has a well-known GID for them.
func (p *Port) sendGlobal(class ibmad.Class, h header, mad []byte, refusal error) error {
	const wellKnownSA ibmad.GUID = 0x0200000000000002

	if class != ibmad.ClassSA || p.roce {
		return fmt.Errorf("%w; on RoCE or a virtual function, the request may need the destination's GID", refusal)
	}
	a := p.attributes()
	if h.gid = ibmad.NewGID(a.gid(p.gidIndex).Prefix(), wellKnownSA); a.err != nil {
		return refusal
	}
	return p.rmpp.send(h, mad)
}

// milliseconds rounds up, since with zero the kernel would drop the reply.
func milliseconds(timeout time.Duration) uint32 {
	if timeout <= 0 {
		timeout = ibmad.DefaultTimeout
	}
	return uint32(min((timeout-1)/time.Millisecond+1, math.MaxInt32))
}

// Receive waits for a reply, or for the kernel's word that a request timed out.
// A multi-packet reply comes whole. When the device goes away, the error is
// [ErrRemoved].
func (p *Port) Receive() (ibmad.Packet, error) {
	if p.life.Err() == nil {
		select {
		case packet := <-p.received:
			return packet, nil
		case <-p.life.Done():
		}
	}
	return ibmad.Packet{}, context.Cause(p.life)
}

// read passes on the messages of f until the port ends.
func (p *Port) read(f *file) {
	for {
		h, mad, err := f.receive()
		if err != nil {
			p.end(err)
			return
		}
		from := ibmad.Endpoint{LID: h.lid, SL: h.sl, QP: h.qp, GID: h.gid}
		if h.qp != ibmad.QP0 {
			from.QKey, from.PKey = ibmad.GSIQKey, p.pkeys.keyAt(h.pkeyIndex)
		}
		select {
		case p.received <- ibmad.Packet{Peer: from, Data: mad, Lost: h.status != 0}:
		case <-p.life.Done():
			return
		}
	}
}

// LocalPort reads the port's state from sysfs, anew at each call.
func (p *Port) LocalPort() (ibmad.LocalPort, error) {
	if err := context.Cause(p.life); err != nil {
		return ibmad.LocalPort{}, err
	}
	a := p.attributes()
	local := a.address(p.gidIndex)
	pkey, err := p.pkeys.find(0, true)
	if errors.Is(err, errNoMember) { // SMPs need no partition
		err = nil
	}
	if err := cmp.Or(a.err, err); err != nil {
		return ibmad.LocalPort{}, p.files[0].explain(err, "reading its state")
	}
	local.Num, local.PKey = p.num, pkey.key
	return local, nil
}

// Close releases the port, and ends a waiting [Port.Receive]. It may be called
// more than once.
func (p *Port) Close() (err error) {
	p.closeOnce.Do(func() {
		p.end(ibmad.ErrClosed)
		for _, f := range p.files {
			err = cmp.Or(err, errors.WithMessage(f.Close(), f.name))
		}
		p.readers.Wait()
	})
	return err
}
