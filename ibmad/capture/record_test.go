package capture_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestWhatIsRecordedReadsBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		class := rapid.SampledFrom([]ibmad.Class{ibmad.ClassSA, ibmad.ClassPMA, 0x06, 0x0d, 0x32}).Draw(t, "class")
		method := rapid.SampledFrom([]ibmad.Method{ibmad.MethodGet, ibmad.MethodGetResp}).Draw(t, "method")
		room := ibmad.Size - class.DataOffset()
		data := counting(room)
		p := packet(class, method, 0x35, data)
		if class.HasRMPP() && method.IsResponse() {
			data = counting(room*rapid.IntRange(0, 4).Draw(t, "segments") + rapid.SampledFrom([]int{0, 1, 64, room - 1}).Draw(t, "rest"))
			p = table(class, 0x35, 64, data)
		}
		p.Peer = ibmad.Endpoint{
			LID: ibmad.LID(rapid.Uint16().Draw(t, "lid")), SL: ibmad.SL(rapid.IntRange(0, 15).Draw(t, "sl")),
			QP:   ibmad.QP(rapid.IntRange(1, 1<<24-1).Draw(t, "qp")),
			QKey: ibmad.GSIQKey, PKey: ibmad.PKey(rapid.Uint16Min(1).Draw(t, "pkey")),
		}
		here := p.Peer
		here.LID, here.QP = local.LID, ibmad.QP1
		if rapid.Bool().Draw(t, "global") {
			p.Peer.GID, here.GID = ibmad.NewGID(5, 6), local.GID
		}
		from, to := here, p.Peer
		if method.IsResponse() {
			from, to = to, from
		}

		got := mustRead(t, record(t, p))
		if len(got) != 1 {
			t.Fatalf("got %d messages", len(got))
		}
		m := got[0]
		if m.From != from || m.To != to || m.Class != class || m.TID != 0x1122334455 || m.Incomplete ||
			m.Packets != max(1, (len(data)+room-1)/room) || !bytes.Equal(m.Data, data) {
			t.Fatalf("got %+v", m)
		}
	})
}

func TestTableCutByIBSimIsNotWhole(t *testing.T) {
	p := table(ibmad.ClassSA, 0x35, 64, counting(200))
	copy(p.Data[24:36], []byte{0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0})
	if got := mustRead(t, record(t, p)); len(got) != 1 || !got[0].Incomplete || !bytes.Equal(got[0].Data, counting(200)) {
		t.Errorf("got %+v", got)
	}
}

