package sim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

var commandForm = regexp.MustCompile(`^\w+\s*(?:"([^"]*)"|([^\s"\[]+))\s*(?:\[\s*(\w+)\s*\])?\s*(.*)$`)

// Command carries out one of these lines of ibsim's console:
//
//	Unlink "leaf-01"[3]
//	ReLink "leaf-01"[3]
//	PerformanceSet "H-0002c90300100010"[1] PortCounters.SymbolErrorCounter=7
//	PerformanceSet "leaf-01"[3] PortVLXmitWaitCounters.PortVLXmitWait2=7
//
// A node goes by its description, or by its ID in a file from ibnetdiscover. With no
// port, Unlink and ReLink take all its cables. Blank lines and comments do nothing.
func (s *Subnet) Command(line string) error {
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	if line == "" || line[0] == '#' {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	word := line[:len(line)-len(strings.TrimLeftFunc(line, unicode.IsLetter))]
	commands := map[string]func([]*port, string) error{
		"unlink": s.unlink, "relink": s.relink, "performanceset": performanceSet,
	}
	run := commands[strings.ToLower(word)]
	parts := commandForm.FindStringSubmatch(line)
	if run == nil || parts == nil || word == line {
		return fmt.Errorf(`%q is not a command: want Unlink, ReLink or PerformanceSet, and then "NODE"[PORT]`, line)
	}
	ports, err := s.portsNamed(parts[1]+parts[2], parts[3])
	if err == nil {
		rest, _, _ := strings.Cut(parts[4], "#")
		err = run(ports, strings.TrimSpace(rest))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", word, err)
	}
	return nil
}

// nodeID returns the name that ibnetdiscover gives a node.
func nodeID(n *smp.Node) string {
	letter := map[smp.NodeType]string{smp.CA: "H", smp.Switch: "S", smp.Router: "R"}[n.Type]
	return fmt.Sprintf("%s-%016x", letter, uint64(n.GUID))
}

// nodeNamed returns the one node with this ID or description.
func (s *Subnet) nodeNamed(name string) (*node, error) {
	if s.topology == nil {
		return nil, smp.ErrNoSubnet
	}
	if _, digits, _ := strings.Cut(name, "-"); len(digits) == 16 {
		guid, _ := ibmad.ParseGUID("0x" + digits)
		if spec := s.topology.NodeByGUID(guid); spec != nil && strings.EqualFold(nodeID(spec), name) {
			return s.node(spec), nil
		}
	}
	spec, err := s.topology.FindNode(name)
	if err != nil {
		return nil, err
	}
	return s.node(spec), nil
}

// attachmentAt returns the port at which a client attaches: one of the named node, or the origin if
// the name is empty. It is nil if there is no such node.
func (s *Subnet) attachmentAt(name string) *port {
	if name == "" {
		return s.origin()
	}
	if n, err := s.nodeNamed(name); err == nil {
		for p := range n.spec.Ports() {
			return s.port(p)
		}
	}
	return nil
}

// portsNamed returns a node's port with this number or, with no number, all its ports.
func (s *Subnet) portsNamed(name, number string) (ports []*port, err error) {
	n, err := s.nodeNamed(name)
	if err != nil {
		return nil, err
	}
	if number == "" {
		for i := range n.ports[1:] {
			ports = append(ports, &n.ports[1+i])
		}
		return ports, nil
	}
	num, err := cnumber.Parse(number, 8)
	if err != nil || n.port(uint32(num)) == nil {
		return nil, fmt.Errorf("%v has no port %s", n.spec, number)
	}
	return []*port{n.port(uint32(num))}, nil
}

// chosen returns the ports of a command for which fits is true. It is an error if there are none.
func chosen(ports []*port, rest, lacking string, fits func(*port) bool) ([]*port, error) {
	ports = slices.DeleteFunc(ports, func(p *port) bool { return !fits(p) })
	switch {
	case rest != "":
		return nil, fmt.Errorf("%q follows the port", rest)
	case len(ports) == 0:
		return nil, errors.New(lacking)
	}
	return ports, nil
}

func (s *Subnet) unlink(ports []*port, rest string) error {
	ports, err := chosen(ports, rest, "no cable is plugged in there", func(p *port) bool { return p.peer != nil })
	for _, p := range ports {
		s.unplug(p)
	}
	return err
}

func (s *Subnet) relink(ports []*port, rest string) error {
	ports, err := chosen(ports, rest, "no cable was pulled there",
		func(p *port) bool { return p.peer == nil && p.spec.Peer != nil })
	for _, p := range ports {
		s.plug(p, s.port(p.spec.Peer))
	}
	return err
}

func performanceSet(ports []*port, setting string) error {
	name, number, _ := strings.Cut(setting, "=")
	attribute, field, _ := strings.Cut(strings.TrimSpace(name), ".")
	if len(ports) != 1 || field == "" {
		return errors.New(`want "NODE"[PORT] ATTRIBUTE.COUNTER=VALUE`)
	}
	count, err := cnumber.Parse(strings.TrimSpace(number), 64)
	if err != nil {
		return fmt.Errorf("%q: %w", strings.TrimSpace(number), err)
	}
	if strings.EqualFold(field, "PortMalformedPacketErrors") { // as ibsim spells it
		field = pma.PortMalformedPktErrors.String()
	}
	for _, t := range pma.Attributes() {
		if strings.EqualFold(t.Name, attribute) && layouts()[t.ID].set(ports[0], field, count) {
			return nil
		}
	}
	return fmt.Errorf("no counter is named %s.%s", attribute, field)
}
