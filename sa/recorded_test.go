package sa_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// torus holds what OpenSM, under LASH on a 5x5 torus, answered to the requests of
// C programs on the host with LID 1.
const torus = "testdata/torus-lash"

var torusHost = ibmad.NewGID(ibmad.DefaultSubnetPrefix, 0x0002c903000001a1)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recorded(name string) []byte { return must(os.ReadFile(filepath.Join(torus, name))) }

// player is a transport that answers a request with a recorded reply, but only if
// it is the recorded request in every byte except the transaction ID.
type player struct {
	t       *testing.T
	replies chan []byte
	closed  chan struct{}
	edit    func(name string, reply []byte) []byte
	once    sync.Once
}

func play(t *testing.T, edit func(name string, reply []byte) []byte) *ibmad.Client {
	t.Helper()
	client := ibmad.NewClient(&player{t: t, replies: make(chan []byte, 8), closed: make(chan struct{}), edit: edit})
	t.Cleanup(func() { client.Close() })
	return client
}

func (p *player) Send(packet ibmad.Packet) error {
	for _, file := range must(filepath.Glob(filepath.Join(torus, "*.request"))) {
		name := strings.TrimSuffix(filepath.Base(file), ".request")
		request, reply := recorded(name+".request"), recorded(name+".response")
		copy(request[8:16], packet.Data[8:])
		copy(reply[8:16], packet.Data[8:])
		if bytes.Equal(request, packet.Data) {
			if p.edit != nil {
				reply = p.edit(name, reply)
			}
			p.replies <- reply
			return nil
		}
	}
	p.t.Errorf("no recorded request is %x", packet.Data)
	return errors.New("not recorded")
}

func (p *player) Receive() (ibmad.Packet, error) {
	select {
	case reply := <-p.replies:
		return ibmad.Packet{Data: reply}, nil
	case <-p.closed:
		return ibmad.Packet{}, ibmad.ErrClosed
	}
}

func (p *player) LocalPort() (ibmad.LocalPort, error) {
	return ibmad.LocalPort{Num: 1, GID: torusHost, LID: 1, SMLID: 1, PKey: ibmad.DefaultPKey}, nil
}

func (p *player) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// checkTable asks for a recorded table, and checks its length and that good holds
// for each record.
func checkTable[R any, P sa.Record[R]](t *testing.T, filter P, want int, good func(R) bool, options ...sa.Option) {
	t.Helper()
	records, err := sa.GetTable(t.Context(), play(t, nil), filter, options...)
	if err != nil || len(records) != want {
		t.Errorf("%T: %d records and %v, want %d", filter, len(records), err, want)
	}
	if i := slices.IndexFunc(records, func(r R) bool { return !good(r) }); i >= 0 {
		t.Errorf("%T: record %d is %+v", filter, i, records[i])
	}
}

