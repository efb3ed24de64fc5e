package dump

import (
	"io"
	"strconv"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// CablingPlan says by name which ports should be cabled to each other. A cable may
// be listed from both ends.
type CablingPlan struct {
	Cables []PlannedCable
	File   string // where it was read
}

// PlannedCable is one row of a plan.
type PlannedCable struct {
	A    PlannedEnd `json:"a"`
	B    PlannedEnd `json:"b"`
	Line int        `json:"line,omitzero"` // 0 unless it is from a spreadsheet
}

// PlannedEnd is a port as a plan names it.
type PlannedEnd struct {
	// Node is any name that [smp.Subnet.FindNode] takes.
	Node string `json:"node"`
	// Port is a number or a label that [smp.Node.PortNumber] takes. For a host it can also
	// be a [smp.Node.DeviceName], with a port as in "mlx5_0/2", an interface from "ib0" on,
	// or empty if the host has one port. A number counts a host's adapters, if it has several.
	Port string `json:"port"`
	// GUID is that of the node or of its port, if the plan has one. It is used
	// only to choose among nodes that share the name.
	GUID ibmad.GUID `json:"-"`
}

// String returns the form "leaf-01[1/2/1]", safe to print.
func (e PlannedEnd) String() string { return words.Printable(e.Node + "[" + e.Port + "]") }

// NewCablingPlan returns the plan that a subnet follows.
func NewCablingPlan(subnet *smp.Subnet) *CablingPlan {
	end := func(p *smp.Port) PlannedEnd { return PlannedEnd{p.Node.Name(), strconv.Itoa(int(p.Num)), p.Node.GUID} }
	plan := &CablingPlan{}
	for cable := range subnet.Cables() {
		plan.Cables = append(plan.Cables, PlannedCable{A: end(cable.A), B: end(cable.B)})
	}
	return plan
}

// ReadCablingPlan reads a plan from a spreadsheet that was saved with commas,
// semicolons or tabs, or from any file that [ReadTopology] takes, with its errors.
//
// A spreadsheet has a row for each cable. Its header tells which columns hold the
// name and the port of each end, as in "Rack, From, From port, To, To port, Length".
// NVIDIA's point-to-point sheets, UFM's NDT files and NetBox's cable lists have such
// headers. With no header the ends are the first four columns. A name that is left empty
// beside a port is that of the row above. Titles, footers, empty rows and spare ports are
// passed over. A plan can have [MaxPorts] cables.
func ReadCablingPlan(r io.Reader) (*CablingPlan, error) {
	s := lines.NewScanner(r, lines.CablingPlan, lines.Topology, lines.Database)
	if !s.Is(lines.Topology) && !s.Is(lines.Database) {
		return readSheet(s)
	}
	db, err := readSubnetFile(s, nil)
	if db == nil {
		return nil, err
	}
	plan := NewCablingPlan(db.Subnet)
	plan.File = s.Name()
	return plan, err
}
