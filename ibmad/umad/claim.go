package umad

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/ibkit/ibkit/ibmad"
)

// Claim makes [Port.Receive] give the requests of one kind too. The kernel lets one
// process on a port have each kind: if another has, as srp_daemon may have the SA's
// Reports, the error matches [ibmad.ErrClaimed]. SMPs and the vendor classes with an
// OUI cannot be claimed.
func (p *Port) Claim(kind ibmad.RequestKind) (ibmad.QP, error) {
	const firstVendorWithOUI, lastVersion = 0x30, 7 // newer kernels take more versions

	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ended(); err != nil {
		return 0, err
	}
	if kind.Class <= ibmad.ClassSMP || kind.Class >= firstVendorWithOUI ||
		kind.ClassVersion > lastVersion || kind.Method.IsResponse() {
		return 0, fmt.Errorf("%w: receiving %v requests of version %d", errors.ErrUnsupported, kind, kind.ClassVersion)
	}
	// The agent has a file of its own, so that closing that ends the claim.
	f, err := p.host.openFile(p.info)
	if err != nil {
		return 0, err
	}
	id, err := f.registerAgent(ibmad.QP1, kind.Class.HasRMPP(), kind)
	if errors.Is(err, syscall.EINVAL) { // its other causes are ruled out above
		err = fmt.Errorf("%w; \"fuser -v %s\" lists those that have the port open", ibmad.ErrClaimed, p.info.File)
	}
	if err != nil {
		return 0, errors.Join(f.explain(err, fmt.Sprintf("receiving %vs", kind)), f.Close())
	}
	p.claims[kind] = &agent{file: f, id: id}
	p.readers.Go(func() {
		if err := p.read(f); !errors.Is(err, ibmad.ErrClosed) {
			p.end(err)
		}
	})
	return ibmad.QP1, nil
}

// Release ends a claim.
func (p *Port) Release(kind ibmad.RequestKind) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.claims[kind]
	if a == nil {
		return nil
	}
	delete(p.claims, kind)
	return a.file.Close()
}

// Respond sends the response to a request of a claimed kind.
func (p *Port) Respond(packet ibmad.Packet) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ended(); err != nil {
		return err
	}
	h, _, err := p.address(packet)
	if err != nil {
		return err
	}
	class := ibmad.Class(packet.Data[1])
	for kind, a := range p.claims {
		if kind.Class == class {
			h.agent = a.id
			_, err := a.file.send([][]byte{append(h.append(nil), packet.Data...)})
			return err
		}
	}
	return fmt.Errorf("%v has no claim on %v requests to respond to", p, class)
}
