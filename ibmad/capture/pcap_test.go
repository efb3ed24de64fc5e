package capture_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/internal/testutil"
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

func TestPcapngFromWireshark(t *testing.T) {
	file := record(t, packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, counting(192)), table(ibmad.ClassSA, 0x35, 64, counting(14*64)))
	in := testutil.WriteFile(t, "in.pcap", string(file))
	tshark := testutil.Need(t, "tshark", "tshark")
	if got := testutil.Run(t, exec.Command(tshark, "-r", in, "-F", "pcapng", "-w", in+"ng")); got.Exit != 0 {
		t.Fatalf("%+v", got)
	}
	saved, err := os.ReadFile(in + "ng")
	check(t, err)
	got, want := mustRead(t, saved), mustRead(t, file)
	if !bytes.HasPrefix(saved, []byte("\n\r\r\n")) || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func asPcapng(tb testing.TB, file []byte) []byte {
	tb.Helper()
	var out bytes.Buffer
	w, err := pcapgo.NewNgWriter(&out, 197)
	check(tb, err)
	for p, err := range capture.ReadPackets(bytes.NewReader(file)) {
		check(tb, errors.Join(err, w.WritePacket(p.Metadata().CaptureInfo, p.Data())))
	}
	check(tb, w.Flush())
	return out.Bytes()
}

func TestDamagedPcapng(t *testing.T) {
	const block = 32 + frameSize - frameHeader + 2
	p := packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, nil)
	file := asPcapng(t, record(t, p, p, p))
	last := len(file) - block
	resolution := bytes.Index(file, []byte("\x09\x00\x01\x00\x09")) + 4
	for _, tc := range []struct {
		name     string
		file     []byte
		messages int
		err      string
	}{
		{"whole", file, 3, ""},
		{"two sections", slices.Concat(file, file), 6, ""},
		{"cut in a block's header", file[:last+5], 2, "packet 3: the file is cut short"},
		{"cut in a packet", file[:len(file)-50], 2, "packet 3: the file is cut short"},
		{"zeros at the end", slices.Concat(file, make([]byte, 100)), 3, "packet 4: the file is damaged"},
		{"a huge packet", patched(file, last+20, "\xff\xff\xff\xff"), 2, "packet 3: the file is damaged"},
		{"a packet longer than its block", patched(file, last+20, "\xff\x0f"), 2, "packet 3: the file is damaged"},
		{"an impossible clock", patched(file, resolution, "\xff"), 0, "damaged"},
	} {
		messages, errs := readAll(bytes.NewReader(tc.file))
		if err := errors.Join(errs...); len(messages) != tc.messages || (err == nil) != (tc.err == "") ||
			err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%s: %d messages, %v", tc.name, len(messages), err)
		}
	}
}
