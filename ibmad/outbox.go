package ibmad

import (
	"encoding/binary"
	"runtime"
	"time"
)

// outbox gathers the attempts for a [BatchSender]. One goroutine sends them.
type outbox struct {
	transport BatchSender
	filled    chan struct{} // signals that packets wait
	waiting   []outgoing    // guarded by the client's mutex

	// The batch that is being sent.
	packets []Packet
	mads    []byte

	untilYield int // packets; the receiver's own
}

// outgoing is an attempt that has yet to be sent.
type outgoing struct {
	tid    uint32
	packet Packet // its Data is the call's own
}

func (o *outbox) add(tid uint32, packet Packet) {
	o.waiting = append(o.waiting, outgoing{tid, packet})
	if len(o.waiting) == 1 {
		signal(o.filled)
	}
}

// makeWay follows each packet that is received, and after every few lets their
// callers send again. Otherwise the whole window would move as one convoy, for which
// the devices and the client would wait in turns.
func (o *outbox) makeWay() {
	const few, many = 4, 256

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

// sendBatches empties the outbox until the client ends.
func (c *Client) sendBatches() {
	refused := c.refused
	for {
		select {
		case <-c.outbox.filled:
		case <-c.failed:
			return
		}
		// A batch of replies wakes many callers. Let them all add their next request.
		runtime.Gosched()
		c.outbox.transport.SendBatch(c.takeBatch(), refused)
	}
}

// takeBatch returns copies of the packets whose calls still wait for a reply.
func (c *Client) takeBatch() []Packet {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.outbox
	o.packets, o.mads = o.packets[:0], o.mads[:0]
	for _, out := range o.waiting {
		if c.pending[out.tid] == nil {
			continue
		}
		o.mads = append(o.mads, out.packet.Data...)
		out.packet.Data = o.mads[len(o.mads)-Size:]
		putTID(out.packet.Data, out.tid) // the call may be at its next attempt
		o.packets = append(o.packets, out.packet)
	}
	o.waiting = o.waiting[:0]
	return o.packets
}

// refused ends the call whose packet the transport would not send.
func (c *Client) refused(packet Packet, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.pending[uint32(binary.BigEndian.Uint64(packet.Data[tidOffset:]))]; call != nil {
		call.refusal = err
		signal(call.settled)
	}
}

const tidOffset = 8

func putTID(mad []byte, tid uint32) { binary.BigEndian.PutUint64(mad[tidOffset:], uint64(tid)) }
