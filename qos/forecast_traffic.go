package qos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// Traffic is what one rule matches, or what runs in one partition, and what it gets.
type Traffic struct {
	Service string // such as "service ID 0x10603db (Lustre)" or "partition Storage (0x0010)"
	Line    int    // of the rule that decides, or 0 if none does
	Level   string // the name of its qos-level, if any

	// SL is nil if it is not known, as where the routing engine picks it.
	SL *ibmad.SL
	// Lanes is what the SL gets on the subnet's cables, the least share first. It is
	// empty if the SL or the tables are not known.
	Lanes []LaneUse

	// The level's limits, each zero if it has none.
	MTU  ibmad.MTU
	Rate ibmad.Rate
}

// MarshalJSON returns service, line, level, sl, the vl and share of the first lane, all lanes
// with their numbers of ports, and the limits as mtu and gbps. An sl, vl or share that is not
// known is null.
func (t Traffic) MarshalJSON() ([]byte, error) {
	type lane struct {
		Lane
		Ports int `json:"ports"`
	}
	out := struct {
		Service string    `json:"service"`
		Line    int       `json:"line,omitempty"`
		Level   string    `json:"level,omitempty"`
		SL      *ibmad.SL `json:"sl"`
		VL      *ibmad.VL `json:"vl"`
		Share   *float64  `json:"share"`
		Lanes   []lane    `json:"lanes,omitempty"`
		MTU     int       `json:"mtu,omitempty"`
		Gbps    float64   `json:"gbps,omitempty"`
	}{Service: t.Service, Line: t.Line, Level: t.Level, SL: t.SL, MTU: t.MTU.Bytes(), Gbps: t.Rate.Gbps()}
	out.Lanes = lists.Map(t.Lanes, func(use LaneUse) lane { return lane{use.Lane, len(use.Ports)} })
	if len(t.Lanes) > 0 {
		if out.VL = &t.Lanes[0].VL; t.Lanes[0].hasShare() {
			out.Share = &t.Lanes[0].Share
		}
	}
	return json.Marshal(out)
}

// hasShare is false at a port that has never been given tables.
func (l Lane) hasShare() bool { return l.Share > 0 || l.Fault != "" }

func (l *level) traffic(service string, line int) Traffic {
	t := Traffic{Service: service, Line: line, Level: l.name, MTU: l.mtu, Rate: l.rate}
	if !l.broken {
		t.SL = new(l.pathSL())
	}
	return t
}

// traffic lists what each rule and each partition gets, and finds the SLs that do not work.
func (c *checker) traffic() []Traffic {
	all := []Traffic{}
	if c.inForce && c.policy.fallback != nil {
		for _, r := range c.policy.rules {
			all = append(all, r.level.traffic(r.service, r.line))
		}
		all = append(all, c.policy.fallback.traffic("default", c.policy.fallback.line))
	}
	for _, key := range c.partitions.keys {
		all = append(all, c.partitionTraffic(c.partitions.byKey[key])...)
	}
	withSL := slices.DeleteFunc(slices.Clone(all), func(t Traffic) bool { return t.SL == nil })
	lanes := c.lanes(SLs(lists.Map(withSL, func(t Traffic) ibmad.SL { return *t.SL })...))
	for _, same := range lists.Group(withSL, func(t Traffic) ibmad.SL { return *t.SL }) {
		c.checkLanes(same, lanes[*same[0].SL])
	}
	for i := range all {
		if c.enginesSLs {
			all[i].SL = nil
		} else if all[i].SL != nil {
			all[i].Lanes = lanes[*all[i].SL]
		}
	}
	return all
}

