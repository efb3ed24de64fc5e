package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"
)

// ReadPackets yields every packet of a capture as gopacket layers, with any keys
// that the file holds. It takes the files that [ReadMADs] takes. A packet that
// does not decode has an error layer; an error ends the sequence.
func ReadPackets(r io.Reader) iter.Seq2[gopacket.Packet, error] {
	return func(yield func(gopacket.Packet, error) bool) {
		f, err := openFile(r)
		for err == nil {
			if err = f.next(); err != nil {
				break
			}
			packet := gopacket.NewPacket(f.data, f.first, gopacket.Default)
			packet.Metadata().CaptureInfo = f.info
			if !yield(packet, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

// file reads the packets of a pcap file.
type file struct {
	name  string
	pcap  *pcapgo.Reader
	first gopacket.LayerType // of each packet

	// The latest packet.
	number int
	info   gopacket.CaptureInfo
	data   []byte
}

func openFile(r io.Reader) (*file, error) {
	const pcapngMagic = "\x0a\x0d\x0d\x0a"

	f := &file{name: "capture"}
	if named, ok := r.(interface{ Name() string }); ok {
		f.name = named.Name()
	}
	buffered := bufio.NewReaderSize(r, 64<<10)
	magic, err := buffered.Peek(len(pcapngMagic))
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: no pcap file: it has %d bytes", f.name, len(magic))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", f.name, err)
	case string(magic) == pcapngMagic:
		return nil, fmt.Errorf(`%s: this is pcapng; convert it with "editcap -F nsecpcap IN OUT"`, f.name)
	}
	if f.pcap, err = pcapgo.NewReader(buffered); err != nil {
		return nil, fmt.Errorf("%s: no pcap file: %s", f.name, err.Error()) // wrapped, an io.EOF would pass for the end
	}
	// The reader makes its buffer as large as the file says, unless told otherwise.
	f.pcap.SetSnaplen(maxRecord)
	switch linkType := f.pcap.LinkType(); linkType {
	case linkTypeERF:
		f.first = LayerTypeERF
	case linkTypeInfiniBand:
		f.first = LayerTypeLRH
	default:
		return nil, fmt.Errorf("%s: its link type is %d, and an InfiniBand capture has 197 or 247", f.name, linkType)
	}
	return f, nil
}

// next reads a packet. At the end of a whole file it returns io.EOF.
func (f *file) next() (err error) {
	f.number++
	defer func() {
		// Where an int has 32 bits, pcapgo takes a huge length for a negative one.
		if fault := recover(); fault != nil {
			err = f.wrap(fmt.Errorf("it is damaged: %v", fault))
		}
	}()
	f.data, f.info, err = f.pcap.ZeroCopyReadPacketData()
	switch {
	case err == nil, errors.Is(err, io.EOF) && f.info.CaptureLength == 0:
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return f.wrap(fmt.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF))
	}
	return f.wrap(err)
}

func (f *file) wrap(err error) error { return fmt.Errorf("%s: packet %d: %w", f.name, f.number, err) }
