package capture

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"
)

// sectionMagic starts a pcapng file, and each later section of it.
const sectionMagic = "\x0a\x0d\x0d\x0a"

var errDamaged = errors.New("the file is damaged from here on")

// pcapngReader guards pcapgo's reader, which trusts any length in the file, mistakes
// a cut or damaged file for a complete one, and panics at some options.
type pcapngReader struct {
	*pcapgo.NgReader
	in *bufio.Reader

	order  binary.ByteOrder
	left   int // bytes of the block that is being read
	unread int // packets that went into pcapgo, and have not come out
}

func openPcapng(in *bufio.Reader) (_ packetReader, err error) {
	defer damageOnPanic(&err)
	r := &pcapngReader{in: in}
	r.NgReader, err = pcapgo.NewNgReader(r, pcapgo.NgReaderOptions{ErrorOnMismatchingLinkType: true})
	if errors.Is(err, io.EOF) {
		err = errors.New("it names no interface")
	}
	return r, err
}

func (r *pcapngReader) ReadPacketData() (data []byte, info gopacket.CaptureInfo, err error) {
	defer damageOnPanic(&err)
	data, info, err = r.NgReader.ReadPacketData()
	if errors.Is(err, io.EOF) && r.unread > 0 {
		err = errDamaged
	}
	r.unread--
	return data, info, err
}

func damageOnPanic(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
}

// Read gives pcapgo the file, and checks each block at its start.
func (r *pcapngReader) Read(b []byte) (int, error) {
	if r.left == 0 {
		if err := r.startBlock(); err != nil {
			return 0, err
		}
	}
	n, err := r.in.Read(b[:min(len(b), r.left)])
	r.left -= n
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *pcapngReader) startBlock() error {
	const (
		oldPacket, simplePacket, packet = 2, 3, 6
		shortest, toPacketLength        = 12, 24
		bigEndian                       = 0x1a
	)
	var start [toPacketLength]byte
	peeked, err := r.in.Peek(len(start))
	if len(peeked) > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if copy(start[:], peeked) < shortest {
		return err
	}
	if string(start[:4]) == sectionMagic {
		r.order = binary.LittleEndian
		if start[8] == bigEndian {
			r.order = binary.BigEndian
		}
	}
	var captured uint32
	switch r.order.Uint32(start[:]) {
	case packet, oldPacket:
		captured, r.unread = r.order.Uint32(start[20:]), r.unread+1
	case simplePacket:
		captured, r.unread = r.order.Uint32(start[8:]), r.unread+1
	}
	r.left = int(r.order.Uint32(start[4:]))
	if r.left < shortest || captured > maxRecord {
		return errDamaged
	}
	return nil
}
