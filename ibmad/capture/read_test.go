package capture_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/internal/wiretest"
)

func TestTransfersAreJoined(t *testing.T) {
	data := counting(640)
	other := table(ibmad.ClassSA, 0x35, 64, data[:320])
	other.Data[15]++
	control := func(kind byte) ibmad.Packet {
		p := packet(ibmad.ClassSA, ibmad.MethodGetTable, 0x35, nil)
		p.Data[24], p.Data[25], p.Data[26] = 1, kind, 1
		return p
	}
	// Frames 0 to 3 are a table, 4 and 5 another, 6 an acknowledgement and 7 an abort.
	file := record(t, table(ibmad.ClassSA, 0x35, 64, data), other, control(2), control(4))
	tests := []struct {
		name   string
		frames []int
		want   string // first packet:bytes, with ? if incomplete
	}{
		{"in order", []int{0, 1, 2, 3}, "1:640"},
		{"acknowledged", []int{0, 6, 1, 2, 6, 3, 6}, "1:640"},
		{"two at once", []int{0, 4, 1, 5, 2, 3}, "2:320 1:640"},
		{"sent again after a loss", []int{0, 2, 3, 1, 2, 3}, "1:640"},
		{"repeats, also after the end", []int{0, 0, 1, 2, 1, 2, 3, 2, 3}, "1:640"},
		{"the same TID again", []int{4, 5, 4, 5}, "1:320 3:320"},
		{"a gap", []int{0, 1, 3}, "1:400?"},
		{"no start", []int{2, 3}, "1:0?"},
		{"aborted", []int{0, 7}, "2:0 1:200?"},
	}
	for _, test := range tests {
		var got []string
		for _, m := range mustRead(t, pick(file, test.frames...)) {
			got = append(got, fmt.Sprint(m.Number, ":", len(m.Data), map[bool]string{true: "?"}[m.Incomplete]))
			if !bytes.HasPrefix(data, m.Data) {
				t.Errorf("%s: wrong data %x", test.name, m.Data)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", test.name, got, test.want)
		}
	}
}

func TestJoiningTakesLittleMemory(t *testing.T) {
	const size = 12 << 20
	file := record(t, table(ibmad.ClassSA, 0x35, 64, make([]byte, size)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	messages := mustRead(t, file)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; len(messages[0].Data) != size || taken > 5*size {
		t.Errorf("took %d bytes for %d", taken, len(messages[0].Data))
	}
}

// reframe returns a file of one frame, which edit has made from the file's first.
func reframe(file []byte, edit func(erf []byte) []byte) []byte {
	frame := edit(bytes.Clone(file[fileHeader+frameHeader : fileHeader+frameSize]))
	out := bytes.Clone(file[:fileHeader+8])
	out = binary.LittleEndian.AppendUint32(out, uint32(len(frame)))
	return append(binary.LittleEndian.AppendUint32(out, uint32(len(frame))), frame...)
}

func patched(file []byte, at int, with string) []byte {
	file = bytes.Clone(file)
	copy(file[at:], with)
	return file
}

func TestFiles(t *testing.T) {
	p := packet(ibmad.ClassPMA, ibmad.MethodGetResp, 0x12, counting(192))
	file := record(t, p, p, p)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write(file)
	check(t, errors.Join(err, zipper.Close()))
	const second, huge = fileHeader + frameSize, "\xff\xff\xff\x7f"

	tests := []struct {
		name     string
		file     []byte
		messages int
		err      string
	}{
		{"gzipped", zipped.Bytes(), 3, ""},
		{"no packets", file[:fileHeader], 0, ""},
		{"bare packets", patched(reframe(file, func(b []byte) []byte { return b[16:] }), 20, "\xf7"), 1, ""},
		{"extension headers and padding", reframe(file, func(b []byte) []byte {
			b[8] |= 0x80
			return slices.Concat(b[:16], []byte("\x91.......\x11......."), b[16:], make([]byte, 6))
		}), 1, ""},
		{"another kind of record", patched(file, second+frameHeader+8, "\x02"), 2, ""},
		{"other traffic", patched(file, second+frameHeader+16+8, "\x0a"), 2, ""},
		{"a small snap length in the header", patched(file, 16, "\x10\x00\x00\x00"), 3, ""},
		{"padding that the length on the wire lacks", patched(file, second+12, "\x30\x01"), 3, ""},
		{"a huge snap length", patched(file, 16, huge), 3, ""},

		{"empty", nil, 0, "has 0 bytes"},
		{"text", []byte("Switch 36 \"S-0002c90300000001\" # a topology"), 0, "no pcap or pcapng file"},
		{"half a file header", file[:10], 0, "no pcap or pcapng file"},
		{"Ethernet", patched(file, 20, "\x01"), 0, "link type is 1,"},
		{"zeros at the end, as after a crash", append(bytes.Clone(file), make([]byte, 4096)...), 3, "packet 4: "},
		{"cut in a frame's header", file[:second+5], 1, "packet 2: the file is cut short"},
		{"cut after a frame's header", file[:second+frameHeader], 1, "packet 2: the file is cut short"},
		{"cut in a packet", file[:len(file)-1], 2, "packet 3: the file is cut short"},
		{"cut gzip", zipped.Bytes()[:zipped.Len()-4], 3, "cut short"},
		{"a huge packet", patched(patched(file, 16, huge), second+8, huge+huge), 1, "packet 2: "},
		{"a length past 31 bits", patched(file, second+8, "\xff\xff\xff\xff"), 1, "packet 2: "},
		{"a damaged packet", patched(file, second+frameHeader+16+4, "\x00\x01"), 2, "packet 2: LRH"},
		{"a packet that ends in a header", reframe(file, func(b []byte) []byte { return b[:30] }), 0, "packet 1: "},
		{"a packet that ends before its MAD", reframe(file, func(b []byte) []byte { return b[:44] }), 0, "packet 1: "},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			messages, errs := readAll(named{bytes.NewReader(test.file)})
			runtime.ReadMemStats(&after)
			if taken := after.TotalAlloc - before.TotalAlloc; taken > 4<<20 {
				t.Errorf("took %d bytes", taken)
			}
			if len(messages) != test.messages ||
				slices.ContainsFunc(messages, func(m capture.Message) bool { return !bytes.Equal(m.Data, counting(192)) }) {
				t.Errorf("got %d messages: %+v", len(messages), messages)
			}
			if test.err == "" && errs != nil ||
				test.err != "" && (len(errs) != 1 || !strings.HasPrefix(errs[0].Error(), "x.pcap: ") ||
					!strings.Contains(errs[0].Error(), test.err)) {
				t.Errorf("got %v, want %q", errs, test.err)
			}
		})
	}

	short := mustRead(t, reframe(file, func(b []byte) []byte { return b[:128] }))
	if len(short) != 1 || !short[0].Incomplete || !bytes.Equal(short[0].Data, counting(20)) {
		t.Errorf("a packet cut by the snap length: got %+v", short)
	}
	_, errs := readAll(io.MultiReader(bytes.NewReader(file), iotest.ErrReader(io.ErrClosedPipe)))
	if len(errs) != 1 || !errors.Is(errs[0], io.ErrClosedPipe) {
		t.Errorf("a failed read: got %v", errs)
	}
}

func TestByteOrdersAndResolutions(t *testing.T) {
	frame := record(t, packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, nil))[fileHeader+frameHeader:]
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for magic, nanoseconds := range map[uint32]int64{0xa1b2c3d4: 5000, 0xa1b23c4d: 5} {
			file := order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, magic), 2), 4)
			for _, word := range []int{0, 0, 4096, 197, 1000, 5, len(frame), len(frame)} {
				file = order.AppendUint32(file, uint32(word))
			}
			if got := mustRead(t, append(file, frame...)); len(got) != 1 || !got[0].Time.Equal(time.Unix(1000, nanoseconds)) {
				t.Errorf("%v, %x: got %+v", order, magic, got)
			}
		}
	}
}

