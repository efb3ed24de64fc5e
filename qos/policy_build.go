package qos

import (
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// builder makes a policy of the blocks of a file, and finds what OpenSM refuses or
// misreads in them.
type builder struct {
	*Policy
	*findings
	// lost reports whether a name may be defined on a line that could not be read.
	// Reporting the name as undefined would then only repeat that line's finding.
	lost func(name string) bool

	groupsByName map[string]*portGroup // in lower case
	levelsByName map[string]*level
}

func newBuilder(policy *Policy, p *parser) *builder {
	stopped := p.stopped()
	return &builder{
		Policy: policy, findings: &policy.found, groupsByName: map[string]*portGroup{}, levelsByName: map[string]*level{},
		lost: func(name string) bool { return stopped || strings.Contains(p.skipped, strings.ToLower(name)) },
	}
}

func (b *builder) build(blocks []*block) {
	// A rule may name what comes later, and OpenSM tries all match rules before any ULP.
	for _, step := range []struct {
		keyword string
		take    func(*block)
	}{
		{"port-group", b.group}, {"qos-level", b.level}, {"qos-match-rule", b.rule}, {"qos-ulps", b.ulps},
		{"vlarb-scope", b.scope}, {"sl2vl-scope", b.scope},
	} {
		for _, block := range blocks {
			if block.keyword == step.keyword {
				step.take(block)
			}
		}
	}
	named := b.levelsByName["default"]
	switch {
	case named != nil && b.fallback != nil && named.sl != b.fallback.sl:
		b.misread(b.fallback.line,
			says("OpenSM ignores this default, since the level %q at line %d is one too", named.name, named.line).
				so("Remove one of the two."))
	case named == nil && b.fallback == nil && !b.lost("default"):
		b.discard(0, says("it has no default level").
			so(`Add a qos-level with "name: default", or "default : 0" in qos-ulps.`))
	}
	if named != nil {
		b.fallback = named
	}
	b.checkOrder()
}

// spansOf returns the numbers of all entries of one field.
func spansOf(block *block, keyword string) []span {
	return slices.Concat(lists.Map(block.all(keyword), func(e entry) []span { return e.spans })...)
}

func namesOf(block *block, keyword string) []name {
	return slices.Concat(lists.Map(block.all(keyword), func(e entry) []name { return e.names })...)
}

// define enters a group or a level under its name, unless an earlier one has that.
func define[T any](b *builder, block *block, byName map[string]*T, value *T) string {
	names := namesOf(block, "name:")
	if len(names) == 0 {
		return ""
	}
	n := names[0]
	if key := strings.ToLower(n.text); byName[key] == nil {
		byName[key] = value
	} else {
		b.misread(n.line, says("OpenSM ignores this %s, since an earlier one is called %.60q too", block.keyword, n.text).
			so("Rename it, or merge the two. Case and spaces do not count in a name."))
	}
	return words.Printable(n.written)
}

func (b *builder) group(block *block) {
	g := b.newGroup(spansOf(block, "port-guid:"))
	g.name = define(b, block, b.groupsByName, g)
	g.pkeys, g.nodeTypes = b.pkeys(spansOf(block, "pkey:")), namesOf(block, "node-type:")
	for _, n := range namesOf(block, "port-name:") {
		if _, num := splitPortName(n.text); num == 0 {
			b.discard(n.line, says("%.60q is not a port name", n.text).
				so("Write the node's description, /P and the port's number from 1."))
		} else {
			g.portNames = append(g.portNames, n)
		}
	}
	g.partNames = namesOf(block, "partition:")
	for _, n := range slices.Concat(g.portNames, g.partNames) {
		if n.squeezed() {
			b.misread(n.line, says("OpenSM drops spaces outside quotes, so it looks for %.60q and matches nothing", n.text).
				so("Write %.60q, with the quotes.", n.written))
		}
	}
	listsPorts := func(e entry) bool { return e.keyword != "name:" && e.keyword != "use:" }
	if !block.damaged && !slices.ContainsFunc(block.entries, listsPorts) {
		b.unmatched(block.line, says("the group %.60q lists no ports", g.name).
			so("Add port-guid, port-name, partition, pkey or node-type."))
	}
}

// squeezed reports whether OpenSM has dropped spaces from the name.
func (n name) squeezed() bool {
	return !strings.Contains(n.written, "\n") && len(strings.Fields(n.written)) > len(strings.Fields(n.text))
}

func (b *builder) newGroup(guids []span) *portGroup {
	// OpenSM looks up each GUID of a range in turn, in every heavy sweep. This many take it seconds.
	const tooMany = 1 << 30
	for _, s := range guids {
		if s.last-s.first >= tooMany {
			b.add(Misread, Error, s.line,
				says("OpenSM tries each GUID of %s in turn, which stalls every sweep", s.format(guidVerb)).
					so("List the GUIDs, use narrow ranges, or make a group by partition or node-type."))
		}
	}
	g := &portGroup{index: len(b.groups), guids: guids, guidSet: newSpanSet(guids)}
	b.groups = append(b.groups, g)
	return g
}

// pkeys takes the top bit from both ends of each range, as OpenSM does.
func (b *builder) pkeys(spans []span) []span {
	const bits = 0x7fff
	return lists.Map(spans, func(s span) span {
		taken := span{min(s.first&bits, s.last&bits), max(s.first&bits, s.last&bits), s.line}
		crosses := s.first <= bits && s.last > bits && (taken.first > 1 || taken.last < bits)
		if s.last > 0xffff || crosses {
			b.misread(s.line,
				says("OpenSM keeps 15 bits of a P_Key, so it takes %s for %s", s.format(pkeyVerb), taken.format(pkeyVerb)).
					so("Write P_Keys from 0x0001 to 0x7fff."))
		}
		return taken
	})
}

func (b *builder) level(block *block) {
	l := &level{line: block.line, pkeys: newSpanSet(b.pkeys(spansOf(block, "pkey:")))}
	l.name, b.levels = define(b, block, b.levelsByName, l), append(b.levels, l)
	for _, e := range block.entries {
		switch e.keyword {
		case "sl:":
			b.levelSL(l, e)
		case "mtu-limit:":
			if e.number < uint64(ibmad.MTU256) || e.number > uint64(ibmad.MTU4096) {
				b.discard(e.line, says("mtu-limit is a code from 1 to 5, not %d", e.number).
					so("Write 1 for 256 bytes, 2 for 512, 3 for 1024, 4 for 2048 or 5 for 4096."))
			} else {
				l.mtu = ibmad.MTU(e.number)
			}
		case "rate-limit:":
			l.rate = b.rateLimit(e)
		case "packet-life:":
			if e.number > 63 {
				b.misread(e.line, says("a packet's lifetime has 6 bits, so OpenSM garbles %d", e.number).
					so("Write n from 0 to 63, for 4.096 µs × 2^n."))
			}
		case "path-bits:":
			b.misread(e.line, says("OpenSM ignores path-bits").so("Remove the line."))
		}
	}
}

func (b *builder) levelSL(l *level, e entry) {
	// OpenSM keeps a byte of the number, and shifts a 32-bit word by it to see if the SL is dropped.
	l.sl, l.line, l.hasSL = uint8(e.number), e.line, true
	l.broken = l.sl%32 >= ibmad.NumSLs
	const advice = "Write an SL from 0 to 15."
	if l.broken {
		b.add(NoPath, Error, e.line, says("there is no SL %d, so the SA gives no path to what gets this level", e.number).
			so(advice))
	} else if e.number >= ibmad.NumSLs {
		b.misread(e.line, says("there is no SL %d, and OpenSM takes it for %d", e.number, l.pathSL()).so(advice))
	}
}

func (b *builder) rateLimit(e entry) ibmad.Rate {
	const lowest, highestOld, highest = 2, 22, 24 // OpenSM 3.3.24 added the last two
	advice := "Write a code, such as 3 for 10 Gb/s, 7 for 40, 16 for 100, 17 for 200 or 21 for 400."
	meant := ibmad.RateOf(float64(e.number))
	if meant.Gbps() == float64(e.number) && meant != 0 {
		advice = says("For %v Gb/s, write %d.", meant, uint8(meant)).message
	}
	if e.number < lowest || e.number > highest {
		b.discard(e.line, says("rate-limit is a code from %d to %d, not %d", lowest, highest, e.number).so("%s", advice))
		return 0
	}
	rate := ibmad.Rate(e.number)
	if e.number > highestOld {
		b.misread(e.line, says("OpenSM before 3.3.24 discards the whole file for the rate code %d", e.number).
			so("Check the version with opensm --version."))
	} else if meant.Gbps() == float64(e.number) && meant != rate {
		b.add(Misread, Note, e.line, says("rate-limit is a code, and %d stands for %v Gb/s", e.number, rate).
			so("%s", advice))
	}
	return rate
}

// scope checks a block of qos-setup, which has no effect but can still be refused.
func (b *builder) scope(block *block) {
	const ports = 128
	b.misread(block.line, says("OpenSM ignores all of qos-setup").
		so("Set the tables with the qos_ options of opensm.conf."))
	for _, e := range block.entries {
		reaches := func(limit uint64) bool {
			return slices.ContainsFunc(e.spans, func(s span) bool { return s.last >= limit })
		}
		if e.keyword == "sl2vl-table:" && (len(e.spans) != ibmad.NumSLs || reaches(uint64(ibmad.VL15)+1)) {
			b.discard(e.line, says("sl2vl-table needs 16 VLs from 0 to 15").so("Remove qos-setup."))
		} else if reaches(ports) {
			b.discard(e.line, says("%q takes ports up to %d", e.keyword, ports-1).so("Remove qos-setup."))
		}
	}
}
