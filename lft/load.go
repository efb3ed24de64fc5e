package lft

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// The causes of the warnings of [Load] and [LoadHops].
var (
	ErrUnknownSwitch = errors.New("unknown switch")
	ErrUnknownPort   = errors.New("unknown port GUID")
	ErrCollision     = errors.New("LID collision")
	ErrNoTable       = errors.New("no table")
)

// Load reads any dump that [dump.ReadLFTs] takes, and then does as [Fit]. A file
// that was cut short is an error.
func Load(r io.Reader, subnet *smp.Subnet) (t *Tables, warnings []*dump.Error, err error) {
	tables, ofFile, err := dump.ReadLFTs(r)
	if err != nil {
		return nil, nil, err
	}
	t, warnings, err = Fit(tables, subnet)
	return t, append(ofFile, warnings...), err
}

// Fit matches the tables of a dump to a subnet, as OpenSM's file engine does. An entry
// moves to the LID that its port GUID has now, with its offset under the LMC. An entry
// with no GUID, or an unknown one, keeps its LID, unless another entry moves to that
// LID. If two entries move to one LID, the last wins.
//
// The warnings name unknown ports, collisions, and the switches that only the
// file or only the subnet has. A port that a switch lacks is an error, and so is
// a file that has none of the subnet's switches. The tables may share their
// entries with the dump.
//
// If the subnet's LMC is unknown, the tables must show that it is as high as the
// LIDs allow. [Tables.Subnet] is then a copy that has it. Otherwise the error
// matches [smp.ErrUnknownLMC].
func Fit(tables []*dump.LFT, subnet *smp.Subnet) (t *Tables, warnings []*dump.Error, err error) {
	if subnet, err = settleLMC(subnet, tables); err != nil {
		return nil, nil, err
	}
	t = New(subnet)
	if err := t.g.Routable(); err != nil {
		return nil, nil, err
	}
	m := mover{loader: newLoader(t.g)}
	for _, table := range tables {
		sw, ok := m.open(table.Switch, table.File, table.Line)
		if !ok {
			continue
		}
		if err := table.CheckPorts(t.g.Switches[sw].Node.NumPorts()); err != nil {
			return nil, nil, err
		}
		if len(table.Ports) > int(ibmad.MaxUnicastLID)+1 {
			return nil, nil, fmt.Errorf("the table of switch %v has more entries than there are LIDs", table.Switch)
		}
		t.rows[sw] = m.move(table)
		m.checkHighPorts(&t.g.Switches[sw], t.rows[sw])
	}
	if err := m.finish(); err != nil {
		return nil, nil, err
	}
	return t, m.warnings, nil
}

// loader matches the switches and ports of a file with those of a subnet.
type loader struct {
	g        *graph.Graph
	warnings []*dump.Error
	opened   []bool // by switch
	warned   map[ibmad.GUID]bool
	file     string // of the table at hand
	line     int
}

func newLoader(g *graph.Graph) *loader {
	return &loader{g: g, opened: make([]bool, len(g.Switches)), warned: map[ibmad.GUID]bool{}}
}

func (l *loader) warn(format string, args ...any) {
	l.warnings = append(l.warnings, &dump.Error{File: l.file, Line: l.line, Err: fmt.Errorf(format, args...)})
}

// open starts on the table of a switch, and reports whether the subnet has it.
func (l *loader) open(guid ibmad.GUID, file string, line int) (int32, bool) {
	l.file, l.line = file, line
	sw, ok := l.g.Find(l.g.Subnet.NodeByGUID(guid))
	if !ok {
		l.warn("%w %v: its table is skipped", ErrUnknownSwitch, guid)
		return 0, false
	}
	l.opened[sw] = true
	return sw, true
}

// port returns the port with a GUID that a LID had, or nil.
func (l *loader) port(guid ibmad.GUID, lid ibmad.LID) *smp.Port {
	if guid == 0 {
		return nil
	}
	p := l.g.Subnet.PortByGUID(guid)
	if p == nil && !l.warned[guid] {
		l.warned[guid] = true
		l.warn("%w %v: its entries keep LID %d", ErrUnknownPort, guid, lid)
	}
	return p
}

