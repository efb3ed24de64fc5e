package smp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// A Quantum switch has 40 ports, and a Quantum-2 switch has 32 cages with two ports each.
const (
	quantum       = 0xd2f0
	quantumPorts  = 40
	quantum2      = 0xd2f2
	quantum2Cages = 32
)

// portParts returns into how many parts each port of a Quantum-2 switch is split.
func (n *Node) portParts() int { return max(int(n.NumPorts())/(2*quantum2Cages), 1) }

// Label returns what the port is called on the front of its device. On a Quantum-2
// switch that is ASIC/cage/port, such as "1/2/1" for port 3, with a fourth part if
// the ports are split. Elsewhere it is the port's number.
func (p *Port) Label() string {
	if !p.onSwitch() || p.Node.DeviceID != quantum2 || p.Num == 0 || int(p.Num) > 2*quantum2Cages*p.Node.portParts() {
		return strconv.Itoa(int(p.Num))
	}
	i, parts := int(p.Num)-1, p.Node.portParts()
	label := fmt.Sprintf("1/%d/%d", i/parts/2+1, i/parts%2+1)
	if parts > 1 {
		label += "/" + strconv.Itoa(i%parts+1)
	}
	return label
}

// PortNumber returns the number of the port that has a [Port.Label], or a number in
// decimal. It reports false if the node can have no such port. A switch whose device is
// not known, as in some files, takes the labels of Quantum-2.
//
// It also takes the labels of a switch's own console: "1/5" for port 5, and "1/5/2" for the
// second half of that port on an HDR switch whose ports are split. Where a cage has two
// ports, "5/2" is the second port of cage 5.
func (n *Node) PortNumber(label string) (ibmad.PortNum, bool) {
	if !strings.Contains(label, "/") {
		num, err := strconv.ParseUint(label, 10, 8)
		return ibmad.PortNum(num), err == nil && num <= uint64(n.NumPorts()) && (num > 0 || n.Type == Switch)
	}
	fields := strings.Split(label, "/")
	for _, form := range n.labelForms() {
		if index, ok := form.index(fields); ok && index < int(n.NumPorts()) {
			return ibmad.PortNum(index + 1), true
		}
	}
	return 0, false
}

// labelForm has the highest value of each field of a label. The last field is the part of a split port.
type labelForm []int

func (n *Node) labelForms() []labelForm {
	ports, parts := int(n.NumPorts()), n.portParts()
	switch {
	case n.Type != Switch:
		return nil
	case (n.DeviceID == quantum || n.DeviceID == 0) && ports/2 == quantumPorts:
		return []labelForm{{1, quantumPorts, 2}}
	case n.DeviceID == quantum2 || n.DeviceID == 0:
		return []labelForm{{1, quantum2Cages, 2, parts}, {1, ports / parts, parts}, {quantum2Cages, 2, parts}}
	case ports > 2*quantum2Cages:
		return []labelForm{{1, ports, 1}, {ports / 2, 2, 1}}
	}
	return []labelForm{{1, ports, 1}}
}

// index returns the place of a label's port among all, from 0.
func (form labelForm) index(fields []string) (index int, ok bool) {
	// A port that could be split, but is not, has its first part's number.
	if len(fields) == len(form)-1 {
		fields = append(slices.Clip(fields), "1")
	} else if len(fields) != len(form) || form[len(form)-1] == 1 {
		return 0, false
	}
	for i, count := range form {
		value, err := strconv.Atoi(fields[i])
		if err != nil || value < 1 || value > count {
			return 0, false
		}
		index = index*count + value - 1
	}
	return index, true
}
