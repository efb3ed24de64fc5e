package umad

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

var partitions = files{"pkeys/0": "0x8001", "pkeys/1": "0x0000", "pkeys/2": "0x7fff", "pkeys/3": "0xffff", "pkeys/4": "0x0002"}

func TestSend(t *testing.T) {
	gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, 9)
	smi, plain, rmpp := fakeAgent{ibmad.QP0, false}, fakeAgent{ibmad.QP1, false}, fakeAgent{ibmad.QP1, true}
	tests := []struct {
		name    string
		class   ibmad.Class
		to      ibmad.Endpoint
		timeout time.Duration
		want    sent
		err     string
	}{
		{"directed SMP", ibmad.ClassDirectedSMP, ibmad.Endpoint{LID: 0xffff}, time.Second,
			sent{agent: smi, timeoutMS: 1000, lid: 0xffff}, ""},
		{"SMP", ibmad.ClassSMP, ibmad.Endpoint{LID: 0x1234, SL: 3}, 1500 * time.Microsecond,
			sent{agent: smi, timeoutMS: 2, lid: 0x1234}, ""},
		{"PMA", ibmad.ClassPMA, ibmad.Endpoint{LID: 0xbf01, SL: 15, QP: 1}, 1,
			sent{agent: plain, timeoutMS: 1, qp: 1, lid: 0xbf01, sl: 15, pkeyIndex: 3}, ""},
		{"SA", ibmad.ClassSA, ibmad.Endpoint{LID: 1, PKey: 0x7fff}, 0,
			sent{agent: rmpp, timeoutMS: 200, qp: 1, lid: 1, pkeyIndex: 3}, ""},
		{"vendor", 0x0a, ibmad.Endpoint{LID: 2, PKey: 0x0001}, 1 << 62, sent{agent: plain, timeoutMS: 1<<31 - 1, qp: 1, lid: 2}, ""},
		{"vendor with OUI", 0x32, ibmad.Endpoint{LID: 2, PKey: 0x8002}, 0,
			sent{agent: rmpp, timeoutMS: 200, qp: 1, lid: 2, pkeyIndex: 4}, ""},
		{
			"redirected", ibmad.ClassPMA, ibmad.Endpoint{LID: 2, QP: 0x123456, QKey: ibmad.GSIQKey, GID: gid}, 0,
			sent{agent: plain, timeoutMS: 200, qp: 0x123456, lid: 2, grh: true, gid: gid, pkeyIndex: 3}, "",
		},
		{"foreign partition", ibmad.ClassPMA, ibmad.Endpoint{LID: 2, PKey: 0x8003}, 0, sent{}, "not a member of partition 0x0003"},
		{"foreign Q_Key", ibmad.ClassPMA, ibmad.Endpoint{LID: 2, QP: 7, QKey: 5}, 0, sent{}, "Q_Key"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFakeHost()
			d := f.add("mlx5_0", 1, partitions)
			err := f.mustOpen(t, "", 0).Send(ibmad.Packet{Peer: test.to, Data: mad(test.class), Timeout: test.timeout})
			switch {
			case test.err != "":
				if err == nil || !strings.Contains(err.Error(), test.err) || len(d.sent) > 0 {
					t.Errorf("got %v and sent %d, want %q", err, len(d.sent), test.err)
				}
			case err != nil:
				t.Error(err)
			case d.last() != test.want || !bytes.Equal(d.sent[0][64:], mad(test.class)):
				t.Errorf("got %+v, want %+v", d.last(), test.want)
			}
		})
	}
}

// The kernel refuses a route that starts at another port with a bare EINVAL, and
// logs each one.
func TestRouteStartsAtTheOpenPort(t *testing.T) {
	for _, test := range []struct {
		port, firstHop ibmad.PortNum
		err            string
	}{
		{2, 2, ""},
		{2, 1, "route 0,1 does not start at mlx5_0 port 2: begin it with 0,2"},
		{0, 7, ""}, // a switch
	} {
		f := newFakeHost()
		d := f.add("mlx5_0", test.port)
		smp := mad(ibmad.ClassDirectedSMP)
		smp[7], smp[129] = 1, byte(test.firstHop)
		err := f.mustOpen(t, "", 0).Send(ibmad.Packet{Data: smp})
		if (err == nil) != (test.err == "") || (err == nil) != (len(d.sent) == 1) ||
			err != nil && !strings.Contains(err.Error(), test.err) {
			t.Errorf("%+v: got %v and sent %d", test, err, len(d.sent))
		}
	}
}

