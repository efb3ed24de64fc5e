package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// changeChecks has, for some kinds, what to add to their findings when the facts have
// Earlier ones. Each gets the findings so far, and returns all.
var changeChecks = map[Kind]func(*changes, []Finding) []Finding{
	MissingLink:    (*changes).lostLinks,
	MissingAdapter: (*changes).lostAdapters,
	Cabling:        (*changes).recabled,
	SlowLink:       (*changes).slowed,
	Firmware:       (*changes).newFirmware,
}

// withChanges makes a check also judge what has changed since Facts.Earlier.
func withChanges(check Check) Check {
	run, addChanges := check.Run, changeChecks[check.Kind]
	if addChanges == nil {
		return check
	}
	check.Run = func(f *Facts) ([]Finding, error) {
		found, err := run(f)
		if f.Earlier == nil {
			return found, err
		}
		if unfit := f.checkEarlier(); unfit != nil {
			return found, cmp.Or(err, incomplete(unfit))
		}
		if check.Kind != Cabling || f.Plan == nil { // the check has run in part, unless its plan was of no use
			err = incomplete(err)
		}
		return addChanges(newChanges(f), found), err
	}
	return check
}

// checkEarlier returns why the facts cannot be compared with the Earlier ones, or nil.
func (f *Facts) checkEarlier() error {
	before := f.Earlier
	inBoth := func(n *smp.Node) bool { return before.Subnet.OwnNode(n) != nil }
	switch {
	case f.isCutOff():
		return errors.New("nothing can be compared with the earlier facts while our own port leads nowhere")
	case !slices.ContainsFunc(f.Subnet.Nodes, inBoth):
		return errors.New("the earlier facts are of another subnet: the two have no node in common")
	case f.isLive() && before.Taken.After(f.Taken):
		return fmt.Errorf("the earlier facts are the later ones, by %v", before.Taken.Sub(f.Taken).Round(time.Millisecond))
	}
	return nil
}

// changes is how a subnet differs from what it was.
type changes struct {
	*Facts
	list   map[dump.ChangeKind][]dump.Change
	unread map[*smp.Port]bool
	since  string // as in "since 2026-03-01 04:00 UTC"
}

func newChanges(f *Facts) *changes {
	c := &changes{
		Facts: f, list: map[dump.ChangeKind][]dump.Change{}, unread: f.unreadPorts(), since: "since the earlier file",
	}
	for _, change := range dump.Diff(f.Earlier.Subnet, f.Subnet) {
		c.list[change.Kind] = append(c.list[change.Kind], change)
	}
	if f.Earlier.isLive() {
		c.since = "since " + f.Earlier.Taken.UTC().Format(timeFormat)
	}
	return c
}

const timeFormat = "2006-01-02 15:04 MST"

// samePort returns a subnet's port for a port of an earlier or later discovery, or nil.
func samePort(subnet *smp.Subnet, p *smp.Port) *smp.Port {
	own, _ := subnet.Own(p)
	return own
}

func (c *changes) isLost(n *smp.Node) bool { return c.Subnet.OwnNode(n) == nil }

// recabled adds the cables that were moved, the modules that were swapped, and what is new.
func (c *changes) recabled(found []Finding) []Finding {
	var moved []Finding
	for _, change := range c.list[dump.Recabled] {
		was, is := change.Before, change.After
		if c.isLost(was.Peer.Node) { // its finding names what took its place
			continue
		}
		moved = append(moved, Finding{
			Severity: Warning, Port: is, Message: fmt.Sprintf("the cable was moved %s: it led to %v", c.since, was.Peer),
			Advice: "nothing, if that was meant; otherwise plug it back",
		})
	}
	return slices.Concat(mergeAtCables(found, moved), c.swappedModules(), c.added())
}

// mergeAtCables merges each finding in more into the error or warning that its cable
// already has. If there is none, it appends the finding.
func mergeAtCables(found, more []Finding) []Finding {
	at := map[*smp.Port]int{}
	for i, f := range found {
		if isCabled(f.Port) && len(f.Others) == 0 && f.Severity > Note {
			at[f.Port], at[f.Port.Peer] = i, i
		}
	}
	for _, f := range more {
		if i, has := at[f.Port]; has {
			found[i].takeIn(f, "; ")
		} else {
			found = append(found, f)
		}
	}
	return found
}

