package realfabric_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// sampleSize is how many ports have their paths and counters compared. Each
// takes three runs of a C tool.
const sampleSize = 32

// readOnly refuses to send anything that could change the fabric.
type readOnly struct{ ibmad.Transport }

func (r readOnly) Send(p ibmad.Packet) error {
	var h ibmad.Header
	if err := h.UnmarshalBinary(p.Data); err != nil || h.Method != ibmad.MethodGet && h.Method != ibmad.MethodGetTable {
		return fmt.Errorf("this test only reads, and will not send %v %v", h.Class, h.Method)
	}
	return r.Transport.Send(p)
}

// comparison is both sides' way into one subnet. Its methods return an error
// for each difference.
type comparison struct {
	client *ibmad.Client
	tool   func(program string, args ...string) (stdout string, err error)
	subnet *smp.Subnet
	paths  *sa.Cache
}

// discover finds the subnet, and compares that with ibnetdiscover's.
func (c *comparison) discover(ctx context.Context, key ibmad.Key) error {
	var unread error
	if c.subnet, unread = smp.Discover(ctx, c.client, smp.WithKeys(smp.Keys{Default: key})); c.subnet == nil {
		return unread
	}
	c.paths = sa.NewCache(c.client)
	var ours strings.Builder
	written := dump.WriteTopology(&ours, c.subnet)
	theirs, err := c.tool("ibnetdiscover", "--node-name-map", "/dev/null")
	if err != nil {
		return errors.Join(unread, err)
	}
	return errors.Join(unread, written, differences(records(ours.String()), records(theirs)))
}

// records returns the lines of a topology, each after the ID of its node, since
// the two sides have the nodes in different orders.
func records(topology string) (lines []string) {
	for record := range strings.SplitSeq(topology, "\n\n") {
		id := nodeID.FindString(record)
		for line := range strings.Lines(record) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				lines = append(lines, id+": "+line)
			}
		}
	}
	return lines
}

var nodeID = regexp.MustCompile(`[SHR]-[0-9a-f]{16}`)

func differences(ours, theirs []string) error {
	const most = 40

	surplus := map[string]int{}
	for _, line := range ours {
		surplus[line]++
	}
	for _, line := range theirs {
		surplus[line]--
	}
	var found []string
	for line, n := range surplus {
		if n > 0 {
			found = append(found, strconv.Quote(line)+" (only ibkit)")
		} else if n < 0 {
			found = append(found, strconv.Quote(line)+" (only ibnetdiscover)")
		}
	}
	if len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	return fmt.Errorf("%d lines differ:\n%s", len(found), strings.Join(found[:min(most, len(found))], "\n"))
}

// sample returns active ports from all over the subnet, of hosts and switches.
func (c *comparison) sample() (ports []*smp.Port) {
	var all []*smp.Port
	for p := range c.subnet.Ports() {
		if p.Peer != nil && p.Info.State == smp.StateActive && p.LID().IsUnicast() {
			all = append(all, p)
		}
	}
	n := min(sampleSize, len(all))
	for i := range n {
		ports = append(ports, all[i*len(all)/n])
	}
	return ports
}

var field = regexp.MustCompile(`(?m)^\s*(\w+):?\.\.+(\S+)`)

// fields runs a tool that prints lines such as "dlid......12". Of a name that
// stands more than once, it returns the first value.
func (c *comparison) fields(program string, args ...string) (map[string]string, error) {
	text, err := c.tool(program, args...)
	values := map[string]string{}
	for _, match := range slices.Backward(field.FindAllStringSubmatch(text, -1)) {
		values[match[1]] = match[2]
	}
	if err == nil && len(values) == 0 {
		err = fmt.Errorf("%s %s printed no fields: %q", program, strings.Join(args, " "), text)
	}
	return values, err
}

// path compares the path to a port with saquery's.
func (c *comparison) path(ctx context.Context, p *smp.Port) error {
	local, err := c.client.LocalPort()
	if err != nil {
		return err
	}
	ours, err := c.paths.PathToLID(ctx, p.LID())
	if err != nil {
		return err
	}
	theirs, err := c.fields("saquery", "--src-to-dst", fmt.Sprintf("%v:%v", local.LID, p.LID()))
	if err != nil {
		return err
	}
	const exactly = 0x80 // the selector, which saquery shows with the value
	for name, value := range map[string]string{
		"dgid": ours.DGID.String(), "sgid": ours.SGID.String(), "dlid": ours.DLID.String(), "slid": ours.SLID.String(),
		"sl":  fmt.Sprintf("0x%X", uint8(ours.SL)),
		"mtu": fmt.Sprintf("0x%X", exactly|uint8(ours.MTU)), "rate": fmt.Sprintf("0x%X", exactly|uint8(ours.Rate)),
	} {
		if theirs[name] != value {
			err = errors.Join(err, fmt.Errorf("%s: ibkit has %s, and saquery %q", name, value, theirs[name]))
		}
	}
	return err
}

// counters reads a port before and after perfquery does. Counters move, so its
// values must lie between ours.
func (c *comparison) counters(ctx context.Context, p *smp.Port) error {
	read := func() (pma.Counters, error) {
		return pma.Read(ctx, c.client, c.paths, p.LID(), p.Num, pma.ErrorCounters|pma.TrafficCounters)
	}
	before, err := read()
	if err != nil {
		return err
	}
	// Given a GUID, and not a LID, perfquery asks the SA for the SL.
	args := []string{"-G", p.GUID.String(), strconv.Itoa(int(p.Num))}
	theirs, err := c.fields("perfquery", args...)
	if err != nil {
		return err
	}
	// We take each counter in its widest form. Old devices have only one.
	extended, _ := c.fields("perfquery", append([]string{"-x"}, args...)...)
	after, err := read()
	if err != nil {
		return err
	}
	compared := 0
	for counter, low := range before.All() {
		text := cmp.Or(extended[counter.String()], theirs[counter.String()])
		if text == "" {
			continue // a counter that this version of perfquery does not have
		}
		compared++
		high, _ := after.Get(counter)
		if n, bad := strconv.ParseUint(text, 10, 64); bad != nil || n < low.Count || n > high.Count {
			err = errors.Join(err, fmt.Errorf("%v: ibkit read %v and then %v, and perfquery %s in between", counter, low, high, text))
		}
	}
	if compared == 0 {
		return errors.New("perfquery printed none of our counters")
	}
	return err
}
