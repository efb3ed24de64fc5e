package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// rank lists the links by their errors, then by slow speed, and then by time stalled.
// A root of congestion goes before the links that wait behind it, though those may stall for longer.
func (c *jobCheck) rank(report *Report) []JobLink {
	slow, errors := map[*smp.Port]bool{}, map[*smp.Port]uint64{}
	for _, f := range report.Findings {
		if f.Kind == SlowLink && f.Severity > Note {
			for _, p := range append(slices.Clip(f.Others), f.Port) {
				slow[p], slow[p.Peer] = true, true
			}
		}
	}
	for _, counters := range c.Counters {
		errors[counters.Port] = largest(counters.Growth, damage|flaps)
	}
	roots := c.stallRoots()
	for _, root := range roots {
		roots[root] = root
	}
	var links []JobLink
	for out := range c.links {
		if out.Peer != nil {
			t := c.traffic[out]
			links = append(links, JobLink{out, errors[out.Peer], slow[out], t.stall, roots[out], t.gbps, c.ringFlows[out]})
		}
	}
	slices.SortFunc(links, func(a, b JobLink) int {
		return cmp.Or(cmp.Compare(b.Errors, a.Errors), trueFirst(a.Slow, b.Slow),
			trueFirst(a.Root == a.Port, b.Root == b.Port), compareStalls(b.Stall, a.Stall),
			b.RingFlows-a.RingFlows, comparePorts(a.Port, b.Port))
	})
	return links
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// oddHosts names the hosts that have a fault of their own, or that send far less than the
// others. If most hosts do, none is odd.
func (c *jobCheck) oddHosts(report *Report) (odd []OddHost) {
	reasons := map[string]string{}
	for _, f := range slices.Backward(report.Findings) { // so that the worst is written last
		if f.Severity == Note || f.Kind == Congestion && !f.Port.IsEndPort() { // a full link is not its host's fault
			continue
		}
		for _, p := range f.faultyPorts() {
			reasons[hostAt(p)] = fmt.Sprintf("%s at %v", f.Kind, p)
		}
	}
	if len(c.hosts) == 0 {
		return nil
	}
	sent := lists.Map(c.hosts, c.sentBy)
	usual := slices.Sorted(slices.Values(sent))[len(sent)/2]
	for i, host := range c.hosts {
		const busyGbps = 1
		if reason := reasons[host.Adapters[0].ShortName()]; reason != "" {
			odd = append(odd, OddHost{host.Name, reason})
		} else if usual >= busyGbps && sent[i] >= 0 && sent[i] < usual/10 {
			odd = append(odd, OddHost{host.Name, fmt.Sprintf("it sends %.1f Gb/s, and the others about %.0f", sent[i], usual)})
		}
	}
	if 2*len(odd) > len(c.hosts) {
		return nil
	}
	return odd
}

// hostAt returns the name of the host at either end of a port's cable, or "".
func hostAt(p *smp.Port) string {
	switch {
	case p == nil:
		return ""
	case p.Node.IsHost():
		return p.Node.ShortName()
	case p.Peer != nil && p.Peer.Node.IsHost():
		return p.Peer.Node.ShortName()
	}
	return ""
}

// sentBy returns what a host has sent, in Gb/s, or -1 if a port of it was not read.
func (c *jobCheck) sentBy(host smp.Host) (gbps float64) {
	for _, p := range portsOf(host) {
		t, read := c.traffic[p]
		if !read && c.uses(p) {
			return -1
		}
		gbps += t.gbps
	}
	return gbps
}

// blameSlowHosts makes a warning of a note on slow links to hosts, if most of the job's are
// faster. A subnet may have slower hosts by design, but a job runs at the pace of its slowest.
func (c *jobCheck) blameSlowHosts(report *Report) {
	links := lists.Map(slices.Concat(c.rails...), (*smp.Port).Link)
	slices.SortFunc(links, smp.Link.Compare)
	for i, f := range report.Findings {
		if f.Kind == SlowLink && f.Severity == Note && f.Port.Node.IsHost() &&
			f.Port.Link().Compare(links[len(links)/2]) < 0 {
			report.Findings[i].Severity, report.Findings[i].Advice = Warning, retrain
		}
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}
