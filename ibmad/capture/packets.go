package capture

import (
	"errors"
	"io"
	"iter"

	"github.com/google/gopacket"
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
			packet := gopacket.NewPacket(f.data, f.first, gopacket.NoCopy)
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
