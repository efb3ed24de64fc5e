package testutil

import (
	"encoding/binary"
	"net"
	"sync"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/smp"
)

// Serve puts a subnet of package sim behind ibsim's sockets, so that our examples
// can be run on it: pass its Attach method. As on ibsim, clients sit on port 1 of a
// host, every packet has SL 0, and the SA's tables are cut.
func Serve(tb testing.TB, attach func() ibmad.Transport) Fabric {
	tb.Helper()
	s := &server{tb: tb, socket: newSocketName(), attach: attach}
	control, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: simsock.ServerControl(s.socket)})
	if err != nil {
		tb.Fatal(err)
	}
	s.running.Go(func() { s.serveControl(control) })
	tb.Cleanup(func() {
		control.Close()
		s.running.Wait()
	})
	return Fabric{Socket: s.socket}
}

type server struct {
	tb      testing.TB
	socket  string
	attach  func() ibmad.Transport
	running sync.WaitGroup
	slots   []slot // none is used twice
}

type slot struct {
	port ibmad.Transport
	conn *net.UnixConn
}

func (s *server) serveControl(control *net.UnixConn) {
	var message simsock.Control
	buffer := make([]byte, binary.Size(message))
	for {
		_, from, err := control.ReadFromUnix(buffer)
		if err != nil {
			break
		}
		_, _ = binary.Decode(buffer, binary.NativeEndian, &message) // the buffer has its size
		if err := s.answer(&message); err != nil {
			s.tb.Errorf("serve a simulated subnet: %v", err)
			message.Op = simsock.OpError
		}
		_, _ = binary.Encode(buffer, binary.NativeEndian, &message)
		from.Name += "\x00"                      // the read has cut it off
		_, _ = control.WriteToUnix(buffer, from) // the client may have gone
	}
	for _, slot := range s.slots {
		slot.conn.Close()
		slot.port.Close()
	}
}

// answer turns a request into its reply.
func (s *server) answer(message *simsock.Control) error {
	if message.Op == simsock.OpConnect {
		id := binary.NativeEndian.Uint32(message.Data[:])
		binary.NativeEndian.PutUint32(message.Data[:], uint32(len(s.slots)))
		return s.connect(id)
	}
	local, err := s.slots[message.Slot].port.LocalPort()
	var reply ibmad.Attribute
	switch message.Op {
	case simsock.OpNodeInfo:
		reply = &smp.NodeInfo{Type: smp.CA, NodeGUID: local.GID.GUID() - 1} // ibsim's rule for port 1
	case simsock.OpPortInfo:
		reply = &smp.PortInfo{GIDPrefix: local.GID.Prefix(), LID: local.LID, LMC: local.LMC, SMLID: local.SMLID}
	case simsock.OpPKeys:
		reply = &smp.PKeyBlock{PKeys: [32]ibmad.PKey{local.PKey}}
	default:
		return nil
	}
	if err == nil {
		_, err = reply.AppendBinary(message.Data[:0])
	}
	return err
}

func (s *server) connect(id uint32) error {
	conn, err := net.DialUnix("unixgram",
		&net.UnixAddr{Name: simsock.ServerData(s.socket, uint32(len(s.slots)))}, &net.UnixAddr{Name: simsock.ClientData(s.socket, id)})
	if err != nil {
		return err
	}
	added := slot{s.attach(), conn}
	s.slots = append(s.slots, added)
	s.running.Go(added.passRequests)
	s.running.Go(added.passReplies)
	return nil
}

func (s slot) passRequests() {
	var packet simsock.Packet
	for {
		var header ibmad.Header
		if _, err := s.conn.Read(packet[:]); err != nil || header.UnmarshalBinary(packet.MAD()) != nil {
			return
		}
		to := ibmad.Endpoint{LID: packet.Destination()}
		if !header.Class.IsSMP() {
			to.QP, to.QKey = ibmad.QP1, ibmad.GSIQKey
		}
		_ = s.port.Send(ibmad.Packet{Peer: to, Data: packet.MAD()}) // the client sees a timeout
	}
}

func (s slot) passReplies() {
	var packet simsock.Packet
	for reply, err := s.port.Receive(); err == nil; reply, err = s.port.Receive() {
		if !reply.Lost {
			packet.SetRequest(reply.Peer, reply.Data)
			_, _ = s.conn.Write(packet[:]) // the client may have gone
		}
	}
}