// Discovery asks for the local port, and needs no partition.
func TestLocalPortWithoutAPartition(t *testing.T) {
	f := newFakeHost()
	f.add("mlx5_0", 1, noSM, files{"pkeys/0": "0x0000"})
	port := f.mustOpen(t, "", 0)
	if got, err := port.LocalPort(); err != nil || got.Num != 1 || got.PKey != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := port.Send(ibmad.Packet{Data: mad(ibmad.ClassPMA)}); err == nil || !strings.Contains(err.Error(), "not a member") {
		t.Errorf("got %v", err)
	}
}

// Newer kernels hold back an agent's requests while 128 are unanswered.
func TestNoAgentHasTooManyOpenRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeHost()
		d := f.add("mlx5_0", 1)
		port := f.mustOpen(t, "", 0)
		send := func() {
			t.Helper()
			batch := slices.Repeat([]ibmad.Packet{{Data: mad(ibmad.ClassPMA), Timeout: 3 * time.Second}}, 7000)
			port.SendBatch(batch, func(_ ibmad.Packet, err error) { t.Fatal(err) })
		}
		send()
		files := append([]*fakeDevice{d}, d.again...)
		for _, file := range files {
			open := map[uint32]int{}
			for _, message := range file.sent {
				open[binary.NativeEndian.Uint32(message)]++
				file.deliver(message)
			}
			if most := slices.Max(slices.Collect(maps.Values(open))); most != 128 {
				t.Errorf("an agent has %d open requests", most)
			}
		}
		for range 7000 {
			if _, err := port.Receive(); err != nil {
				t.Fatal(err)
			}
		}
		agents := len(port.plain.all)
		send() // into the places of those that were answered
		time.Sleep(5 * time.Second)
		send() // and of those of which the kernel said nothing
		if len(files) != 2 || len(port.plain.all) != agents {
			t.Errorf("%d files, and %d agents where %d were enough", len(files), len(port.plain.all), agents)
		}
	})
}

func TestBatch(t *testing.T) {
	f := newFakeHost()
	d := f.add("mlx5_0", 1)
	batch := slices.Repeat([]ibmad.Packet{{Data: mad(ibmad.ClassPMA)}, {Data: mad(ibmad.ClassSMP)}}, 50)
	batch[70].Peer.PKey = 3
	var refused []ibmad.PKey
	f.mustOpen(t, "", 0).SendBatch(batch, func(p ibmad.Packet, _ error) { refused = append(refused, p.Peer.PKey) })
	if !slices.Equal(refused, []ibmad.PKey{3}) || len(d.sent) != 99 || d.writes != 3 {
		t.Errorf("refused %v, and sent %d in %d calls", refused, len(d.sent), d.writes)
	}
}

func TestAnswerGoesBackTheSameWay(t *testing.T) {
	f := newFakeHost()
	d := f.add("mlx5_0", 1, partitions)
	client := ibmad.NewClient(f.mustOpen(t, "", 0))
	kind := ibmad.RequestKind{Class: ibmad.ClassSA, Method: ibmad.MethodGet}
	listener, err := client.Listen(kind)
	if err != nil {
		t.Fatal(err)
	}
	claim, header := d.again[0], make([]byte, 64)
	header[23], header[29], header[30] = 9, 7, 5
	binary.NativeEndian.PutUint16(header[56:], 4)
	claim.deliver(append(header, mad(ibmad.ClassSA)...))
	request, err := listener.Next(t.Context())
	if err := errors.Join(err, listener.Answer(request, 0, nil, nil), listener.Close()); err != nil {
		t.Fatal(err)
	}
	want := (sent{agent: fakeAgent{ibmad.QP1, true}, qp: 9, lid: 7, sl: 5, pkeyIndex: 4})
	if claim.last() != want || claim.takes != kind || claim.open {
		t.Errorf("answered %+v, for %v; still open: %t", claim.last(), claim.takes, claim.open)
	}
	if _, err := client.LocalPort(); err != nil {
		t.Errorf("the port ended with its claim: %v", err)
	}
	for _, class := range []ibmad.Class{ibmad.ClassSMP, ibmad.ClassDirectedSMP, 0x32} {
		if _, err := client.Listen(ibmad.RequestKind{Class: class}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v: got %v", class, err)
		}
	}
}

