package capture

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

const (
	linkTypeERF        = 197
	linkTypeInfiniBand = 247 // bare packets; Wireshark does not read it

	// maxRecord is the longest record that an ERF header can describe.
	maxRecord = 1<<16 - 1
)

// packetReader is pcapgo's reader for one of the two formats.
type packetReader interface {
	gopacket.PacketDataSource
	LinkType() layers.LinkType
}

// file reads the packets of a pcap or pcapng file.
type file struct {
	name    string
	packets packetReader
	first   gopacket.LayerType // of each packet

	// The latest packet.
	number int
	info   gopacket.CaptureInfo
	data   []byte
}

func openFile(r io.Reader) (*file, error) {
	f := &file{name: "capture"}
	if named, ok := r.(interface{ Name() string }); ok {
		f.name = named.Name()
	}
	var err error
	if f.packets, err = openPackets(r); err != nil {
		return nil, fmt.Errorf("%s: no pcap or pcapng file: %w", f.name, err)
	}
	switch linkType := f.packets.LinkType(); linkType {
	case linkTypeERF:
		f.first = LayerTypeERF
	case linkTypeInfiniBand:
		f.first = LayerTypeLRH
	default:
		return nil, fmt.Errorf("%s: its link type is %d, and an InfiniBand capture has %d or %d",
			f.name, linkType, linkTypeERF, linkTypeInfiniBand)
	}
	return f, nil
}

func openPackets(r io.Reader) (packetReader, error) {
	const gzipMagic, shortest = "\x1f\x8b", 24

	if r == nil {
		return nil, errors.New("the reader is nil")
	}
	in := bufio.NewReaderSize(r, maxRecord)
	start, err := in.Peek(shortest)
	if err == nil && string(start[:2]) == gzipMagic {
		if r, err = gzip.NewReader(in); err == nil {
			in = bufio.NewReaderSize(r, maxRecord)
			start, err = in.Peek(shortest)
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("it has %d bytes", len(start))
	case err != nil:
		return nil, err
	case string(start[:4]) == sectionMagic:
		return openPcapng(in)
	}
	reader, err := pcapgo.NewReader(in)
	if err != nil {
		return nil, err
	}
	reader.SetSnaplen(maxRecord) // a file's own limit may be too small, or big enough to exhaust memory
	return pcapReader{reader, in}, nil
}

// pcapReader accepts padded records, which pcapgo refuses. It refuses the zeros
// that a crash leaves in a file.
type pcapReader struct {
	*pcapgo.Reader
	in *bufio.Reader // pcapgo reads from it directly
}

func (r pcapReader) ReadPacketData() ([]byte, gopacket.CaptureInfo, error) {
	data, info, err := r.Reader.ReadPacketData()
	if info.CaptureLength < 0 || info.CaptureLength > maxRecord || info.CaptureLength == 0 && err == nil {
		return nil, info, fmt.Errorf("the file is damaged from here on: it gives a length of %d bytes", info.CaptureLength)
	}
	if info.CaptureLength > info.Length {
		data, info.Length = make([]byte, info.CaptureLength), info.CaptureLength
		_, err = io.ReadFull(r.in, data)
	}
	if errors.Is(err, io.EOF) && info.CaptureLength > 0 {
		err = io.ErrUnexpectedEOF
	}
	return data, info, err
}

// next reads a packet. At the end of a whole file the error matches io.EOF.
func (f *file) next() (err error) {
	f.number++
	f.data, f.info, err = f.packets.ReadPacketData()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the file is cut short: %w", err)
	}
	if err != nil {
		return f.wrap(err)
	}
	return nil
}

func (f *file) wrap(err error) error { return fmt.Errorf("%s: packet %d: %w", f.name, f.number, err) }