func TestKeysAreBlanked(t *testing.T) {
	const key = 0xf1f2f3f4f5f6f7f8
	secret := binary.BigEndian.AppendUint64(nil, key)
	encode := func(a ibmad.Attribute, size int) []byte {
		data, err := a.AppendBinary(nil)
		check(t, err)
		return append(data, make([]byte, max(0, size-len(data)))...)
	}
	single := func(class ibmad.Class, method ibmad.Method, a ibmad.Attribute) ibmad.Packet {
		return packet(class, method, a.AttributeID(), encode(a, 0))
	}
	many := func(a ibmad.Attribute, stride int) ibmad.Packet { // enough for a key to lie across two segments
		return table(ibmad.ClassSA, a.AttributeID(), stride, bytes.Repeat(encode(a, stride), 60))
	}
	inHeader := func(class ibmad.Class, offset int) ibmad.Packet {
		p := packet(class, ibmad.MethodGet, 0x11, nil)
		copy(p.Data[offset:], secret)
		return p
	}
	info, sm := smp.PortInfo{MKey: key, GIDPrefix: 1<<64 - 1, LID: 3}, smp.SMInfo{GUID: 5, SMKey: key, ActivityCount: 1 << 31}
	trap := append(append([]byte{0x82, 0, 0, 1, 1, 0}, counting(18)...), secret...)
	violation := func(class ibmad.Class, number uint16, offset int) ibmad.Packet {
		notice := binary.BigEndian.AppendUint16([]byte{0x82, 0, 0, 1}, number)
		return packet(class, ibmad.MethodTrap, 2, append(append(notice, counting(offset-len(notice))...), secret...))
	}
	association := append(bytes.Repeat(secret, 2), counting(64)...)
	cut := single(ibmad.ClassSMP, ibmad.MethodGetResp, &info)
	cut.Data = cut.Data[:69]

	for name, p := range map[string]ibmad.Packet{
		"SMP header":            inHeader(ibmad.ClassSMP, 24),
		"directed SMP header":   inHeader(ibmad.ClassDirectedSMP, 24),
		"SA header":             inHeader(ibmad.ClassSA, 36),
		"PMA header":            inHeader(ibmad.ClassPMA, 24),
		"baseboard header":      inHeader(0x05, 24),
		"vendor header":         inHeader(0x0a, 24),
		"congestion header":     inHeader(0x21, 24),
		"CongestionKeyInfo":     packet(0x21, ibmad.MethodSet, 0x12, secret),
		"BKeyInfo":              packet(0x05, ibmad.MethodSet, 0x10, secret),
		"PortInfo":              single(ibmad.ClassDirectedSMP, ibmad.MethodGetResp, &info),
		"PortInfo in a Set":     single(ibmad.ClassSMP, ibmad.MethodSet, &info),
		"PortInfo, cut short":   cut,
		"SMInfo":                single(ibmad.ClassSMP, ibmad.MethodGetResp, &sm),
		"bad M_Key trap":        packet(ibmad.ClassSMP, ibmad.MethodTrap, 2, trap),
		"bad M_Key report":      packet(ibmad.ClassSA, 0x06, 2, trap),
		"bad B_Key trap":        violation(0x05, 259, 24),
		"bad CC_Key trap":       violation(0x21, 0, 26),
		"first vendor header":   inHeader(0x09, 24),
		"last vendor header":    inHeader(0x0c, 24),
		"ServiceAssociations":   table(ibmad.ClassSA, 0x3b, 80, bytes.Repeat(association, 60)),
		"PortInfoRecord filter": single(ibmad.ClassSA, ibmad.MethodGetTable, &sa.PortInfoRecord{EndPortLID: 1, PortInfo: info}),
		"PortInfoRecords":       many(&sa.PortInfoRecord{EndPortLID: 1, Port: 1, PortInfo: info}, 72),
		"longer records":        many(&sa.PortInfoRecord{EndPortLID: 1, Port: 1, PortInfo: info}, 88),
		"SMInfoRecord":          single(ibmad.ClassSA, ibmad.MethodGetResp, &sa.SMInfoRecord{SMInfo: sm}),
		"SMInfoRecords":         many(&sa.SMInfoRecord{SMInfo: sm}, 32),
		"ServiceRecords":        many(&sa.ServiceRecord{Key: [2]ibmad.Key{key, key}, Name: "name"}, 176),
	} {
		t.Run(name, func(t *testing.T) {
			// The file must be that of the same MAD with no keys, times aside.
			clean := p
			clean.Data = bytes.ReplaceAll(bytes.ReplaceAll(p.Data, secret, make([]byte, 8)), secret[:5], make([]byte, 5))
			if bytes.Equal(clean.Data, p.Data) {
				t.Fatal("the MAD has no key")
			}
			got, want := record(t, p), record(t, clean)
			for at := fileHeader; at < len(want); at += frameSize {
				if !bytes.Equal(got[at+madOffset:at+frameSize], want[at+madOffset:at+frameSize]) {
					t.Fatalf("frame at %d holds %x", at, got[at+madOffset:at+frameSize])
				}
			}
			offset := ibmad.Class(p.Data[1]).DataOffset()
			if m := mustRead(t, got)[0]; !bytes.HasPrefix(m.Data, clean.Data[offset:]) {
				t.Errorf("more than the keys was blanked: %x", m.Data)
			}

			// A capture by another program has the keys.
			if len(p.Data) <= ibmad.Size {
				copy(got[fileHeader+madOffset:], p.Data)
				if m := mustRead(t, got)[0]; bytes.Contains(append(m.ClassHeader, m.Data...), secret[:5]) {
					t.Errorf("read a key: %x %x", m.ClassHeader, m.Data)
				}
			}
		})
	}
}

// disk takes so many bytes, and is then full.
type disk struct {
	mu         sync.Mutex
	size, used int
}

func (d *disk) Write(b []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := min(len(b), d.size-d.used)
	if d.used += n; n < len(b) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestFailedWriteDoesNotStopTheSweep(t *testing.T) {
	for _, hosts := range []int{4, 400} { // within the buffer, and past it
		topology := sim.FatTree(hosts, 32)
		recorder := capture.Record(sim.New(topology).Attach(), &disk{size: 1000})
		client := ibmad.NewClient(recorder)
		subnet, err := smp.Discover(t.Context(), client)
		if err != nil || len(subnet.Nodes) != len(topology.Nodes) {
			t.Fatal(err)
		}
		if err := client.Close(); !errors.Is(err, syscall.ENOSPC) || !errors.Is(recorder.Err(), syscall.ENOSPC) {
			t.Errorf("%d hosts: got %v", hosts, err)
		}
	}
}

// A slow file holds up the requests only when it is far behind, and loses nothing.
// A request that waited for the file would time out, and its node pass for dead.
func TestSlowFileHoldsNothingUp(t *testing.T) {
	for size, want := range map[int]string{ibmad.Size: "", 257 << 20: "fell 256 MiB behind"} {
		synctest.Test(t, func(t *testing.T) {
			const packets = 10000
			reader, writer := io.Pipe()
			r := capture.Record(&script{}, writer)
			p := packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, nil)
			check(t, r.Send(p))
			time.Sleep(time.Second) // the writer is now stuck
			check(t, r.Send(ibmad.Packet{Data: make([]byte, size)}))
			for range packets - 2 {
				check(t, r.Send(p))
			}
			go func() { _ = writer.CloseWithError(r.Close()) }()
			n, err := io.Copy(io.Discard, reader)
			if want == "" && (err != nil || n != fileHeader+packets*frameSize) || want != "" && !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %d bytes, %v; want %q", n, err, want)
			}
		})
	}
}

func TestRecorderFlushesAndCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port, file := &script{}, &disk{size: 1 << 20}
		r := capture.Record(port, file)
		get := packet(ibmad.ClassPMA, ibmad.MethodGet, 0x12, nil)
		for frames := range 3 {
			time.Sleep(time.Second)
			synctest.Wait()
			if file.used != fileHeader+frames*frameSize {
				t.Errorf("after %d frames and a pause, the file has %d bytes", frames, file.used)
			}
			check(t, r.Send(get))
		}
		port.next = ibmad.Packet{Data: get.Data[:24], Lost: true}
		if p, err := r.Receive(); err != nil || !p.Lost {
			t.Errorf("got %+v, %v", p, err)
		}
		check(t, errors.Join(r.Close(), r.Close(), r.Send(get)))
		time.Sleep(time.Second)
		if file.used != fileHeader+3*frameSize || !port.closed || port.sent != 4 {
			t.Errorf("%d bytes, %+v", file.used, port)
		}
	})
}

// Whatever a transport delivers, the recording goes on and can be read.
func FuzzRecord(f *testing.F) {
	f.Add([]byte{})
	f.Add(packet(ibmad.ClassDirectedSMP, ibmad.MethodGetResp, 0x15, counting(64)).Data)
	f.Add(table(ibmad.ClassSA, 0x12, 72, counting(720)).Data)
	f.Add(table(0x32, 0x12, 0, counting(9)).Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var file bytes.Buffer
		r := capture.Record(&script{}, &file)
		check(t, errors.Join(r.Send(ibmad.Packet{Data: data}), r.Close()))
		if got := mustRead(t, file.Bytes()); len(got) > 1 || file.Len() < fileHeader+frameSize {
			t.Errorf("got %d messages in %d bytes", len(got), file.Len())
		}
	})
}

// BenchmarkRecord is the cost of one packet, without that of the file.
func BenchmarkRecord(b *testing.B) {
	r := capture.Record(&script{}, io.Discard)
	defer r.Close()
	p := packet(ibmad.ClassDirectedSMP, ibmad.MethodGet, 0x15, nil)
	b.ReportAllocs()
	for b.Loop() {
		_ = r.Send(p)
	}
}

// responding is a script that takes requests too.
type responding struct {
	script
	claimed bool
}

func (r *responding) Claim(ibmad.RequestKind) (ibmad.QP, error) { r.claimed = true; return 7, nil }
func (r *responding) Release(ibmad.RequestKind) error           { r.claimed = false; return nil }
func (r *responding) Respond(p ibmad.Packet) error              { return r.Send(p) }

func TestRequestsAndAnswersAreRecorded(t *testing.T) {
	var file bytes.Buffer
	port := &responding{script: script{next: packet(ibmad.ClassSA, ibmad.MethodReport, 2, nil)}}
	r := capture.Record(port, &file)
	if qp, err := r.Claim(ibmad.RequestKind{}); qp != 7 || err != nil || !port.claimed {
		t.Errorf("Claim gave %d, %v", qp, err)
	}
	_, err := r.Receive()
	check(t, errors.Join(err, r.Respond(packet(ibmad.ClassSA, ibmad.MethodReportResp, 2, nil)),
		r.Release(ibmad.RequestKind{}), r.Close()))
	got := mustRead(t, file.Bytes())
	if len(got) != 2 || got[0].To.LID != local.LID || got[1].From.LID != local.LID ||
		got[1].Method != ibmad.MethodReportResp || port.sent != 1 || port.claimed {
		t.Errorf("got %+v, and the port is %+v", got, port)
	}

	plain := capture.Record(&script{}, io.Discard)
	defer plain.Close()
	if _, err := plain.Claim(ibmad.RequestKind{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("on a plain transport: %v", err)
	}
}

func TestNilAndZero(t *testing.T) {
	for _, r := range []*capture.Recorder{{}, capture.Record(nil, io.Discard)} {
		_, receive := r.Receive()
		_, state := r.LocalPort()
		if receive == nil || state == nil || r.Send(ibmad.Packet{}) == nil || r.Respond(ibmad.Packet{}) == nil || r.Close() != nil {
			t.Error("a recorder with no transport works")
		}
	}
	if _, errs := readAll(nil); len(errs) != 1 || capture.Record(&script{}, nil).Close() == nil {
		t.Error("a nil reader or writer gives no error")
	}
}