func TestZeroPort(t *testing.T) {
	var port Port
	_, receive := port.Receive()
	_, local := port.LocalPort()
	_, claim := port.Claim(ibmad.RequestKind{})
	for i, err := range []error{receive, local, claim, port.Send(ibmad.Packet{}), port.Respond(ibmad.Packet{})} {
		if !errors.Is(err, ibmad.ErrClosed) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	if err := errors.Join(port.Release(ibmad.RequestKind{}), port.Close()); err != nil {
		t.Error(err)
	}
}

func TestPortThatNeedsAGID(t *testing.T) {
	f := newFakeHost()
	d := f.add("mlx5_0", 1, virtual, files{"gids/0": "fec0:0000:0000:0007:0002:c903:0000:0001"})
	d.needsGRH = true
	port := f.mustOpen(t, "", 0)
	if err := port.Send(ibmad.Packet{Peer: ibmad.Endpoint{LID: 1}, Data: mad(ibmad.ClassSA)}); err != nil {
		t.Fatal(err)
	}
	if got := d.last(); got.gid.String() != "fec0::7:200:0:0:2" || got.lid != 1 {
		t.Errorf("got %+v", got)
	}
	if err := port.Send(ibmad.Packet{Data: mad(ibmad.ClassPMA)}); !errors.Is(err, ibmad.ErrNeedsGID) {
		t.Errorf("got %v", err)
	}
}

func TestDefaultPKey(t *testing.T) {
	tests := []struct {
		name  string
		table files
		key   ibmad.PKey
		index uint16
	}{
		{"first", files{}, 0xffff, 0},
		{"full before limited", partitions, 0xffff, 3},
		{"limited, past a gap", files{"pkeys/0": "0x8001", "pkeys/1": "0x8000", "pkeys/2": "0x7fff"}, 0x7fff, 2},
		{"a tenant's port", files{"pkeys/0": "0x0000", "pkeys/1": "0x8005", "pkeys/2": "0x8006"}, 0x8005, 1},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFakeHost()
			d := f.add("mlx5_0", 1, test.table)
			port := f.mustOpen(t, "", 0)
			local, err := port.LocalPort()
			if err := errors.Join(err, port.Send(ibmad.Packet{Data: mad(ibmad.ClassSA)})); err != nil {
				t.Fatal(err)
			}
			if local.PKey != test.key || d.last().pkeyIndex != test.index {
				t.Errorf("got %v at %d", local.PKey, d.last().pkeyIndex)
			}
		})
	}
}

func TestFollowsTheSubnetManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeHost()
		d := f.add("mlx5_0", 2)
		port := f.mustOpen(t, "", 0)
		check := func(want ibmad.LocalPort) {
			t.Helper()
			if got, err := port.LocalPort(); got != want || err != nil {
				t.Errorf("got %+v, %v, want %+v", got, err, want)
			}
		}
		sendsAt := func(want uint16) {
			t.Helper()
			if err := port.Send(ibmad.Packet{Data: mad(ibmad.ClassPMA)}); err != nil || d.last().pkeyIndex != want {
				t.Errorf("sent at index %d, %v, want %d", d.last().pkeyIndex, err, want)
			}
		}
		want := ibmad.LocalPort{Num: 2, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, 0x0002c90300000001),
			LID: 26, LMC: 1, SMLID: 258, SMSL: 3, PKey: 0xffff}
		check(want)

		f.set("mlx5_0", 2, files{"lid": "0x40", "sm_lid": "0x7", "sm_sl": "0", "pkeys/0": "0x8001", "pkeys/1": "0x7fff"})
		want.LID, want.SMLID, want.SMSL, want.PKey = 64, 7, 0, 0x7fff
		check(want)

		f.reads = 0
		sendsAt(1)
		check(want)
		if f.reads != 6 {
			t.Errorf("a send and a LocalPort read %d files, want one for each field", f.reads)
		}

		f.set("mlx5_0", 2, files{"pkeys/0": "0xffff"})
		time.Sleep(pkeyLifetime)
		sendsAt(0)
	})
}

