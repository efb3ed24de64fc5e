package smp

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// The graph has cycles, so only a subnet marshals in full. Nodes and ports are
// short references, which suits the results that point at them.

// MarshalJSON returns a reference to the node: its name, type and guid.
func (n *Node) MarshalJSON() ([]byte, error) {
	if n == nil {
		return []byte("null"), nil
	}
	return append(jsonText("{").node(n), '}'), nil
}

// MarshalJSON returns a reference to the port: node, node_guid, port, port_guid
// and lid.
func (p *Port) MarshalJSON() ([]byte, error) { return jsonText(nil).portRef(p), nil }

// MarshalJSON returns the origin, and each node with its ports. A port with a
// cable has its link, its [Port.BestLink] and a reference to its peer. No key is
// included, nor an LMC that is not known.
func (s *Subnet) MarshalJSON() ([]byte, error) {
	if s == nil {
		return nil, ErrNoSubnet
	}
	const usualSize = 300 // of a node, or of a port
	count := len(s.Nodes)
	for range s.Ports() {
		count++
	}
	b := make(jsonText, 0, count*usualSize).raw("{")
	if s.Origin != nil {
		b = b.key("origin").portRef(s.Origin)
	}
	b = b.key("nodes").raw("[")
	for _, n := range s.Nodes {
		b = b.next().raw("{").node(n).str("description", n.Description.String()).guid("system_guid", n.SystemGUID)
		b = b.number("vendor_id", uint64(n.VendorID)).number("device_id", uint64(n.DeviceID))
		b = b.number("num_ports", uint64(n.NumPorts())).key("ports").raw("[")
		for p := range n.Ports() {
			b = b.next().portDetail(p, !s.LMCUnknown)
		}
		b = b.raw("]}")
	}
	return b.raw("]}"), nil
}

// jsonText builds JSON, since reflection takes most of a second for a large subnet.
type jsonText []byte

func (b jsonText) node(n *Node) jsonText {
	return b.str("name", n.Name()).str("type", n.Type.String()).guid("guid", n.GUID)
}

func (b jsonText) port(p *Port) jsonText {
	return b.number("port", uint64(p.Num)).guid("port_guid", p.GUID).number("lid", uint64(p.LID()))
}

func (b jsonText) portRef(p *Port) jsonText {
	if p == nil || p.Node == nil {
		return b.raw("null")
	}
	return b.raw("{").str("node", p.Node.Name()).guid("node_guid", p.Node.GUID).port(p).raw("}")
}

func (b jsonText) portDetail(p *Port, withLMC bool) jsonText {
	b = b.raw("{").port(p)
	if withLMC {
		b = b.number("lmc", uint64(p.LMC()))
	}
	if state := p.Info.State; state != 0 {
		b = b.str("state", state.String())
	}
	if state := p.Info.PhysState; state != 0 {
		b = b.str("phys_state", state.String())
	}
	if p.Peer == nil {
		return b.raw("}")
	}
	link := p.Link()
	if link != (Link{}) {
		b = b.str("link", link.String())
	}
	if gbps := link.Gbps(); gbps != 0 {
		b = strconv.AppendFloat(b.key("gbps"), gbps, 'f', -1, 64)
	}
	if best := p.BestLink(); best != (Link{}) {
		b = b.str("best_link", best.String())
	}
	return b.key("peer").portRef(p.Peer).raw("}")
}

func (b jsonText) raw(s string) jsonText { return append(b, s...) }

// next adds the comma that all but the first of an object or a list need.
func (b jsonText) next() jsonText {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return b.raw(",")
}

func (b jsonText) key(key string) jsonText { return b.next().raw(`"`).raw(key).raw(`":`) }

func (b jsonText) number(key string, n uint64) jsonText { return strconv.AppendUint(b.key(key), n, 10) }

func (b jsonText) guid(key string, guid ibmad.GUID) jsonText {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], uint64(guid))
	return append(hex.AppendEncode(b.key(key).raw(`"0x`), bytes[:]), '"')
}

func (b jsonText) str(key, s string) jsonText {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(strings.Clone(s)) // never fails; the copy keeps s off the heap
			return append(b.key(key), quoted...)
		}
	}
	return b.key(key).raw(`"`).raw(s).raw(`"`)
}

// MarshalJSON returns a reference to the node, the port's number unless it is 0,
// and the cause as text.
func (e *NodeError) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Node  *Node         `json:"node"`
		Port  ibmad.PortNum `json:"port,omitzero"`
		Error string        `json:"error"`
	}{e.Node, e.Port, fmt.Sprint(e.Err)})
}
