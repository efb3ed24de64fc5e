package capture_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
)

const (
	fileHeader  = 24
	frameHeader = 16 // pcap's, before the ERF header
	frameSize   = frameHeader + 16 + 290
	madOffset   = frameHeader + 16 + 28 // in a frame with no GRH
)

var local = ibmad.LocalPort{LID: 7, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, 0x77), PKey: 0x7fff}

// script is a transport that receives what it is told to.
type script struct {
	next   ibmad.Packet
	sent   int
	closed bool
}

func (s *script) Send(ibmad.Packet) error             { s.sent++; return nil }
func (s *script) Receive() (ibmad.Packet, error)      { return s.next, nil }
func (s *script) LocalPort() (ibmad.LocalPort, error) { return local, nil }
func (s *script) Close() error                        { s.closed = true; return nil }

// fataler is a *testing.T or a *rapid.T.
type fataler interface{ Fatal(...any) }

// record returns a capture in which the responses were received, and the rest sent.
func record(t fataler, packets ...ibmad.Packet) []byte {
	var file bytes.Buffer
	port := &script{}
	r := capture.Record(port, &file)
	for _, p := range packets {
		before := bytes.Clone(p.Data)
		if port.next = p; ibmad.Method(p.Data[3]).IsResponse() {
			p, _ = r.Receive()
		} else {
			_ = r.Send(p)
		}
		if !bytes.Equal(p.Data, before) {
			t.Fatal("recording changed the MAD")
		}
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func readAll(r io.Reader) (messages []capture.Message, errs []error) {
	for m, err := range capture.ReadMADs(r) {
		if err != nil {
			errs = append(errs, err)
		} else {
			messages = append(messages, m)
		}
	}
	return messages, errs
}

func mustRead(t fataler, file []byte) []capture.Message {
	messages, errs := readAll(bytes.NewReader(file))
	if errs != nil {
		t.Fatal(errs)
	}
	return messages
}

// packet returns a single MAD from or to LID 9.
func packet(class ibmad.Class, method ibmad.Method, attribute ibmad.AttributeID, data []byte) ibmad.Packet {
	header := ibmad.Header{BaseVersion: 1, Class: class, ClassVersion: 1, Method: method, TID: 0x1122334455, Attribute: attribute}
	mad := make([]byte, ibmad.Size)
	_, _ = header.AppendBinary(mad[:0])
	copy(mad[class.DataOffset():], data)
	return ibmad.Packet{Peer: ibmad.Endpoint{LID: 9}, Data: mad}
}

// table returns a multi-packet reply as the kernel gives it.
func table(class ibmad.Class, attribute ibmad.AttributeID, stride int, data []byte) ibmad.Packet {
	p := packet(class, ibmad.MethodGetTableResp, attribute, nil)
	p.Data = append(p.Data[:class.DataOffset()], data...)
	p.Data[24], p.Data[25], p.Data[26], p.Data[31] = 1, 1, 3, 1
	if len(p.Data) <= ibmad.Size {
		p.Data[26] = 7
		binary.BigEndian.PutUint32(p.Data[32:], uint32(len(p.Data)-36))
	}
	if class == ibmad.ClassSA {
		binary.BigEndian.PutUint16(p.Data[44:], uint16(stride/8))
	}
	return p
}

func counting(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(i%251 + 1)
	}
	return data
}

// pick returns a file with these frames, counted from 0, of one that has no GRHs.
func pick(file []byte, frames ...int) []byte {
	out := bytes.Clone(file[:fileHeader])
	for _, i := range frames {
		out = append(out, file[fileHeader+i*frameSize:][:frameSize]...)
	}
	return out
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
