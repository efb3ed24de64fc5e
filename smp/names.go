package smp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// HasFactoryDescription reports whether nobody has named the node, so that it
// describes itself as others of its kind do: "MT4129 ConnectX7 Mellanox
// Technologies", "localhost mlx5_0", or not at all.
func (n *Node) HasFactoryDescription() bool { return isFactoryName(n.Description.String()) }

func isFactoryName(name string) bool {
	first, rest := firstWord(name)
	model, isModel := strings.CutPrefix(first, "MT")
	switch {
	case first == "" || first == "(none)" || first == "localhost" || strings.HasPrefix(first, "localhost."):
		return true
	case rest == "":
		return isDeviceName(first)
	}
	return strings.Contains(name, "Mellanox Technologies") || strings.EqualFold(rest, "InfiniBand HCA") ||
		isModel && isNumber(model) && strings.Contains(rest, " ")
}

func firstWord(text string) (first, rest string) {
	first, rest, _ = strings.Cut(strings.TrimSpace(text), " ")
	return first, strings.TrimSpace(rest)
}

func isNumber(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

// isDeviceName knows the names that drivers and their start-up scripts give.
func isDeviceName(word string) bool {
	return slices.ContainsFunc([]string{"HCA-", "mlx4_", "mlx5_", "mlx5_ib", "mlx5_bond_", "hfi1_", "mthca", "qib"}, func(driver string) bool {
		number, ok := strings.CutPrefix(word, driver)
		return ok && isNumber(number)
	})
}

// hostAndDevice splits a name of the form "HOSTNAME DEVICE".
func (n *Node) hostAndDevice() (host, device string) {
	name := n.Name()
	if n.Alias == "" && n.Description == "" || isFactoryName(name) || !n.IsHost() {
		return "", ""
	}
	host, rest := firstWord(name)
	device, remark := firstWord(rest)
	if remark != "" && !isDeviceName(device) {
		return "", "" // some sentence
	}
	if short, _, _ := strings.Cut(host, "."); !isNumber(short) {
		host = short
	}
	return host, device
}

// HostName returns the name of the host that an adapter is in, without any domain:
// "oak" for a [Node.Name] of "oak mlx5_0". It is empty if n is no host's adapter,
// or if its name does not tell, as a factory description does not.
func (n *Node) HostName() string {
	host, _ := n.hostAndDevice()
	return host
}

// DeviceName returns what its host calls an adapter: "mlx5_0" for "oak mlx5_0".
// It is empty if the name does not tell.
func (n *Node) DeviceName() string {
	_, device := n.hostAndDevice()
	return device
}

// ShortName returns the name as people say it. For an adapter that is its
// [Node.HostName], and for a managed switch "leaf-01" in place of
// "MF0;leaf-01:MQM9700/U1". A chip of a director keeps its slot, as in "core/L01".
// Any other node has only its [Node.Name].
func (n *Node) ShortName() string {
	if host := n.HostName(); host != "" {
		return host
	}
	return shortSwitchName(n.Name())
}

func shortSwitchName(name string) string {
	name = strings.TrimSpace(name)
	rest, managed := strings.CutPrefix(name, "MF0;")
	short, model, _ := strings.Cut(rest, ":")
	if !managed || short == "" {
		return name
	}
	if _, slot, ok := strings.Cut(strings.TrimSuffix(model, "/U1"), "/"); ok {
		return short + "/" + slot
	}
	return short
}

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
