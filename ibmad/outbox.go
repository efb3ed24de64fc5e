package ibmad

import (
	"encoding/binary"
	"runtime"
)

// outbox gathers the attempts, for the one goroutine that sends them.
type outbox struct {
	batches BatchSender   // nil for a plain transport
	filled  chan struct{} // signals that attempts wait
	waiting []uint32      // their TIDs; guarded by the client's mutex

	// Only the sending goroutine uses these. They hold the batch that it is sending.
	taken   []uint32
	packets []Packet
	mads    []byte
}

func (o *outbox) add(tid uint32) {
	o.waiting = append(o.waiting, tid)
	if len(o.waiting) == 1 {
		signal(o.filled)
	}
}

// send empties the outbox until the client ends.
func (c *Client) send() {
	refused := c.refused
	for {
		select {
		case <-c.outbox.filled:
		case <-c.failed:
			return
		}
		// A batch of replies wakes many callers. Let them all add their next request.
		runtime.Gosched()
		if batches := c.outbox.batches; batches != nil {
			batches.SendBatch(c.takeBatch(), refused)
		} else {
			c.sendEach()
		}
	}
}

// take empties the outbox. The caller holds the client's mutex.
func (o *outbox) take() []uint32 {
	o.taken, o.waiting = o.waiting, o.taken[:0]
	return o.taken
}

// pack returns the call of an attempt and a copy of its packet, or nil if the attempt
// should not be sent any more. The caller holds the client's mutex.
func (c *Client) pack(tid uint32) (*call, Packet) {
	call, o := c.pending[tid], &c.outbox
	if call == nil {
		return nil, Packet{}
	}
	if err := call.pipeline.ended(); err != nil {
		call.finish(err)
		return nil, Packet{}
	}
	packet := call.packet()
	o.mads = append(o.mads, packet.Data...)
	packet.Data = o.mads[len(o.mads)-Size:]
	binary.BigEndian.PutUint64(packet.Data[tidOffset:], uint64(tid))
	return call, packet
}

func (c *Client) takeBatch() []Packet {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := &c.outbox
	o.packets, o.mads = o.packets[:0], o.mads[:0]
	for _, tid := range o.take() {
		if call, packet := c.pack(tid); call != nil {
			o.packets = append(o.packets, packet)
		}
	}
	return o.packets
}

// sendEach empties the outbox into a plain transport. Its Send may do the agent's work,
// as a simulator's does, so a call neither times out nor returns until Send has returned.
func (c *Client) sendEach() {
	c.mu.Lock()
	for _, tid := range c.outbox.take() {
		c.outbox.mads = c.outbox.mads[:0]
		call, packet := c.pack(tid)
		if call == nil {
			continue
		}
		call.sending = true
		c.mu.Unlock()
		if err := c.transport.Send(packet); err != nil {
			c.refused(packet, err)
		}
		c.mu.Lock()
		call.sent(tid)
	}
	c.mu.Unlock()
}

// refused ends the call whose packet the transport would not send.
func (c *Client) refused(packet Packet, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.pending[uint32(binary.BigEndian.Uint64(packet.Data[tidOffset:]))]; call != nil {
		call.finish(err)
	}
}

const tidOffset = 8