func TestRecordedTables(t *testing.T) {
	subnet := must(dump.ReadTopology(bytes.NewReader(recorded("ibnetdiscover.txt"))))
	at := subnet.PortByLID

	checkTable(t, &sa.NodeRecord{}, 50, func(r sa.NodeRecord) bool {
		return r.PortGUID == at(r.LID).GUID && r.Description == at(r.LID).Node.Description
	})
	checkTable(t, &sa.PortInfoRecord{}, 25*37+25, func(r sa.PortInfoRecord) bool {
		return (r.State == smp.StateActive) == (r.Port == 0 || at(r.EndPortLID).Node.Port(r.Port).Peer != nil)
	})
	checkTable(t, &sa.LinkRecord{}, 150, func(r sa.LinkRecord) bool {
		return at(r.FromLID).Node.Port(r.FromPort).Peer == at(r.ToLID).Node.Port(r.ToPort)
	})
	checkTable(t, &sa.SwitchInfoRecord{}, 25, func(r sa.SwitchInfoRecord) bool {
		return at(r.LID).Node.Type == smp.Switch && r.LinearFDBTop == 50 && r.LinearFDBCap == 30720 && r.EnhancedPort0
	})
	checkTable(t, &sa.SMInfoRecord{}, 1, func(r sa.SMInfoRecord) bool { return r.GUID == at(r.LID).GUID && r.State == smp.SMMaster })
	checkTable(t, &sa.LFTRecord{}, 25, func(r sa.LFTRecord) bool {
		return r.Block == 0 && r.Ports[r.LID] == 0 && r.Ports[51] == smp.NoRoute
	})
	checkTable(t, &sa.GUIDInfoRecord{}, 125, func(r sa.GUIDInfoRecord) bool {
		return (r.GUIDs[0] == at(r.LID).GUID) == (r.Block == 0)
	})
	checkTable(t, &sa.PKeyRecord{}, 325, func(r sa.PKeyRecord) bool {
		return at(r.LID).Node.Port(r.Port) != nil && (r.PKeys[0] == ibmad.DefaultPKey) == (r.Block == 0)
	}, sa.WithSMKey(1))
	checkTable(t, &sa.SL2VLRecord{LID: 1}, 1, func(r sa.SL2VLRecord) bool { return r.LID == 1 && r.VLs[1] == 1 && r.VLs[15] == 7 })
	checkTable(t, &sa.VLArbRecord{LID: 1}, 4, func(r sa.VLArbRecord) bool {
		return r.LID == 1 && r.Port == 1 && (r.Block != smp.VLArbLowFirst || r.Entries[3] == smp.VLArbEntry{VL: 3, Weight: 4})
	})
	checkTable(t, &sa.MCMemberRecord{}, 1, func(r sa.MCMemberRecord) bool {
		return r.MGID.String() == "ff12:401b:ffff::ffff:ffff" && r.MLID == 0xc000 && r.QKey == 0xb1b &&
			r.MTUSelector == sa.Exactly && r.MTU == ibmad.MTU2048 && r.Rate.Gbps() == 10
	})
	checkTable(t, &sa.ServiceRecord{}, 0, nil)
	checkTable(t, &sa.PathRecord{SGID: torusHost, NumbPath: 1, Reversible: true}, 50, func(r sa.PathRecord) bool {
		return r.DGID.GUID() == at(r.DLID).GUID && r.SLID == 1 && r.Reversible &&
			r.RateSelector == sa.Exactly && (r.PacketLife == 0) == (r.DLID == 1)
	})

	info, err := sa.Get(t.Context(), play(t, nil), &ibmad.ClassPortInfo{})
	if err != nil || info.ClassVersion != sa.ClassVersion || info.CapabilityMask != 0x2602 {
		t.Errorf("ClassPortInfo is %+v, %v", info, err)
	}
}

// dumpedSLs returns the SLs of the paths from the host with LID 1, in OpenSM's dump.
func dumpedSLs() map[ibmad.LID]ibmad.SL {
	sls := map[ibmad.LID]ibmad.SL{}
	for block, err := range dump.ReadPaths(bytes.NewReader(recorded("opensm-path-records.dump"))) {
		if must(block, err).LID == 1 {
			for _, path := range block.Paths {
				sls[path.DLID] = path.SL
			}
		}
	}
	return sls
}

func TestRecordedSLsEqualThePathDump(t *testing.T) {
	client := play(t, nil)
	cache := sa.NewCache(client)
	if err := cache.Fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	want := dumpedSLs()
	for lid, sl := range want {
		if got, err := cache.SL(t.Context(), lid); got != sl || err != nil {
			t.Errorf("LID %d has SL %d, %v; want %d", lid, got, err, sl)
		}
	}
	if sent := client.Stats().Sent; len(want) != 50 || sent != 1 {
		t.Errorf("%d SLs took %d queries, want 50 and 1", len(want), sent)
	}
}

// topologyLines returns the lines of a topology file without its heading, sorted.
func topologyLines(text string) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "#") || line == ""
	})))
}

