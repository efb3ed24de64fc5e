package sim_test

import (
	"encoding/binary"
	"math/rand/v2"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// rawClient speaks the protocol as it is told to.
type rawClient struct {
	t             *testing.T
	control, data *net.UnixConn
	to            *net.UnixAddr
	slot          uint32
}

func dialRaw(t *testing.T, socket string, hello ...uint32) *rawClient {
	t.Helper()
	id := hello[0]
	control, err := net.DialUnix("unixgram", &net.UnixAddr{Name: simsock.ClientControl(socket, id)},
		&net.UnixAddr{Name: simsock.ServerControl(socket)})
	check(t, err)
	data, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: simsock.ClientData(socket, id)})
	check(t, err)
	c := &rawClient{t: t, control: control, data: data}
	t.Cleanup(c.die)
	reply := c.ask(0, simsock.OpConnect, hello...)
	equal(t, "the reply to Connect", reply.Op, simsock.OpConnect)
	c.slot = binary.NativeEndian.Uint32(reply.Data[:])
	c.to = &net.UnixAddr{Net: "unixgram", Name: simsock.ServerData(socket, c.slot)}
	return c
}

func (c *rawClient) die() {
	c.control.Close()
	c.data.Close()
}

func (c *rawClient) ask(slot uint32, op simsock.Op, words ...uint32) simsock.Control {
	message := simsock.Control{Magic: simsock.Magic, Slot: slot, Op: op}
	check(c.t, failure(binary.Encode(message.Data[:], binary.NativeEndian, words)))
	check(c.t, binary.Write(c.control, binary.NativeEndian, &message))
	check(c.t, binary.Read(c.control, binary.NativeEndian, &message))
	return message
}

func (c *rawClient) send(datagram []byte) { check(c.t, failure(c.data.WriteToUnix(datagram, c.to))) }

func nodeInfoRequest(t *testing.T, lid ibmad.LID) (packet simsock.Packet) {
	t.Helper()
	header := ibmad.Header{BaseVersion: 1, Class: ibmad.ClassSMP, ClassVersion: 1,
		Method: ibmad.MethodGet, Attribute: new(smp.NodeInfo).AttributeID()}
	mad, err := header.AppendBinary(nil)
	check(t, err)
	packet.SetRequest(ibmad.Endpoint{LID: lid}, mad)
	return packet
}

func TestServerReturnsDroppedRequests(t *testing.T) {
	s := sim.New(small())
	s.SetKeys(smp.Keys{ByPort: map[ibmad.GUID]ibmad.Key{s.Topology().PortByLID(3).GUID: 1}})
	s.Kill(s.Topology().PortByLID(4).Node)
	s.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: r.To.LID == 5, DropReply: r.To.LID == 6} })
	c := dialRaw(t, testutil.Serve(t, s).Socket, 1)
	for lid, dropped := range map[ibmad.LID]bool{2: false, 3: true, 4: true, 5: true, 6: true, 99: true} {
		packet := nodeInfoRequest(t, lid)
		c.send(packet[:])
		check(t, failure(c.data.Read(packet[:])))
		equal(t, "the status for LID "+lid.String(), binary.BigEndian.Uint32(packet[16:]) == 110, dropped)
		equal(t, "a response", ibmad.Method(packet.MAD()[3]).IsResponse(), !dropped)
	}
}

func TestServerCutsTables(t *testing.T) {
	client := testutil.Serve(t, sim.New(small())).Client(t)
	is(t, "all paths", failure(sa.GetTable(t.Context(), client, &sa.PathRecord{SLID: 1})), sa.ErrCut)
	equal(t, "one path", len(table(t, client, &sa.PathRecord{SLID: 1, DLID: 2})), 1)
}

func TestServerAttachesAtAnyNode(t *testing.T) {
	topology := sim.Random(1, 3, 12)
	fabric := testutil.Serve(t, sim.New(topology))
	for _, n := range topology.Nodes {
		for _, fabric.Host = range []string{n.Name(), testutil.NodeID(n)} {
			origin := fabric.Discover(t).Origin
			equal(t, fabric.Host, origin.Node.GUID, n.GUID)
			local, err := fabric.Client(t).LocalPort()
			check(t, err)
			equal(t, "its GUID", local.GID.GUID(), origin.GUID)
		}
	}
	_, err := ibsim.Dial(fabric.Socket, "nobody")
	equal(t, "a node that is not there is refused", err != nil, true)
}

func TestDeadClientsFreeTheirSlots(t *testing.T) {
	fabric := testutil.Serve(t, sim.New(small()))
	for id := range uint32(300) {
		c := dialRaw(t, fabric.Socket, id)
		equal(t, "slot", c.slot, 0)
		c.die()
	}
}

// A child holds copies of our sockets from its fork until its exec.
func TestClientsComeAndGoWhileProgramsStart(t *testing.T) {
	fabric := testutil.Serve(t, sim.New(small()))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 200 {
			if err := exec.Command("true").Run(); err != nil {
				t.Error(err)
			}
		}
	}()
	defer func() { <-done }()
	for id := uint32(0); ; id++ {
		select {
		case <-done:
			return
		default:
		}
		c := dialRaw(t, fabric.Socket, id)
		c.ask(c.slot, simsock.OpDisconnect)
		c.die()
	}
}

