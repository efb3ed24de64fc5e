package ibmad

import (
	"encoding/binary"
	"runtime"
	"time"
)

// outbox gathers the attempts, for the one goroutine that sends them.
type outbox struct {
	batches BatchSender   // nil for a plain transport
	filled  chan struct{} // signals that attempts wait
	waiting []uint32      // their TIDs; guarded by the client's mutex

	// The sender's own: the batch that it has taken.
	packets []Packet
	mads    []byte
	calls   []*call // kept only for a plain transport

	untilYield int // packets; the receiver's own
}

func (o *outbox) add(tid uint32) {
	o.waiting = append(o.waiting, tid)
	if len(o.waiting) == 1 {
		signal(o.filled)
	}
}

// makeWay follows each packet that is received, and after every few lets their
// callers send again. Otherwise the whole window would move as one convoy, for which
// the devices and the client would wait in turns.
func (o *outbox) makeWay() {
	const few, many = 12, 256

	o.untilYield--
	if o.untilYield > 0 {
		return
	}
	began := time.Now()
	runtime.Gosched()
	o.untilYield = few
	if time.Since(began) > time.Millisecond { // the program has other work, and replies must not wait for it
		o.untilYield = many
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
		if packets := c.takeBatch(); c.outbox.batches != nil {
			c.outbox.batches.SendBatch(packets, refused)
		} else {
			c.sendEach(packets)
		}
	}
}

// takeBatch returns copies of the packets whose calls still wait for a reply.
func (c *Client) takeBatch() []Packet {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := &c.outbox
	o.packets, o.mads, o.calls = o.packets[:0], o.mads[:0], o.calls[:0]
	for _, tid := range o.waiting {
		call := c.pending[tid]
		if call == nil {
			continue
		}
		packet := call.packet()
		o.mads = append(o.mads, packet.Data...)
		packet.Data = o.mads[len(o.mads)-Size:]
		binary.BigEndian.PutUint64(packet.Data[tidOffset:], uint64(tid))
		o.packets = append(o.packets, packet)
		if o.batches == nil {
			call.sending++
			o.calls = append(o.calls, call)
		}
	}
	o.waiting = o.waiting[:0]
	return o.packets
}

// sendEach sends a batch through a plain transport. That may do the agent's work in its
// Send, as a simulator does, so until then a call neither times out nor returns.
func (c *Client) sendEach(packets []Packet) {
	for _, packet := range packets {
		if err := c.transport.Send(packet); err != nil {
			c.refused(packet, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, call := range c.outbox.calls {
		call.sent(tidOf(packets[i]))
	}
}

// refused ends the call whose packet the transport would not send.
func (c *Client) refused(packet Packet, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.pending[tidOf(packet)]; call != nil {
		call.finish(err)
	}
}

const tidOffset = 8

func tidOf(packet Packet) uint32 { return uint32(binary.BigEndian.Uint64(packet.Data[tidOffset:])) }