func topologyText(subnet *smp.Subnet) string {
	var text strings.Builder
	must(0, dump.WriteTopology(&text, subnet))
	_, rest, _ := strings.Cut(text.String(), "\n#\n") // after the line with the time
	return rest
}

func TestRecordedSubnetEqualsIbnetdiscover(t *testing.T) {
	client := play(t, nil)
	subnet, err := sa.ReadSubnet(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	got, want := topologyText(subnet), string(recorded("ibnetdiscover.txt"))
	if !slices.Equal(topologyLines(got), topologyLines(want)) {
		t.Errorf("the subnet is\n%s", got)
	}
	if changes := dump.Diff(must(dump.ReadTopology(strings.NewReader(want))), subnet); len(changes) > 0 {
		t.Errorf("it differs by %v", changes)
	}
	if sent := client.Stats().Sent; sent != 4 || subnet.Origin.GUID != torusHost.GUID() || subnet.Seen.IsZero() {
		t.Errorf("%d queries, from %v, at %v", sent, subnet.Origin, subnet.Seen)
	}
}

func TestTablesThatAreCutOrDisagree(t *testing.T) {
	const start = 56
	without := func(stride int) func([]byte) []byte {
		return func(reply []byte) []byte { return slices.Delete(reply, start+stride*7, start+stride*8) }
	}
	cut := func(reply []byte) []byte { return reply[:ibmad.Size] }
	for _, test := range []struct {
		name, table string
		edit        func([]byte) []byte
		partial     string // empty if there must be no subnet
	}{
		{"cut", "node", cut, ""},
		{"cut", "port-info", cut, ""},
		{"cut", "switch-info", cut, ""},
		{"cut at the end of a record", "link", cut, ""},
		{"one is gone", "node", without(112), "does not show the other end"},
		{"one is gone", "switch-info", without(24), "no SwitchInfo"},
		{"none", "port-info", func(reply []byte) []byte { return reply[:start] }, "no PortInfo"},
		{"none", "link", func(reply []byte) []byte { return reply[:start] }, "does not show the other end"},
		{"recabled", "link", func(reply []byte) []byte { reply[start+5] = 30; return reply }, "contradicts"},
		{"twice", "node", func(reply []byte) []byte { return append(reply, reply[start+112*7:][:112]...) }, "duplicate"},
	} {
		t.Run(test.table+" "+test.name, func(t *testing.T) {
			subnet, err := sa.ReadSubnet(t.Context(), play(t, func(name string, reply []byte) []byte {
				if name == test.table {
					return test.edit(reply)
				}
				return reply
			}))
			if test.partial == "" {
				if subnet != nil || !errors.Is(err, sa.ErrCut) {
					t.Fatalf("got a subnet (%t) and %v", subnet != nil, err)
				}
				return
			}
			partial, ok := errors.AsType[*smp.PartialError](err)
			if subnet == nil || !ok || !strings.Contains(errors.Join(partial.Unwrap()...).Error(), test.partial) {
				t.Fatalf("got a subnet (%t) and %v", subnet != nil, err)
			}
		})
	}
}

// FuzzReadSubnet writes bytes over the start of each recorded table.
func FuzzReadSubnet(f *testing.F) {
	f.Add(uint16(0), []byte{})
	f.Add(uint16(4), []byte{0, 1, 2, 255, 0, 0})
	f.Add(uint16(110), bytes.Repeat([]byte{2}, 300))
	f.Fuzz(func(t *testing.T, offset uint16, damage []byte) {
		subnet, err := sa.ReadSubnet(t.Context(), play(t, func(_ string, reply []byte) []byte {
			copy(reply[56+int(offset)%(len(reply)-56):], damage)
			return reply
		}))
		if subnet == nil {
			if err == nil {
				t.Fatal("no subnet, and no error")
			}
			return
		}
		for port := range subnet.Ports() {
			if port.Peer != nil && port.Peer.Peer != port {
				t.Fatalf("the cable at %v has one end", port)
			}
		}
	})
}
