package sim

import (
	"cmp"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
)

// SMKey is the key that makes a query to the SA a trusted one. It is OpenSM's default.
const SMKey ibmad.Key = 1

// administrator is what the SA keeps for itself.
type administrator struct {
	key       ibmad.Key // of the enhanced trust model, or 0
	tableTime time.Duration
	busyUntil time.Time
	members   []sa.MCMemberRecord
	services  []sa.ServiceRecord

	subscriptions []subscription
	unanswered    map[ibmad.TID]bool // Reports
	onOldRoutes   bool               // see beforeLinkDown
}

// SetSAKey turns on NVIDIA's enhanced trust model, or with 0 turns it off. The key
// then stands in for [SMKey]. Without the key, the SA drops every query about
// nodes, ports or links, and every request for a table except the paths between one
// pair of ports.
func (s *Subnet) SetSAKey(key ibmad.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sa.key = key
}

// SetTableTime makes the SA take d for each table, one after the other, whether or not
// the sender still waits. Meanwhile it answers a Get, or a query for one path, at once.
func (s *Subnet) SetTableTime(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sa.tableTime = d
}

// query is a request to the SA for records of type R.
type query[R any] struct {
	*Subnet
	filter   R
	mask     sa.Mask
	modifier ibmad.Modifier
	trusted  bool
	single   bool // it is a Get

	// offer puts a record in the answer if it matches, and reports whether it did.
	offer  func(R) bool
	status sa.Status // set to refuse the query
}

// serveSA is the subnet administrator.
func (s *Subnet) serveSA(x *exchange) ibmad.Status {
	header := x.saHeader()
	clear(x.reply[ibmad.HeaderSize:])
	switch {
	case x.entry.end() != s.sm || header.SMKey != 0 && header.SMKey != cmp.Or(s.sa.key, SMKey):
		return noReply
	case s.sa.key != 0 && header.SMKey == 0 && x.needsTrust(header.Mask):
		return noReply
	case x.ClassVersion != sa.ClassVersion:
		return ibmad.StatusBadVersion
	case x.isSet() || x.Method == ibmad.MethodDelete:
		x.putSAHeader(header.Mask, 0, 0, false)
		return x.serveFrom(changeable)
	case x.Method != ibmad.MethodGet && x.Method != ibmad.MethodGetTable:
		return ibmad.StatusUnsupportedMethod
	}
	if s.sa.tableTime > 0 && x.asksForTable(header.Mask) {
		x.took = workOff(&s.sa.busyUntil, s.sa.tableTime)
	}
	s.indexed()
	return x.serveFrom(tables)
}

func (x *exchange) saHeader() (header sa.Header) {
	_ = header.UnmarshalBinary(x.request[ibmad.HeaderSize:]) // a MAD has room for it
	return header
}

// asksForTable reports whether a request is a GetTable, other than one for the paths of one pair of ports.
func (x *exchange) asksForTable(mask sa.Mask) bool {
	var p sa.PathRecord
	from, to := sa.MaskOf(&p, &p.SGID)|sa.MaskOf(&p, &p.SLID), sa.MaskOf(&p, &p.DGID)|sa.MaskOf(&p, &p.DLID)
	onePair := x.Attribute == p.AttributeID() && mask&from != 0 && mask&to != 0
	return x.Method == ibmad.MethodGetTable && !onePair
}

func (x *exchange) needsTrust(mask sa.Mask) bool {
	switch x.Attribute {
	case idOf[sa.NodeRecord](), idOf[sa.PortInfoRecord](), idOf[sa.LinkRecord]():
		return true
	}
	return x.asksForTable(mask)
}

// changeable has what a Set or Delete can change.
var changeable = []attribute{
	answer(serveInformInfo).onlyIf((*exchange).isSet), answer(serveMember), answer(serveService),
}

var tables = []attribute{
	table(listClassPortInfo), table(listPaths), table(listNodes), table(listPortInfo),
	table(listLinks), table(listSwitchInfo), table(listSMInfo), table(listLFTs),
	table(listMFTs), table(listSL2VL), table(listVLArb), table(listPKeys),
	table(listGUIDs), table(listGroups), table(listServices), table(listSubscriptions),
}

