package paths

import (
	"fmt"
	"io"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// portsOf returns the ports that have a block in a dump. It reads the whole dump, so it is
// called only for a name that is not a LID or GID.
func portsOf(file string) (*smp.Subnet, error) {
	if file == "-" {
		return nil, cli.Usagef("the standard input can be read only once, " +
			"so give --port a GUID, and each DEST a LID or a GID")
	}
	return cli.Read(file, func(r io.Reader) (*smp.Subnet, error) {
		var nodes []*smp.Node
		for block, err := range dump.ReadPaths(r) {
			if err != nil {
				return nil, err
			}
			node := smp.NewNode(smp.NodeInfo{
				Type: block.Type, NodeGUID: block.GUID, PortGUID: block.GUID, NumPorts: max(block.Port, 1),
			})
			node.Description = smp.Description(block.Name)
			if port := node.AddPort(block.Port, block.GUID); port != nil {
				port.EndPort().Info.LID = block.LID
			}
			nodes = append(nodes, node)
		}
		return smp.NewSubnet(nodes), nil
	})
}

// find returns the port of the dump that a text names.
func (c *command) find(text string) (*smp.Port, error) {
	ports, err := c.ports()
	if err != nil {
		return nil, fmt.Errorf("find %q: %w", text, err)
	}
	return ports.FindPort(text)
}

// source returns the GUID of the port that --port names.
func (c *command) source() (ibmad.GUID, error) {
	const shortestGUID = 12 // digits, where a source leaves out the zeros in front

	guid, err := ibmad.ParseGUID(c.port)
	if err == nil && (len(c.port) >= shortestGUID || strings.HasPrefix(strings.ToLower(c.port), "0x")) {
		return guid, nil
	}
	port, err := c.find(c.port)
	if err != nil {
		return 0, err
	}
	return port.GUID, nil
}