func TestLocalPortWithoutALID(t *testing.T) {
	f := newFakeHost()
	f.add("mlx5_0", 1, noSM)
	if got, err := f.mustOpen(t, "", 0).LocalPort(); err != nil || got.LID != 0 || got.SMLID != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestReceive(t *testing.T) {
	f := newFakeHost()
	splitPort(f)
	f.set("mlx5_0", 1, partitions)
	gsi, smi := f.devices["mlx5_0 port 1"], f.devices["smi0 port 2"]
	port := f.mustOpen(t, "", 0)
	if err := port.Send(ibmad.Packet{Peer: ibmad.Endpoint{PKey: 2}, Data: mad(ibmad.ClassPMA)}); err != nil {
		t.Fatal(err)
	}
	gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, 9)
	tests := []struct {
		name   string
		device *fakeDevice
		header func(h []byte)
		size   int
		want   ibmad.Packet
	}{
		{"SMP", smi, func(h []byte) { h[28], h[29] = 0xff, 0xff }, 256, ibmad.Packet{Peer: ibmad.Endpoint{LID: 0xffff}}},
		{"timeout", smi, func(h []byte) { binary.NativeEndian.PutUint32(h[4:], 110) }, 24, ibmad.Packet{Lost: true}},
		{"table", gsi, func(h []byte) {
			h[23], h[28], h[29], h[30] = 1, 1, 2, 5
			binary.NativeEndian.PutUint16(h[56:], 3)
		}, 128056, ibmad.Packet{Peer: ibmad.Endpoint{LID: 258, SL: 5, QP: 1, QKey: ibmad.GSIQKey}}},
		{"empty table, with a GID and a partition", gsi, func(h []byte) {
			h[23], h[32] = 1, 1
			copy(h[36:], gid[:])
			binary.NativeEndian.PutUint16(h[56:], 4)
		}, 56, ibmad.Packet{Peer: ibmad.Endpoint{QP: 1, QKey: ibmad.GSIQKey, PKey: 2, GID: gid}}},
	}
	for _, test := range tests {
		header, data := make([]byte, 64), bytes.Repeat([]byte{1, 2, 3, 4}, test.size/4)
		test.header(header)
		test.device.deliver(append(header, data...))
		got, err := port.Receive()
		if err != nil || got.Peer != test.want.Peer || got.Lost != test.want.Lost || !bytes.Equal(got.Data, data) {
			t.Errorf("%s: got %d bytes from %+v, lost %t, %v", test.name, len(got.Data), got.Peer, got.Lost, err)
		}
	}
	if local, _ := port.LocalPort(); local.Num != 2 {
		t.Errorf("SMPs leave by port 2, and LocalPort says %d", local.Num)
	}
}

func TestEnd(t *testing.T) {
	tests := []struct {
		name string
		end  func(*Port, *fakeDevice)
		want error
	}{
		{"closed", func(p *Port, _ *fakeDevice) { _ = p.Close() }, ibmad.ErrClosed},
		{"half a pair removed", func(_ *Port, smi *fakeDevice) { smi.change(func() { smi.gone = true }) }, ErrRemoved},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeHost()
				splitPort(f)
				port := f.mustOpen(t, "", 0)
				waiting := make(chan error)
				go func() {
					_, err := port.Receive()
					waiting <- err
				}()
				synctest.Wait()
				test.end(port, f.devices["smi0 port 2"])
				first := <-waiting
				_, again := port.Receive()
				_, local := port.LocalPort()
				for _, err := range []error{first, again, local, port.Send(ibmad.Packet{Data: mad(ibmad.ClassPMA)})} {
					if !errors.Is(err, test.want) {
						t.Errorf("got %v, want %v", err, test.want)
					}
				}
			})
		})
	}
}

func TestCloseWithUnreadReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeHost()
		d := f.add("mlx5_0", 1)
		port := f.mustOpen(t, "", 0)
		for range 1000 {
			d.deliver(make([]byte, 320))
		}
		synctest.Wait()
		if err := errors.Join(port.Close(), port.Close()); err != nil {
			t.Error(err)
		}
		if _, err := port.Receive(); !errors.Is(err, ibmad.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

// BenchmarkLocalPort reads real files, so it has the cost of the system calls
// but not that of a driver.
func BenchmarkLocalPort(b *testing.B) {
	f := newFakeHost()
	f.add("mlx5_0", 1)
	dir := b.TempDir()
	if err := os.CopyFS(dir, f); err != nil {
		b.Fatal(err)
	}
	port := f.mustOpen(b, "", 0)
	port.host.sysfs = os.DirFS(dir)
	for b.Loop() {
		if _, err := port.LocalPort(); err != nil {
			b.Fatal(err)
		}
	}
}