// table makes an attribute of a function that offers each record that may match.
func table[R any, P sa.Record[R]](list func(*query[R])) attribute {
	const maxTableSize = 256 << 20

	zero, _ := P(new(R)).AppendBinary(nil)
	padding := make([]byte, -len(zero)&7)
	stride := len(zero) + len(padding)
	return attribute{idOf[R, P](), func(x *exchange) ibmad.Status {
		header := x.saHeader()
		q := &query[R]{
			Subnet: x.subnet, mask: header.Mask, modifier: x.Modifier,
			trusted: header.SMKey != 0, single: x.Method == ibmad.MethodGet,
		}
		x.decode(P(&q.filter))
		mad, records, record := x.reply[:x.Class.DataOffset()], 0, new(R)
		q.offer = func(candidate R) bool {
			if *record = candidate; q.status != 0 || !sa.Match(&q.filter, q.mask, record) {
				return false
			}
			longer, err := P(record).AppendBinary(mad)
			switch records++; {
			case q.single && records > 1:
				q.status = sa.StatusTooManyRecords
			case err != nil || len(longer) > maxTableSize:
				q.status = sa.StatusNoResources
			default:
				mad = longer
				mad = append(mad, padding...)
			}
			return true
		}
		if list(q); q.status == 0 && q.single && records == 0 {
			q.status = sa.StatusNoRecords
		}
		switch {
		case q.status != 0:
			clear(x.reply[ibmad.HeaderSize:])
			records = 0
		case !q.single:
			x.reply = mad
		}
		x.putSAHeader(header.Mask, records, stride, !q.single && q.status == 0)
		return ibmad.Status(q.status)
	}}
}

// putSAHeader writes the header of a reply. A table gets the header of its first
// segment, as the kernel leaves it when it has joined the segments.
func (x *exchange) putSAHeader(mask sa.Mask, records, stride int, isTable bool) {
	const perSegment, overhead, rmppData = 200, 20, 1
	header := sa.Header{Mask: mask}
	if records > 0 {
		header.AttributeOffset = uint16(stride / 8)
	}
	if isTable {
		segments := max(ceilDiv(records*stride, perSegment), 1)
		header.RMPPVersion, header.RMPPType, header.Segment = 1, rmppData, 1
		header.RMPPActive, header.RMPPFirst, header.RMPPLast = true, true, segments == 1
		header.PayloadLength = uint32(records*stride + segments*overhead)
	}
	_, _ = header.AppendBinary(x.reply[:ibmad.HeaderSize]) // every value fits its field
}

// has reports whether the query selects by a field of its filter.
func has[R, F any](q *query[R], field *F) bool { return q.mask&sa.MaskOf(&q.filter, field) != 0 }

// manages reports whether the subnet manager can reach an end port, and has given it a LID.
func (s *Subnet) manages(p *port) bool {
	return p != nil && p.cabled == s.sm.cabled && p.info.LID.IsUnicast()
}

// ends yields the end ports that the SA knows or, if the query selects by the given
// field of its filter, the one with that LID. Any LID of a port stands for its base LID.
func (q *query[R]) ends(lid *ibmad.LID) func(yield func(*port) bool) {
	return func(yield func(*port) bool) {
		if has(q, lid) {
			if p := q.index.portOf(*lid); q.manages(p) {
				*lid = p.info.LID
				yield(p)
			}
			return
		}
		for p := range q.endPorts {
			if q.status != 0 || q.manages(p) && !yield(p) {
				return
			}
		}
	}
}

// ports yields the ports that belong to the end ports of [query.ends], and their LID.
func (q *query[R]) ports(lid *ibmad.LID) func(yield func(*port, ibmad.LID) bool) {
	return func(yield func(*port, ibmad.LID) bool) {
		for end := range q.ends(lid) {
			ports := end.behind()
			for i := range ports {
				if !yield(&ports[i], end.info.LID) {
					return
				}
			}
		}
	}
}

// behind returns the ports that an end port speaks for: itself, or all of its switch.
func (p *port) behind() []port {
	if p.node.isSwitch() {
		return p.node.ports
	}
	return p.node.ports[p.num:][:1]
}