// partitionTraffic returns what a query gets that names only a partition, and what the
// partition's multicast groups get if that differs.
func (c *checker) partitionTraffic(p *partition) []Traffic {
	t := Traffic{Service: p.String()}
	if c.partitions.named || !c.partitions.complete {
		t.SL = new(p.sl)
	}
	if c.inForce && c.policy.fallback != nil {
		t = c.policy.fallback.traffic(t.Service, c.policy.fallback.line)
		query := &rule{pkeys: spanSet{{first: uint64(p.key), last: uint64(p.key)}}}
		if at := slices.IndexFunc(c.policy.rules, func(r *rule) bool { return r.covers(query) }); at >= 0 {
			t = c.policy.rules[at].level.traffic(t.Service, c.policy.rules[at].line)
		}
		if t.SL != nil && p.sl != 0 && *t.SL != p.sl {
			c.add(Misread, Warning, t.Line,
				says("this line gives the paths of %v SL %d, and so overrides its sl=%d in partitions.conf", p, *t.SL,
					p.sl).
					so(`Add "any, pkey %v : %d" to qos-ulps, or make the two files agree.`, p.key, p.sl)).
				Figures = map[string]float64{"sl": float64(*t.SL), "partition_sl": float64(p.sl), "pkey": float64(p.key)}
		}
	}
	all := []Traffic{t}
	for sl := range p.groups.All() {
		if t.SL == nil || *t.SL != sl {
			all = append(all, Traffic{Service: "multicast in " + p.String(), SL: &sl})
		}
	}
	return all
}

// lanes returns the lanes of each SL, the least share first.
func (c *checker) lanes(sls SLSet) (bySL [ibmad.NumSLs][]LaneUse) {
	uses := c.state.Lanes(sls)
	if c.state == nil && c.config != nil { // there is no subnet
		for _, class := range []Class{Host, External} {
			tables := c.config.Settings[class].fit(c.config.assumedPort())
			for _, lane := range tables.lanes([]ibmad.PortNum{0}, sls) {
				if !slices.ContainsFunc(uses, func(use LaneUse) bool { return use.Lane == lane }) {
					uses = append(uses, LaneUse{Lane: lane})
				}
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b LaneUse) int { return cmp.Compare(a.Share, b.Share) })
	for _, use := range uses {
		bySL[use.SL] = append(bySL[use.SL], use)
	}
	return bySL
}

var laneFaults = map[Kind]struct {
	severity       Severity
	effect, advice string
}{
	Dropped: {Error, "it maps to VL %d, which carries no data there",
		"Choose another SL, or give it a data VL in qos_sl2vl."},
	Starved: {Error, "VL %d has no weight in either table",
		"Choose another SL, or give the VL a weight in qos_vlarb_low."},
	Preempted: {Warning, "VL %d gets no turn while the high table is busy", "Set qos_high_limit below 255."},
}

// checkLanes reports the faults of the lanes of some traffic, which all has one SL.
func (c *checker) checkLanes(traffic []Traffic, lanes []LaneUse) {
	for _, same := range lists.Group(lanes, func(use LaneUse) Kind { return use.Fault }) {
		lane := same[0].Lane
		// The SA refuses a dropped SL before it lets the routing engine pick another.
		if lane.Fault == "" || c.enginesSLs && lane.Fault != Dropped {
			continue
		}
		fault, where, figures := laneFaults[lane.Fault], "", map[string]float64{"sl": float64(lane.SL),
			"vl": float64(lane.VL)}
		var example *smp.Port
		if ports := slices.Concat(lists.Map(same, func(use LaneUse) []*smp.Port { return use.Ports })...); len(ports) > 0 {
			example, where, figures["ports"] = ports[0], " on "+Finding{Ports: ports}.ports(), float64(len(ports))
		}
		// A partition that a rule decides about needs no finding besides that rule's.
		for _, ofLine := range lists.Group(traffic, func(t Traffic) int { return t.Line }) {
			r := says("%s gets SL %d, which is %s%s: %s",
				ofLine[0].Service, lane.SL, lane.Fault, where, fmt.Sprintf(fault.effect, lane.VL))
			f := c.add(lane.Fault, fault.severity, ofLine[0].Line, r.so("%s", fault.advice))
			f.Port, f.Figures = example, figures
		}
	}
}
