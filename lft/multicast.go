package lft

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Multicast holds the multicast forwarding tables of a subnet's switches. To check
// them, see [WithMulticast]. They are safe to read from many goroutines.
type Multicast struct {
	g    *graph.Graph
	rows []*dump.MFT // by switch; nil where the table is not known
}

const (
	firstMLID                   = ibmad.MaxUnicastLID + 1
	mlidsPerBlock, portsPerMask = 32, 16
)

// ReadMulticast reads the multicast table of each switch, up to its MulticastFDBTop.
// It only reads. A switch that has no top has up to 16,383 entries to read. Given the
// subnet's groups, it is read only as far as the block of their highest MLID.
//
// A switch that fails gets no table, and the rest come with a
// [*smp.PartialError]. With any other error the tables are nil.
func ReadMulticast(
	ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, groups ...smp.MulticastGroup,
) (*Multicast, error) {
	const op = "read multicast tables"
	g, err := graph.New(subnet)
	if err != nil {
		return nil, err
	}
	last := ibmad.PermissiveLID - 1
	if len(groups) > 0 {
		highest := slices.Max(convert(groups, func(group smp.MulticastGroup) ibmad.LID { return group.MLID }))
		last = min(last, max(highest, firstMLID)|(mlidsPerBlock-1))
	}
	m, visit := &Multicast{g, make([]*dump.MFT, len(g.Switches))}, visitSwitches(client, g)
	err = visit.Pipe(ctx, func(s *smp.Sender) error {
		var blocks mftBlocks
		err := readVerified(s, func(info *smp.SwitchInfo) error { return blocks.read(s, info, last) })
		if err == nil {
			m.rows[s.Device.Index] = blocks.table(s.Device.End.Node)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return m, smp.Partial(op, visit.Holes())
}

// mftBlocks is a switch's multicast table as it is read.
type mftBlocks struct {
	mlids, positions int
	blocks           map[int]smp.MFTBlock // those that have an entry
}

// read reads the table up to its top or, if it has none, up to the last MLID.
func (b *mftBlocks) read(s *smp.Sender, info *smp.SwitchInfo, last ibmad.LID) error {
	if top := info.MulticastFDBTop; top >= firstMLID-1 { // a switch that has no top shows 0
		last = min(top, ibmad.PermissiveLID-1)
	}
	b.mlids = min(int(info.MulticastFDBCap), int(last)-int(firstMLID)+1)
	b.positions, b.blocks = int(s.Device.End.Node.NumPorts())/portsPerMask+1, map[int]smp.MFTBlock{}
	var block smp.MFTBlock
	request := func(i int) smp.Request {
		return smp.Request{Modifier: smp.MFTModifier(uint16(i/b.positions), uint8(i%b.positions)), Reply: &block}
	}
	return s.Send((b.mlids+mlidsPerBlock-1)/mlidsPerBlock*b.positions, request, func(i int, err error) error {
		if block != (smp.MFTBlock{}) {
			b.blocks[i] = block
		}
		return err
	})
}

func (b *mftBlocks) table(sw *smp.Node) *dump.MFT {
	table := &dump.MFT{Switch: sw.GUID}
	row := make([]smp.MFTBlock, b.positions) // the blocks that have the MLID at hand
	for i := range b.mlids {
		if i%mlidsPerBlock == 0 {
			for position := range row {
				row[position] = b.blocks[i/mlidsPerBlock*b.positions+position]
			}
		}
		var ports []ibmad.PortNum
		for position := range row {
			for mask := row[position].PortMasks[i%mlidsPerBlock]; mask != 0; mask &= mask - 1 {
				if port := position*portsPerMask + bits.TrailingZeros16(mask); port <= int(sw.NumPorts()) {
					ports = append(ports, ibmad.PortNum(port))
				}
			}
		}
		if ports != nil {
			table.Entries = append(table.Entries, dump.MFTEntry{MLID: firstMLID + ibmad.LID(i), Ports: ports})
		}
	}
	return table
}

// LoadMulticast reads any dump that [dump.ReadMFTs] takes. A switch that the file
// lacks has no entries, as OpenSM leaves those out. The warnings name the switches
// that the subnet lacks. A port that a switch lacks is an error, and so is a file
// that has none of the subnet's switches.
func LoadMulticast(r io.Reader, subnet *smp.Subnet) (m *Multicast, warnings []*dump.Error, err error) {
	g, err := graph.New(subnet)
	if err != nil {
		return nil, nil, err
	}
	tables, err := dump.ReadMFTs(r)
	if err != nil {
		return nil, nil, err
	}
	m = &Multicast{g, convert(g.Switches, func(v graph.Switch) *dump.MFT { return &dump.MFT{Switch: v.Node.GUID} })}
	for _, t := range tables {
		at := func(format string, args ...any) *dump.Error {
			return &dump.Error{File: t.File, Line: t.Line, Err: fmt.Errorf(format, args...)}
		}
		node := subnet.NodeByGUID(t.Switch)
		sw, ok := g.Find(node)
		if !ok {
			warnings = append(warnings, at("%w %v: its table is skipped", ErrUnknownSwitch, t.Switch))
			if len(warnings) == len(tables) {
				return nil, nil, at("%w for any switch of the subnet: is the file of another one?", ErrNoTable)
			}
			continue
		}
		for _, e := range t.Entries {
			if port := slices.Max(e.Ports); port > node.NumPorts() {
				return nil, nil, at("%s: MLID %v goes to port %d, but the last port is %d",
					nodeText(node), e.MLID, port, node.NumPorts())
			}
		}
		m.rows[sw] = t
	}
	return m, warnings, nil
}

// WriteMulticast writes tables as OpenSM writes opensm.mcfdbs, which [LoadMulticast]
// and ibdmchk read.
func WriteMulticast(w io.Writer, m *Multicast) error {
	if m == nil {
		return smp.ErrNoSubnet
	}
	return dump.WriteMFTs(w, m.Dump())
}

// MLIDs returns the multicast LIDs for which some switch has an entry, in rising order.
func (m *Multicast) MLIDs() []ibmad.LID {
	found := map[ibmad.LID]bool{}
	for _, t := range m.rows {
		if t != nil {
			for _, e := range t.Entries {
				found[e.MLID] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// Ports returns the ports to which a switch copies the packets for a multicast LID, in
// rising order. The switch may be of any discovery of the subnet.
func (m *Multicast) Ports(sw *smp.Node, mlid ibmad.LID) []ibmad.PortNum {
	i, ok := m.g.Find(sw)
	if !ok || m.rows[i] == nil {
		return nil
	}
	entries := m.rows[i].Entries
	at, ok := slices.BinarySearchFunc(entries, mlid, func(e dump.MFTEntry, mlid ibmad.LID) int {
		return cmp.Compare(e.MLID, mlid)
	})
	if !ok {
		return nil
	}
	return slices.Clone(entries[at].Ports)
}
