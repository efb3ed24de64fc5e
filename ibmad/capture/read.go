package capture

import (
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/google/gopacket"

	"github.com/ibkit/ibkit/ibmad"
)

// Message is a MAD in a capture: one packet, or the segments of a multi-packet
// transfer, joined. Its keys are blanked, whoever made the capture.
type Message struct {
	// Number and Time are those of its first packet. Packets count from 1, as
	// Wireshark's frames do.
	Number int
	Time   time.Time
	// Packets is the number of packets that carried the message.
	Packets int

	// From and To both have the packet's SL and keys. They have GIDs if it had a
	// global route header.
	From, To ibmad.Endpoint
	// Route is the way to the node, for [ibmad.ClassDirectedSMP].
	Route ibmad.Route

	// Reply holds the MAD, even if that is a request. It has the form that a
	// client returns, so that the same code decodes it. A reply has the low 32
	// bits of its request's TID. A packet that stops or aborts a transfer has no
	// Data.
	ibmad.Reply

	// Incomplete marks a message of which the capture lacks a part. Data holds
	// what came before the first gap.
	Incomplete bool
}

// ReadMADs yields the MADs of a capture, each when its last packet is read. It
// passes over other traffic, and the acknowledgements and repeats within a
// transfer.
//
// It reads pcap and pcapng, plain or gzipped, of link type 197 (from [Record] or
// ibdump) or 247. A damaged packet gives an error with its number, and the sequence
// goes on. Any other error ends it.
func ReadMADs(r io.Reader) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		f, err := openFile(r)
		if err != nil {
			yield(Message{}, err)
			return
		}
		d := newDissector(f.first)
		var joiner joiner
		var ended []*draft
		for err = f.next(); err == nil; err = f.next() {
			p, err := d.dissect(f)
			if err != nil && !yield(Message{}, f.wrap(err)) {
				return
			}
			if p == nil {
				continue
			}
			ended = joiner.add(ended[:0], p)
			for _, done := range ended {
				if !yield(done.finish(), nil) {
					return
				}
			}
		}
		for _, rest := range joiner.flush() {
			if !yield(rest.finish(), nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Message{}, err)
		}
	}
}

// draft is a message that is still being assembled.
type draft struct {
	Message
	mad   []byte
	parts [][]byte // the data of a transfer so far, which is not yet in mad
	next  uint32   // the segment that a transfer waits for
}

func (d *draft) finish() Message {
	blankKeys(d.mad)
	m := d.Message
	if m.Class == ibmad.ClassDirectedSMP {
		m.Status &^= ibmad.StatusReturning
		m.Route, _ = ibmad.RouteOf(d.mad)
	}
	split := min(m.Class.DataOffset(), len(d.mad))
	m.ClassHeader, m.Data = d.mad[ibmad.HeaderSize:split:split], d.mad[split:]
	return m
}

// dissector takes packets apart.
type dissector struct {
	erf    ERF
	lrh    LRH
	grh    GRH
	bth    BTH
	deth   DETH
	mad    MAD
	parser *gopacket.DecodingLayerParser
	found  []gopacket.LayerType
	latest draft
}

func newDissector(first gopacket.LayerType) *dissector {
	d := &dissector{}
	d.parser = gopacket.NewDecodingLayerParser(first, &d.erf, &d.lrh, &d.grh, &d.bth, &d.deth, &d.mad)
	d.parser.IgnoreUnsupported = true
	return d
}

// dissect returns the MAD in the file's latest packet, or nil if it has none. The
// draft is valid until the next call, but its bytes stay valid.
func (d *dissector) dissect(f *file) (*draft, error) {
	if err := d.parser.DecodeLayers(f.data, &d.found); err != nil {
		return nil, err
	}
	if !slices.Contains(d.found, LayerTypeMAD) {
		if d.endsEarly() {
			return nil, errors.New("it ends within its headers")
		}
		return nil, nil
	}
	from := ibmad.Endpoint{SL: d.lrh.SL, QKey: d.deth.QKey, PKey: d.bth.PKey}
	to := from
	from.LID, from.QP, to.LID, to.QP = d.lrh.SLID, d.deth.SourceQP, d.lrh.DLID, d.bth.DestQP
	if d.lrh.NextHeader == lrhNextGRH {
		from.GID, to.GID = d.grh.SGID, d.grh.DGID
	}
	mad := slices.Clip(d.deth.payload[:min(len(d.deth.payload), ibmad.Size)])
	d.latest = draft{mad: mad, Message: Message{
		Number: f.number, Time: f.info.Timestamp, Packets: 1, From: from, To: to,
		Reply: ibmad.Reply{Header: d.mad.Header}, Incomplete: len(mad) < ibmad.Size,
	}}
	return &d.latest, nil
}

// endsEarly reports whether the packet stops just where a header should start,
// which the parser takes for a proper end.
func (d *dissector) endsEarly() bool {
	for _, l := range []gopacket.DecodingLayer{&d.erf, &d.lrh, &d.grh, &d.bth, &d.deth} {
		if len(d.found) > 0 && l.CanDecode().Contains(d.found[len(d.found)-1]) {
			return l.NextLayerType() != gopacket.LayerTypePayload
		}
	}
	return true
}
