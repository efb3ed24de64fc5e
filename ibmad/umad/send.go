package umad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"syscall"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Send sends a request of any class. With no Timeout, the kernel waits
// [ibmad.DefaultTimeout] for the reply. An SMP on a port that cannot send them
// gives [ErrNoSMI].
func (p *Port) Send(packet ibmad.Packet) (err error) {
	p.SendBatch([]ibmad.Packet{packet}, func(_ ibmad.Packet, refusal error) { err = refusal })
	return err
}

// Is reports whether t is this same port, as [ibmad.BatchSender] requires.
func (p *Port) Is(t ibmad.Transport) bool { return t == ibmad.Transport(p) }

// SendBatch is like [Port.Send] for many requests, with few system calls.
func (p *Port) SendBatch(packets []ibmad.Packet, refused func(ibmad.Packet, error)) {
	for len(packets) > 0 {
		p.mu.Lock()
		sent, err := p.write(packets)
		if errors.Is(err, syscall.EINVAL) {
			sent, err = p.writeGlobal(packets[0], err)
		}
		p.mu.Unlock()
		if err != nil {
			refused(packets[0], err)
		}
		packets = packets[max(sent, 1):]
	}
}

// write sends the first of the packets, and as many more as one system call takes.
// An error belongs to the first packet.
func (p *Port) write(packets []ibmad.Packet) (sent int, err error) {
	if err := p.ended(); err != nil {
		return 0, err
	}
	var senders [batchSize]*agent
	now, messages := time.Now(), make([][]byte, 0, min(len(packets), batchSize))
	for i, packet := range packets[:min(len(packets), batchSize)] {
		h, set, err := p.address(packet)
		if err != nil && i == 0 {
			return 0, err
		} else if err != nil {
			break
		}
		a := p.chooseAgent(set, now)
		senders[i] = a
		if a.file != senders[0].file {
			break
		}
		h.agent, h.timeoutMS = a.id, milliseconds(packet.Timeout)
		a.open.Add(1)
		// Allow an extra second, because the kernel's clock is coarse and it reports a timeout late.
		if until := now.Add(time.Duration(h.timeoutMS)*time.Millisecond + time.Second); until.After(a.until) {
			a.until = until
		}
		messages = append(messages, append(h.append(p.outbox[i][:0]), packet.Data...))
	}
	sent, err = senders[0].file.send(messages)
	for _, a := range senders[sent:len(messages)] {
		a.ended()
	}
	return sent, err
}

// address returns the kernel's header for a packet, and the agents that may send it.
func (p *Port) address(packet ibmad.Packet) (header, *agents, error) {
	var mad ibmad.Header
	if err := mad.UnmarshalBinary(packet.Data); err != nil {
		return header{}, nil, err
	}
	to := packet.Peer
	if mad.Class.IsSMP() {
		return header{lid: to.LID}, &p.smps, p.checkSMP(packet.Data)
	}
	if to.QP > ibmad.QP1 && to.QKey != 0 && to.QKey != ibmad.GSIQKey {
		return header{}, nil, fmt.Errorf("queue pair %d of LID %v wants a Q_Key of its own, which Linux cannot send",
			to.QP, to.LID)
	}
	pkey, err := p.pkeys.find(to.PKey, false)
	if err != nil {
		return header{}, nil, p.gsi.explain(err, "sending")
	}
	h := header{
		lid: to.LID, sl: to.SL, qp: cmp.Or(to.QP, ibmad.QP1), qkey: ibmad.GSIQKey,
		pkeyIndex: pkey.index, gid: to.GID, gidIndex: p.gidIndex,
	}
	if mad.Class.HasRMPP() {
		return h, &p.rmpp, nil
	}
	return h, &p.plain, nil
}

func (p *Port) checkSMP(mad []byte) error {
	if p.noSMI != nil {
		return p.noSMI
	}
	// The kernel would refuse it too, but says why only in its log.
	if route, _ := ibmad.RouteOf(mad); route.Len() > 0 && p.num != 0 && route.Port(0) != p.num {
		return fmt.Errorf("route %v does not start at %v: begin it with 0,%d, or open the other port",
			route, p.smps.port, p.num)
	}
	return nil
}

// writeGlobal handles a packet that the kernel refused, perhaps because it has no
// GID. RoCE ports and some virtual functions need one on every packet, which sysfs
// does not show. A request to the SA is sent again with the SA's well-known GID.
func (p *Port) writeGlobal(packet ibmad.Packet, refusal error) (sent int, err error) {
	const wellKnownSA ibmad.GUID = 0x0200000000000002

	switch class := ibmad.Class(packet.Data[1]); {
	case class.IsSMP() || !packet.Peer.GID.IsZero() || len(packet.Data) != ibmad.Size:
		return 0, refusal
	case class != ibmad.ClassSA || p.roce:
		return 0, fmt.Errorf("%w: %w", refusal, ibmad.ErrNeedsGID)
	}
	a := p.attributes()
	packet.Peer.GID = ibmad.NewGID(a.gid(p.gidIndex).Prefix(), wellKnownSA)
	if a.err != nil {
		return 0, refusal
	}
	return p.write([]ibmad.Packet{packet})
}

// milliseconds rounds up, since with zero the kernel would drop the reply.
func milliseconds(timeout time.Duration) uint32 {
	if timeout <= 0 {
		timeout = ibmad.DefaultTimeout
	}
	return uint32(min((timeout-1)/time.Millisecond+1, math.MaxInt32))
}

// ended returns the error that ended the port, or nil while it is open.
func (p *Port) ended() error {
	if p.life == nil {
		return fmt.Errorf("%w: this Port was not made by Open", ibmad.ErrClosed)
	}
	return context.Cause(p.life)
}