type named struct{ io.Reader }

func (named) Name() string { return "x.pcap" }

func TestReadPackets(t *testing.T) {
	global := packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, nil)
	global.Peer.GID = ibmad.NewGID(5, 6)
	file := record(t, packet(ibmad.ClassDirectedSMP, ibmad.MethodGet, 0x11, nil), global, global)
	var got []string
	for p, err := range capture.ReadPackets(bytes.NewReader(file[:len(file)-1])) {
		if err != nil {
			got = append(got, err.Error())
			continue
		}
		var layers []string
		for _, l := range p.Layers() {
			layers = append(layers, fmt.Sprint(l.LayerType(), ":", len(l.LayerContents())))
		}
		got = append(got, strings.Join(layers, " "))
		if erf := p.Layer(capture.LayerTypeERF).(*capture.ERF); !erf.Time().Equal(p.Metadata().Timestamp) {
			t.Errorf("ERF has %v, and pcap %v", erf.Time(), p.Metadata().Timestamp)
		}
	}
	want := []string{
		"ERF:16 LRH:8 BTH:12 DETH:8 MAD:24 Payload:232",
		"ERF:16 LRH:8 GRH:40 BTH:12 DETH:8 MAD:24 Payload:232",
		"capture: packet 3: the file is cut short: unexpected EOF",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzRead(f *testing.F) {
	global := packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, nil)
	global.Peer.GID = ibmad.NewGID(5, 6)
	f.Add(record(f, global, packet(ibmad.ClassDirectedSMP, ibmad.MethodGet, 0x11, nil)))
	f.Add(record(f, table(ibmad.ClassSA, 0x12, 72, counting(432))))
	f.Add(asPcapng(f, record(f, global, global)))
	f.Fuzz(func(t *testing.T, file []byte) {
		messages, errs := readAll(bytes.NewReader(file))
		packets := 0
		for p, err := range capture.ReadPackets(bytes.NewReader(file)) {
			if err == nil && p.Layer(capture.LayerTypeMAD) != nil {
				packets++
			}
		}
		for _, m := range messages {
			if packets -= m.Packets; packets < 0 || len(m.Data) > m.Packets*ibmad.Size {
				t.Fatalf("more than the file holds: %+v", m)
			}
		}
		// gopacket turns a decoder's panic into an error.
		if err := errors.Join(errs...); err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
	})
}

func FuzzCodecs(f *testing.F) {
	wiretest.Fuzz(f, new(capture.ERF), new(capture.LRH), new(capture.GRH), new(capture.BTH), new(capture.DETH))
}
