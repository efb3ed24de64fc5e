package capture

import (
	"encoding"
	"fmt"
	"io"

	"github.com/google/gopacket"

	"github.com/ibkit/ibkit/ibmad"
)

// The types of this package's layers. Start decoding at LayerTypeERF for a pcap
// file of link type 197, and at LayerTypeLRH for a bare packet. Each layer is
// also a [gopacket.DecodingLayer].
var (
	LayerTypeERF  = register[ERF](0, "ERF")
	LayerTypeLRH  = register[LRH](1, "LRH")
	LayerTypeGRH  = register[GRH](2, "GRH")
	LayerTypeBTH  = register[BTH](3, "BTH")
	LayerTypeDETH = register[DETH](4, "DETH")
	LayerTypeMAD  = register[MAD](5, "MAD")
)

type layer[T any] interface {
	*T
	gopacket.Layer
	gopacket.DecodingLayer
}

func register[T any, L layer[T]](n int, name string) gopacket.LayerType {
	const first = 0x1b1b00 // far from the numbers that other packages take

	decode := func(data []byte, packet gopacket.PacketBuilder) error {
		l := L(new(T))
		if err := l.DecodeFromBytes(data, packet); err != nil {
			return err
		}
		packet.AddLayer(l)
		return packet.NextDecoder(l.NextLayerType())
	}
	metadata := gopacket.LayerTypeMetadata{Name: name, Decoder: gopacket.DecodeFunc(decode)}
	return gopacket.RegisterLayerType(first+n, metadata)
}

// section is the bytes of a layer.
type section struct{ contents, payload []byte }

// LayerContents returns the header's bytes.
func (s *section) LayerContents() []byte { return s.contents }

// LayerPayload returns what follows the header, without the packet's CRCs.
func (s *section) LayerPayload() []byte { return s.payload }

func (s *section) decode(
	header encoding.BinaryUnmarshaler, size int, data []byte, feedback gopacket.DecodeFeedback,
) error {
	if err := header.UnmarshalBinary(data); err != nil {
		feedback.SetTruncated()
		return err
	}
	s.contents, s.payload = data[:size], data[size:]
	return nil
}

func nextIf(ok bool, next gopacket.LayerType) gopacket.LayerType {
	if ok {
		return next
	}
	return gopacket.LayerTypePayload
}

// LayerType returns [LayerTypeERF].
func (*ERF) LayerType() gopacket.LayerType { return LayerTypeERF }

// CanDecode returns [LayerTypeERF].
func (*ERF) CanDecode() gopacket.LayerClass { return LayerTypeERF }

// NextLayerType returns [LayerTypeLRH] for an InfiniBand record.
func (e *ERF) NextLayerType() gopacket.LayerType {
	return nextIf(e.Type == erfInfiniBand, LayerTypeLRH)
}

// DecodeFromBytes decodes the header, and passes over its extensions.
func (e *ERF) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	const extensionSize, more = 8, 0x80

	if err := e.decode(e, erfSize, data, feedback); err != nil {
		return err
	}
	for extended := e.Extended; extended; {
		if len(e.payload) < extensionSize {
			feedback.SetTruncated()
			return fmt.Errorf("ERF extension header: %w", io.ErrUnexpectedEOF)
		}
		extended = e.payload[0]&more != 0
		e.contents, e.payload = data[:len(e.contents)+extensionSize], e.payload[extensionSize:]
	}
	return nil
}

// LayerType returns [LayerTypeLRH].
func (*LRH) LayerType() gopacket.LayerType { return LayerTypeLRH }

// CanDecode returns [LayerTypeLRH].
func (*LRH) CanDecode() gopacket.LayerClass { return LayerTypeLRH }

// NextLayerType returns [LayerTypeGRH] or [LayerTypeBTH], unless the packet is raw.
func (l *LRH) NextLayerType() gopacket.LayerType {
	if l.NextHeader == lrhNextGRH {
		return LayerTypeGRH
	}
	return nextIf(l.NextHeader == lrhNextBTH, LayerTypeBTH)
}

// DecodeFromBytes decodes the header, and takes the CRCs off the payload.
func (l *LRH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if err := l.decode(l, lrhSize, data, feedback); err != nil {
		return err
	}
	length := 4*int(l.PacketLength) - lrhSize
	if l.NextHeader >= lrhNextBTH { // a raw packet has no invariant CRC
		length -= icrcSize
	}
	switch {
	case length < 0:
		return fmt.Errorf("LRH gives a packet length of %d bytes, less than its headers", 4*l.PacketLength)
	case length > len(l.payload):
		feedback.SetTruncated()
	default:
		l.payload = l.payload[:length]
	}
	return nil
}

// LayerType returns [LayerTypeGRH].
func (*GRH) LayerType() gopacket.LayerType { return LayerTypeGRH }

// CanDecode returns [LayerTypeGRH].
func (*GRH) CanDecode() gopacket.LayerClass { return LayerTypeGRH }

// NextLayerType returns [LayerTypeBTH] if one follows.
func (g *GRH) NextLayerType() gopacket.LayerType {
	return nextIf(g.NextHeader == grhNextBTH, LayerTypeBTH)
}

// DecodeFromBytes decodes the header.
func (g *GRH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	return g.decode(g, grhSize, data, feedback)
}

// LayerType returns [LayerTypeBTH].
func (*BTH) LayerType() gopacket.LayerType { return LayerTypeBTH }

// CanDecode returns [LayerTypeBTH].
func (*BTH) CanDecode() gopacket.LayerClass { return LayerTypeBTH }

// NextLayerType returns [LayerTypeDETH] for a datagram with no immediate data.
func (b *BTH) NextLayerType() gopacket.LayerType {
	return nextIf(b.Opcode == opDatagram, LayerTypeDETH)
}

// DecodeFromBytes decodes the header.
func (b *BTH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	return b.decode(b, bthSize, data, feedback)
}

// LayerType returns [LayerTypeDETH].
func (*DETH) LayerType() gopacket.LayerType { return LayerTypeDETH }

// CanDecode returns [LayerTypeDETH].
func (*DETH) CanDecode() gopacket.LayerClass { return LayerTypeDETH }

// NextLayerType returns [LayerTypeMAD] for a datagram from a management queue
// pair, or with the management Q_Key.
func (d *DETH) NextLayerType() gopacket.LayerType {
	return nextIf(d.SourceQP <= ibmad.QP1 || d.QKey == ibmad.GSIQKey, LayerTypeMAD)
}

// DecodeFromBytes decodes the header.
func (d *DETH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	return d.decode(d, dethSize, data, feedback)
}

// LayerType returns [LayerTypeMAD].
func (*MAD) LayerType() gopacket.LayerType { return LayerTypeMAD }

// CanDecode returns [LayerTypeMAD].
func (*MAD) CanDecode() gopacket.LayerClass { return LayerTypeMAD }

// NextLayerType returns [gopacket.LayerTypePayload].
func (*MAD) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes decodes the common header.
func (m *MAD) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	return m.decode(m, ibmad.HeaderSize, data, feedback)
}
