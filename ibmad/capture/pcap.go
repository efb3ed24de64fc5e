package capture

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/gopacket"
)

// This is the pcap format. gopacket's pcapgo has it too, but links in gopacket's
// layers, whose tables would slow the start of every program that can record.

const (
	fileHeaderSize, recordHeaderSize = 24, 16

	magicMicroseconds = 0xa1b2c3d4
	magicNanoseconds  = 0xa1b23c4d
	magicNextGen      = 0x0a0d0d0a

	linkTypeERF        = 197
	linkTypeInfiniBand = 247 // bare packets; Wireshark does not read it

	// maxRecord is the longest record that an ERF header can describe.
	maxRecord = 1<<16 - 1
)

func appendFileHeader(b []byte) []byte {
	const version = 2 | 4<<16
	return appendWords(b, magicNanoseconds, version, 0, 0, maxRecord, linkTypeERF)
}

func appendRecordHeader(b []byte, at time.Time, length int) []byte {
	return appendWords(b, uint32(at.Unix()), uint32(at.Nanosecond()), uint32(length), uint32(length))
}

func appendWords(b []byte, words ...uint32) []byte {
	for _, word := range words {
		b = binary.LittleEndian.AppendUint32(b, word)
	}
	return b
}

// file reads the packets of a pcap file.
type file struct {
	name  string
	in    *bufio.Reader
	order binary.ByteOrder
	tick  time.Duration      // the unit of a timestamp's fraction
	first gopacket.LayerType // of each packet

	// The latest packet. Its data is good until the next.
	number int
	info   gopacket.CaptureInfo
	data   []byte
}

func openFile(r io.Reader) (*file, error) {
	f := &file{name: "capture"}
	if named, ok := r.(interface{ Name() string }); ok {
		f.name = named.Name()
	}
	if err := f.open(r); err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

func (f *file) open(r io.Reader) error {
	const bufferSize, gzipMagic = recordHeaderSize + maxRecord, "\x1f\x8b"

	f.in = bufio.NewReaderSize(r, bufferSize)
	header, err := f.in.Peek(fileHeaderSize)
	if err == nil && string(header[:len(gzipMagic)]) == gzipMagic {
		if r, err = gzip.NewReader(f.in); err == nil {
			f.in = bufio.NewReaderSize(r, bufferSize)
			header, err = f.in.Peek(fileHeaderSize)
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("no pcap file: it has %d bytes", len(header))
	case err != nil:
		return err
	}
	if err := f.readHeader(header); err != nil {
		return err
	}
	_, err = f.in.Discard(fileHeaderSize)
	return err
}

func (f *file) readHeader(header []byte) error {
	if f.order = binary.LittleEndian; header[0] == magicNanoseconds>>24 {
		f.order = binary.BigEndian
	}
	switch f.order.Uint32(header) {
	case magicMicroseconds:
		f.tick = time.Microsecond
	case magicNanoseconds:
		f.tick = time.Nanosecond
	case magicNextGen:
		return errors.New(`this is pcapng; convert it with "editcap -F nsecpcap IN OUT"`)
	default:
		return fmt.Errorf("no pcap file: it starts with %q", header[:4])
	}
	switch linkType := uint16(f.order.Uint32(header[20:])); linkType { // flags stand above it
	case linkTypeERF:
		f.first = LayerTypeERF
	case linkTypeInfiniBand:
		f.first = LayerTypeLRH
	default:
		return fmt.Errorf("its link type is %d, and an InfiniBand capture has %d or %d", linkType, linkTypeERF, linkTypeInfiniBand)
	}
	return nil
}

// next reads a packet. At the end of a whole file it returns io.EOF.
func (f *file) next() error {
	f.number++
	record, err := f.in.Peek(recordHeaderSize)
	if len(record) == 0 && errors.Is(err, io.EOF) {
		return io.EOF
	}
	if err == nil {
		length := f.order.Uint32(record[8:])
		if length == 0 || length > maxRecord {
			return f.wrap(fmt.Errorf("the file is damaged from here on: it gives a length of %d bytes", length))
		}
		record, err = f.in.Peek(recordHeaderSize + int(length))
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return f.wrap(fmt.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF))
	case err != nil:
		return f.wrap(err)
	}
	f.data = record[recordHeaderSize:]
	f.info = gopacket.CaptureInfo{
		Timestamp:     time.Unix(int64(f.order.Uint32(record)), int64(f.order.Uint32(record[4:]))*int64(f.tick)).UTC(),
		CaptureLength: len(f.data), Length: max(len(f.data), int(int32(f.order.Uint32(record[12:])))),
	}
	_, err = f.in.Discard(len(record))
	return err
}

func (f *file) wrap(err error) error { return fmt.Errorf("%s: packet %d: %w", f.name, f.number, err) }
