package umad

import (
	"cmp"
	"context"
	"sync"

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

	gsi   *file
	noSMI error // why smps is empty

	mu                sync.Mutex // held while sending
	files             []*file    // of the agents that send requests
	smps, plain, rmpp agents
	claims            map[ibmad.RequestKind]*agent
	outbox            [batchSize][messageSize]byte

	received  chan []ibmad.Packet
	unread    []ibmad.Packet // of the batch that Receive took last
	readers   sync.WaitGroup
	life      context.Context // its cause is why the port ended
	end       context.CancelCauseFunc
	closeOnce sync.Once
}

var (
	_ ibmad.BatchSender = (*Port)(nil)
	_ ibmad.Responder   = (*Port)(nil)
)

func newPort(h *host, info Info, gsi *file, s settings) *Port {
	const backlog = 256 // more than a client has in flight

	p := &Port{
		settings: s, host: h, info: info, num: info.Num, gsi: gsi, files: []*file{gsi},
		plain:  agents{port: info, qp: ibmad.QP1},
		rmpp:   agents{port: info, qp: ibmad.QP1, rmpp: true},
		claims: map[ibmad.RequestKind]*agent{}, received: make(chan []ibmad.Packet, backlog),
	}
	p.pkeys = pkeyTable{folder: p.attributes, found: map[ibmad.PKey]pkeyEntry{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

func (p *Port) attributes() *attributes { return p.host.portAttributes(p.info.Device, p.info.Num) }

// String names the port that [Open] chose, as in "mlx5_0 port 1".
func (p *Port) String() string { return p.info.String() }

// Receive waits for a reply, a request of a claimed kind, or the kernel's report
// that a request timed out. A multi-packet reply comes whole. When the device goes
// away, the error is [ErrRemoved].
func (p *Port) Receive() (ibmad.Packet, error) {
	if err := p.ended(); err != nil {
		return ibmad.Packet{}, err
	}
	for len(p.unread) == 0 {
		select {
		case p.unread = <-p.received:
		case <-p.life.Done():
			return ibmad.Packet{}, p.ended()
		}
	}
	packet := p.unread[0]
	p.unread = p.unread[1:]
	return packet, nil
}

// read passes on the messages of f, until that fails or the port ends.
func (p *Port) read(f *file) error {
	for {
		messages, err := f.receive()
		if err != nil {
			return err
		}
		packets := make([]ibmad.Packet, 0, len(messages))
		for _, message := range messages {
			h := parseHeader(message)
			if sender := f.agents[h.agent%maxAgents].Load(); sender != nil {
				sender.ended()
			} else if h.status != 0 { // a response of ours was lost
				continue
			}
			from := ibmad.Endpoint{LID: h.lid, SL: h.sl, QP: h.qp, GID: h.gid}
			if h.qp != ibmad.QP0 {
				from.QKey, from.PKey = ibmad.GSIQKey, p.pkeys.keyAt(h.pkeyIndex)
			}
			packets = append(packets, ibmad.Packet{Peer: from, Data: message[headerSize:], Lost: h.status != 0})
		}
		select {
		case p.received <- packets:
		case <-p.life.Done():
			return p.ended()
		}
	}
}

// LocalPort reads the port's state from sysfs, anew at each call.
func (p *Port) LocalPort() (ibmad.LocalPort, error) {
	if err := p.ended(); err != nil {
		return ibmad.LocalPort{}, err
	}
	a := p.attributes()
	local := a.address(p.gidIndex)
	pkey, err := p.pkeys.find(0, true)
	if errors.Is(err, errNoMember) { // SMPs need no partition
		err = nil
	}
	if err := cmp.Or(a.err, err); err != nil {
		return ibmad.LocalPort{}, p.gsi.explain(err, "reading its state")
	}
	local.Num, local.PKey = p.num, pkey.key
	return local, nil
}

// Close releases the port, and ends a waiting [Port.Receive]. It may be called
// more than once.
func (p *Port) Close() (err error) {
	if p.life == nil {
		return nil
	}
	p.closeOnce.Do(func() {
		p.end(ibmad.ErrClosed)
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, a := range p.claims {
			p.files = append(p.files, a.file)
		}
		clear(p.claims)
		for _, f := range p.files {
			err = cmp.Or(err, errors.WithMessage(f.Close(), f.name))
		}
		p.readers.Wait()
	})
	return err
}
