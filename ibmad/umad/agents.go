package umad

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

const (
	// maxAgents is how many agents the kernel allows on one open file.
	maxAgents = 32

	// maxOpen is how many unanswered requests an agent may have. Kernels after 6.12
	// hold back any more, so that requests to dead nodes would make live ones time out.
	maxOpen = 128
)

// agent is a sender that is registered with the kernel.
type agent struct {
	file  *file
	id    uint32
	open  atomic.Int32 // requests that are neither answered nor timed out
	until time.Time    // when the last of them times out
}

// ended counts the end of one request.
func (a *agent) ended() {
	if a.open.Add(-1) < 0 {
		a.open.Store(0)
	}
}

// hasRoom reports whether the kernel would send a request of a's at once.
func (a *agent) hasRoom(now time.Time) bool {
	if now.After(a.until) { // the kernel says nothing of a send that failed in the adapter
		a.open.Store(0)
	}
	return a.open.Load() < maxOpen
}

// agents is a set of identical agents, which grows while requests go unanswered.
// They are registered for no class, so they can send every class, and receive
// only the replies.
type agents struct {
	port Info
	qp   ibmad.QP
	rmpp bool // the kernel joins multi-packet replies, and sends only the classes that have them
	all  []*agent
}

// register adds an agent on a file of the set's port.
func (s *agents) register(f *file) error {
	id, err := f.registerAgent(s.qp, s.rmpp, ibmad.RequestKind{})
	if err != nil {
		return f.explain(err, fmt.Sprintf("registering an agent on queue pair %d", s.qp))
	}
	a := &agent{file: f, id: id}
	f.agents[id].Store(a)
	s.all = append(s.all, a)
	return nil
}

// chooseAgent returns an agent with room for a request. If no more can be made, as
// when the program has given up its privileges, it returns one that is full.
func (p *Port) chooseAgent(s *agents, now time.Time) *agent {
	if i := slices.IndexFunc(s.all, func(a *agent) bool { return a.hasRoom(now) }); i >= 0 {
		return s.all[i]
	}
	err := s.register(s.all[len(s.all)-1].file)
	if errors.Is(err, syscall.ENOMEM) { // that file has maxAgents
		p.registerOnNewFile(s)
	}
	return s.all[len(s.all)-1]
}

func (p *Port) registerOnNewFile(s *agents) {
	f, err := p.host.openFile(s.port)
	if err != nil {
		return
	}
	if s.register(f) != nil {
		_ = f.Close() // nothing was sent on it
		return
	}
	p.files = append(p.files, f)
	p.readers.Go(func() { p.end(p.read(f)) })
}