func TestDeadManagerIsNone(t *testing.T) {
	s := sim.New(small())
	s.Unconfigure()
	fabric := testutil.Serve(t, s)
	isSM := func() bool { return fabric.Discover(t).Origin.Info.Capabilities.Has(smp.CapIsSM) }
	manager := dialRaw(t, fabric.Socket, 1)
	manager.ask(manager.slot, simsock.OpSetIsSM, 1)
	equal(t, "while it lives", isSM(), true)
	manager.die()
	equal(t, "once it is dead", isSM(), false)
}

func TestBadClientsCostOnlyThemselves(t *testing.T) {
	fabric := testutil.Serve(t, sim.New(small()))
	good, bad, deaf := fabric.Client(t), dialRaw(t, fabric.Socket, 1), dialRaw(t, fabric.Socket, 2)
	random := rand.NewChaCha8([32]byte{})
	for i := range 2000 {
		datagram := make([]byte, []int{0, 7, 80, simsock.PacketSize, 1000}[i%5])
		_, _ = random.Read(datagram)
		if i%2 == 0 { // a sound start, so that it reaches an agent
			packet := nodeInfoRequest(t, ibmad.LID(2+i%13))
			copy(datagram, packet[:36])
		}
		bad.send(datagram)
		check(t, failure(bad.control.Write(append(datagram, 0))))
	}
	for _, op := range []simsock.Op{simsock.OpDisconnect, simsock.OpSetIsSM, 99} {
		for _, slot := range []uint32{0, 200, 1 << 31} {
			equal(t, "another's slot", bad.ask(slot, op, 1).Op, simsock.OpError)
		}
	}
	equal(t, "another's ID", bad.ask(0, simsock.OpConnect, 2).Op, simsock.OpError)
	for range 2000 {
		packet := nodeInfoRequest(t, 2)
		deaf.send(packet[:])
	}
	equal(t, "the others", answering(t, good), "++++++++++++++")
}

func TestServerIsAtMostATenthEarly(t *testing.T) {
	const requests = 50
	for _, delay := range []time.Duration{50 * time.Microsecond, 200 * time.Microsecond} {
		s := sim.New(small())
		s.SetResponseTime(delay)
		client, began := testutil.Serve(t, s).Client(t), time.Now()
		for range requests {
			start := time.Now()
			check(t, ping(t, client, toLeaf1))
			if took := time.Since(start); took < delay-delay/10 {
				t.Fatalf("a reply came after %v of %v", took, delay)
			}
		}
		if took := time.Since(began); took < requests*delay-delay/10 {
			t.Errorf("the device did %d requests of %v in %v", requests, delay, took)
		}
	}
}

func TestVendorClassesGoToWhoAsksForThem(t *testing.T) {
	const ibping = 0x32
	s := sim.New(small())
	fabric := testutil.Serve(t, s)
	manager := dialRaw(t, fabric.Socket, 1)
	manager.ask(manager.slot, simsock.OpSetIsSM, 1)
	request := &ibmad.Request{To: ibmad.Endpoint{LID: 1}, Class: ibping, ClassVersion: 1, Method: ibmad.MethodGet}
	// OpenSM would crash on a class that it has not registered.
	is(t, "with only a manager there", failure(connect(t, s).Do(t.Context(), request)), ibmad.StatusUnsupportedAttribute)

	server := dialRaw(t, fabric.Socket, 2, 0, 1) // as with SIM_SET_ISSM
	done := make(chan error)
	go func() { done <- failure(connect(t, s).Do(t.Context(), request)) }()
	var packet, response simsock.Packet
	check(t, failure(server.data.Read(packet[:])))
	packet.MAD()[3] = byte(ibmad.MethodGetResp)
	response.SetRequest(packet.Source(), packet.MAD())
	server.send(response[:])
	check(t, <-done)
}

func TestWhatASilentManagerTookComesBack(t *testing.T) {
	s := sim.New(small())
	s.MoveSM(nil)
	socket := testutil.Serve(t, s).Socket
	manager, asker := dialRaw(t, socket, 1), dialRaw(t, socket, 2)
	manager.ask(manager.slot, simsock.OpSetIsSM, 1)
	methods := []ibmad.Method{ibmad.MethodGet, ibmad.MethodTrap}
	for i, method := range methods {
		header := ibmad.Header{BaseVersion: 1, Class: ibmad.ClassSMP, ClassVersion: 1,
			Method: method, TID: ibmad.TID(i), Attribute: new(smp.SMInfo).AttributeID()}
		mad, err := header.AppendBinary(nil)
		check(t, err)
		var packet simsock.Packet
		packet.SetRequest(ibmad.Endpoint{LID: s.Topology().Origin.LID()}, mad)
		asker.send(packet[:])
		for packet.MAD()[3] = 0; ibmad.Method(packet.MAD()[3]) != method; { // past the traps of the subnet itself
			check(t, failure(manager.data.Read(packet[:])))
		}
	}
	check(t, asker.data.SetReadDeadline(time.Now().Add(time.Minute)))
	for range methods {
		var packet simsock.Packet
		check(t, failure(asker.data.Read(packet[:])))
		equal(t, "timed out", packet.Dropped(), true)
	}
}
