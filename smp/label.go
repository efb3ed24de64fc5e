package smp

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// A Quantum-2 switch has cages with two ports each.
const (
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

// PortNumber returns the number of the port that has a [Port.Label], or a number
// in decimal. It reports false if the node can have no such port. A switch whose
// device is not known, as in some files, takes the labels of Quantum-2.
func (n *Node) PortNumber(label string) (ibmad.PortNum, bool) {
	if !strings.Contains(label, "/") {
		num, err := strconv.ParseUint(label, 10, 8)
		return ibmad.PortNum(num), err == nil && num <= uint64(n.NumPorts()) && (num > 0 || n.Type == Switch)
	}
	parts := n.portParts()
	fields, counts := strings.Split(label, "/"), [...]int{1, quantum2Cages, 2, parts}
	if n.Type != Switch || n.DeviceID != quantum2 && n.DeviceID != 0 || len(fields) < 3 || len(fields) > 2+min(parts, 2) {
		return 0, false
	}
	fields = append(fields, "1") // a port that could be split, but is not, has its first part's number
	index := 0
	for i, count := range counts {
		value, err := strconv.Atoi(fields[i])
		if err != nil || value < 1 || value > count {
			return 0, false
		}
		index = index*count + value - 1
	}
	return ibmad.PortNum(index + 1), index < int(n.NumPorts())
}
