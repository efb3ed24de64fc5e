package capture_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
)

// A program that has its own gopacket pipeline needs only our layers.
func TestPcapgoReadsOurFiles(t *testing.T) {
	const linkTypeERF, segments = 197, 5
	reader, err := pcapgo.NewReader(bytes.NewReader(record(t, table(ibmad.ClassSA, 0x35, 64, counting(14*64)))))
	check(t, err)
	mads := 0
	for {
		data, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		if gopacket.NewPacket(data, capture.LayerTypeERF, gopacket.Default).Layer(capture.LayerTypeMAD) != nil {
			mads++
		}
	}
	if reader.LinkType() != linkTypeERF || mads != segments {
		t.Errorf("link type %d, %d MADs", reader.LinkType(), mads)
	}
}