func (c *changes) added() (found []Finding) {
	var nodes []*smp.Node
	for _, change := range c.list[dump.NodeAdded] {
		if !change.Node.IsAggregationNode() {
			nodes = append(nodes, change.Node)
		}
	}
	if len(nodes) > 0 {
		found = append(found, Finding{
			Node: nodes[0], Others: firstPorts(nodes[1:]), Advice: "nothing", Figures: Figures{"nodes": float64(len(nodes))},
			Message: fmt.Sprintf("%s new %s: %s", words.Count(len(nodes), "node is", "nodes are"), c.since, listed(nodes)),
		})
	}
	var ports []*smp.Port
	for _, change := range c.list[dump.LinkAdded] {
		if p, before := change.After, c.Earlier.Subnet; before.OwnNode(p.Node) != nil && before.OwnNode(p.Peer.Node) != nil {
			ports = append(ports, p)
		}
	}
	if len(ports) > 0 {
		found = append(found, portsNote(ports, "has a new link "+c.since, "have new links "+c.since, "nothing"))
	}
	return found
}

func (c *changes) swappedModules() (found []Finding) {
	before, swaps := map[*smp.Port]*mlx.Module{}, map[*smp.Port][2]string{}
	for port, told := range c.Earlier.devicePorts() {
		before[samePort(c.Subnet, port)] = told.Module
	}
	for port, told := range c.devicePorts() {
		was, is := before[port], told.Module
		if was == nil || is == nil || was.SerialNumber == "" || is.SerialNumber == "" || was.SerialNumber == is.SerialNumber {
			continue
		}
		// The two ends of one cable have one serial number.
		if swaps[port] = [2]string{was.SerialNumber, is.SerialNumber}; swaps[port] != swaps[port.Peer] {
			name := func(m *mlx.Module) string { return strings.TrimSpace(m.PartNumber + " " + m.SerialNumber) }
			found = append(found, Finding{
				Port: port, Advice: "nothing, if that was meant",
				Message: fmt.Sprintf("its module was swapped %s, from %s to %s", c.since, name(was), name(is)),
			})
		}
	}
	return found
}

// slowed adds the links that were faster, whatever their ports have enabled now.
func (c *changes) slowed(found []Finding) []Finding {
	linkAt := func(p *smp.Port) smp.Link { return smp.Cable{A: p, B: p.Peer}.Link() }
	var slowed []Finding
	for _, change := range c.list[dump.Slowed] {
		was, is := linkAt(change.Before), linkAt(change.After)
		slowed = append(slowed, Finding{
			Severity: Warning, Port: change.After, Advice: retrain, Figures: rateFigures(is, was),
			Message: fmt.Sprintf("it has slowed from %v to %v %s", was, is, c.since),
		})
	}
	return mergeAtCables(found, slowed)
}

// newFirmware adds a note for each step from one version to another.
func (c *changes) newFirmware(found []Finding) []Finding {
	before := make(map[ibmad.GUID]mlx.Version, len(c.Earlier.Devices))
	for _, d := range c.Earlier.Devices {
		before[d.GUID] = d.Firmware.Version
	}
	changed := slices.DeleteFunc(slices.Clone(c.Devices), func(d *mlx.Device) bool {
		was, is := before[d.GUID], d.Firmware.Version
		return was == is || was == mlx.Version{} || is == mlx.Version{} || c.Subnet.NodeByGUID(d.GUID) == nil
	})
	step := func(d *mlx.Device) [2]mlx.Version { return [2]mlx.Version{before[d.GUID], d.Firmware.Version} }
	for _, same := range lists.Group(changed, step) {
		nodes := lists.Map(same, func(d *mlx.Device) *smp.Node { return c.Subnet.NodeByGUID(d.GUID) })
		found = append(found, Finding{
			Node: nodes[0], Others: firstPorts(nodes[1:]), Advice: "nothing, if that was meant",
			Figures: Figures{"devices": float64(len(nodes))},
			Message: fmt.Sprintf("the firmware has changed from %v to %v %s, on %s", before[same[0].GUID],
				same[0].Firmware.Version, c.since, listed(nodes)),
		})
	}
	return found
}