// checkHighPorts warns of a table that looks as if dump_fts had left entries out.
func (l *loader) checkHighPorts(v *graph.Switch, table Table) {
	isHigh := func(port ibmad.PortNum) bool { return port > 127 && port != smp.NoRoute }
	if !isHigh(v.Node.NumPorts()) || slices.ContainsFunc(table, isHigh) {
		return
	}
	lacksRoute := func(e graph.EndPort) bool { return table.Port(e.Base) == smp.NoRoute }
	for p := range v.Node.Ports() {
		if isHigh(p.Num) && p.Peer != nil && slices.ContainsFunc(l.g.Hosts, lacksRoute) {
			l.warn("switch %v lacks routes, and has none by its ports above 127: "+
				"dump_fts and ibroute 44 leave those out, so take OpenSM's dump or read the switches", v.Node.GUID)
			return
		}
	}
}

func (l *loader) finish() error {
	l.line = 0
	if !slices.Contains(l.opened, true) {
		err := fmt.Errorf("%w for any switch of the subnet: is the file of another one?", ErrNoTable)
		return &dump.Error{File: l.file, Err: err}
	}
	var missing []*smp.Node
	for sw, opened := range l.opened {
		if !opened {
			missing = append(missing, l.g.Switches[sw].Node)
		}
	}
	if len(missing) > 0 {
		l.warn("%w for %s of the subnet, such as %v %q",
			ErrNoTable, words.Count(len(missing), "switch", "switches"), missing[0].GUID, missing[0])
	}
	return nil
}

// mover moves entries to today's LIDs. Most tables of a file share their
// destinations, so it works out the moves once for all of those.
type mover struct {
	*loader
	destinations []*dump.EndPort
	moves        []move // by the old LID
	still        bool   // no entry moves
	taken        []move // by the new LID, for the table at hand
}

type move struct {
	from, to ibmad.LID // to is 0 for an entry that is dropped
	byGUID   bool
}

func (m *mover) moveOf(lid ibmad.LID, dest *dump.EndPort) move {
	var p *smp.Port
	if dest != nil {
		p = m.port(dest.GUID, lid)
	}
	if p == nil {
		return move{lid, lid, false}
	}
	base, lids := p.LID(), ibmad.LID(min(p.LMC(), ibmad.MaxLMC).Count())
	to := base + lid&(lids-1)
	switch {
	case !base.IsUnicast() || !to.IsUnicast():
		to = 0
		if !m.warned[p.GUID] {
			m.warned[p.GUID] = true
			m.warn("the entries for %v are dropped: %w", p, ibmad.ErrNoLID)
		}
	case lid >= base && lid-base < lids:
		to = lid
	}
	return move{lid, to, true}
}

func (m *mover) prepare(t *dump.LFT) {
	if len(m.moves) >= len(t.Ports) && slices.Equal(m.destinations, t.Destinations) {
		return
	}
	m.destinations, m.moves, m.still = t.Destinations, m.moves[:0], true
	for i := range t.Ports {
		next := m.moveOf(ibmad.LID(i), t.Destination(ibmad.LID(i)))
		m.moves, m.still = append(m.moves, next), m.still && next.to == next.from
	}
}

func (m *mover) move(t *dump.LFT) Table {
	size := int(m.g.Subnet.MaxLID()) + 1
	m.prepare(t)
	if m.still && len(t.Replaced) == 0 {
		table := Table(t.Ports)
		return slices.Clip(table[:min(len(table), max(size, int(table.lastRouted())+1))]).grown(size)
	}
	table := Table{}.grown(size)
	m.taken = append(m.taken[:0], make([]move, max(size, len(t.Ports)))...)
	var collisions int
	var winner, loser move // of the first collision
	place := func(next move, port ibmad.PortNum) {
		if port == smp.NoRoute || next.to == 0 {
			return
		}
		before := m.taken[next.to]
		if before.byGUID && !next.byGUID {
			before, next, port = next, before, table[next.to]
		}
		if before.to != 0 && before.from != next.from { // the reader has warned of a repeated line
			collisions++
			if collisions == 1 {
				winner, loser = next, before
			}
		}
		table = table.grown(int(next.to) + 1)
		table[next.to], m.taken[next.to] = port, next
	}
	for _, e := range t.Replaced {
		if next := m.moveOf(e.LID, e.Destination); int(e.LID) < len(t.Ports) && next.to != m.moves[e.LID].to {
			place(next, e.Port)
		}
	}
	for lid, port := range t.Ports {
		place(m.moves[lid], port)
	}
	if collisions > 0 {
		m.warn("switch %v: %w: the entry for LID %d takes LID %d from that for LID %d (%s lost in all)",
			t.Switch, ErrCollision, winner.from, winner.to, loser.from, words.Count(collisions, "entry", "entries"))
	}
	return table
}
