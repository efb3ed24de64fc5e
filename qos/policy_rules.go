package qos

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// A service ID is the base of a port space plus a port's number.
const (
	sdpServices    = 0x10000
	rdmaCMServices = 0x1060000 // RDMA CM's TCP ports: RDS, iSER, Lustre, NVMe-oF and NFS
	lastPort       = 0xffff
)

// servicePorts has the ports that a ULP stands for if its entry names none.
var servicePorts = map[string]span{
	"SDP": {last: lastPort}, "RDS": {first: 0x48ca, last: 0x48ca}, "ISER": {first: 3260, last: 3260},
}

var serviceNames = map[uint64]string{
	rdmaCMServices + 987: "Lustre", rdmaCMServices + 4420: "NVMe-oF", rdmaCMServices + 20049: "NFS",
}

var defaultPartition = ibmad.DefaultPKey.Partition()

func (b *builder) rule(block *block) {
	const lastClass = 1<<12 - 1
	r := &rule{
		line: block.line, sources: b.groupsOf(block, "source:"), destinations: b.groupsOf(block, "destination:"),
		services: newSpanSet(spansOf(block, "service-id:")), classes: newSpanSet(spansOf(block, "qos-class:")),
		pkeys: newSpanSet(b.pkeys(spansOf(block, "pkey:"))),
	}
	for _, s := range r.classes.from(lastClass + 1) {
		if s.first > lastClass {
			b.unmatched(s.line, says("no query has the QoS class %s", s.format("%d")).
				so("Write a class from 0 to %d.", lastClass))
		}
	}
	for _, n := range namesOf(block, "qos-level-name:") {
		r.level = lookUpName(b, b.levelsByName, "qos-level", n)
	}
	// A rule with a criterion missing would seem to hide those after it.
	if r.level != nil && !block.damaged {
		r.service, b.rules = r.criteria(), append(b.rules, r)
	}
}

func lookUpName[T any](b *builder, byName map[string]*T, kind string, n name) *T {
	value := byName[strings.ToLower(n.text)]
	if value == nil && !b.lost(n.text) {
		b.discard(n.line, says("there is no %s called %.60q", kind, n.text).so("Mend the name, or define the %s.", kind))
	}
	return value
}

func (b *builder) groupsOf(block *block, keyword string) []*portGroup {
	groups := lists.Map(namesOf(block, keyword), func(n name) *portGroup {
		return lookUpName(b, b.groupsByName, "port-group", n)
	})
	if slices.Contains(groups, nil) {
		block.damaged = true
		return nil
	}
	slices.SortFunc(groups, inFileOrder)
	return slices.Compact(groups)
}

// criteria returns a form such as "service ID 0x10603db (Lustre), to Storage".
func (r *rule) criteria() string {
	var parts []string
	if len(r.services) > 0 {
		parts = append(parts, "service ID "+r.services.format(serviceVerb)+r.serviceName())
	}
	if len(r.classes) > 0 {
		parts = append(parts, "QoS class "+r.classes.format("%d"))
	}
	if len(r.pkeys) > 0 {
		parts = append(parts, "P_Key "+r.pkeys.format(pkeyVerb))
	}
	for i, groups := range [...][]*portGroup{r.sources, r.destinations} {
		names := lists.Map(groups, func(g *portGroup) string { return cmp.Or(g.name, g.guidSet.format(guidVerb)) })
		if len(names) > 0 {
			parts = append(parts, [...]string{"from ", "to "}[i]+strings.Join(words.List(names, 3), ", "))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "everything")
}

func (r *rule) serviceName() string {
	if s := r.services; len(s) == 1 && s[0].first == s[0].last && serviceNames[s[0].first] != "" {
		return " (" + serviceNames[s[0].first] + ")"
	}
	return ""
}

func (b *builder) ulps(block *block) {
	for _, e := range block.entries {
		l := &level{line: e.line, sl: uint8(e.number), hasSL: e.number < ibmad.NumSLs}
		if !l.hasSL {
			b.discard(e.line, says("there is no SL %d", e.number).so("Write an SL from 0 to 15."))
		}
		b.levels = append(b.levels, l)
		if e.keyword != "DEFAULT:" {
			b.rules = append(b.rules, b.ulp(e, l))
			continue
		}
		if b.fallback != nil && b.fallback.sl != l.sl {
			b.misread(b.fallback.line, says("OpenSM ignores this default for the one at line %d", e.line).
				so("Remove one of the two."))
		}
		b.fallback = l
	}
}

func (b *builder) ulp(e entry, l *level) *rule {
	r := &rule{line: e.line, level: l}
	ulp, field, _ := strings.Cut(strings.TrimSuffix(e.keyword, ":"), ",")
	switch _, byPort := servicePorts[ulp]; {
	case byPort:
		r.services = b.ulpServices(ulp, e)
		r.service = strings.ToLower(ulp)
		if field != "" {
			r.service += ", port " + newSpanSet(e.spans).format("%d") + r.serviceName()
		}
		return r
	case field == "":
		r.pkeys = spanSet{{uint64(defaultPartition), uint64(defaultPartition), e.line}}
	case field == "pkey":
		r.pkeys = newSpanSet(b.pkeys(e.spans))
	case field == "service-id":
		r.services = newSpanSet(e.spans)
	default:
		ports := []*portGroup{b.newGroup(e.spans)}
		if strings.Contains(field, "source") {
			r.sources = ports
		}
		if strings.Contains(field, "target") {
			r.destinations = ports
		}
	}
	if r.sources != nil && r.destinations != nil {
		b.misread(e.line,
			says("source-target-port-guid matches only if both ends are listed, though OpenSM's manual says either").
				so("For either end, write one entry with source-port-guid and one with target-port-guid. "+
					"For both, write a qos-match-rule."))
	}
	if r.ipoib, r.service = ulp == "IPOIB", r.criteria(); ulp != "ANY" {
		r.service = strings.ToLower(ulp) + ", " + r.service
	}
	return r
}

func (b *builder) ulpServices(ulp string, e entry) spanSet {
	ports, base := e.spans, uint64(rdmaCMServices)
	if len(ports) == 0 {
		ports = []span{servicePorts[ulp]}
	}
	if ulp == "SDP" {
		base = sdpServices
	}
	return newSpanSet(lists.Map(ports, func(s span) span {
		if s.last > lastPort {
			b.discard(s.line, says("there is no port %d", s.last).
				so("Write a port-num up to %d, or use \"any, service-id\".", lastPort))
		}
		return span{base + min(s.first, lastPort), base + min(s.last, lastPort), s.line}
	}))
}

// checkOrder finds the rules whose queries an earlier rule takes.
func (b *builder) checkOrder() {
	const order = "OpenSM tries all match rules first, then the entries of qos-ulps, and takes the first that fits."
	var byPKey *rule // the first that goes by the P_Key alone
	for i, r := range b.rules {
		at := slices.IndexFunc(b.rules[:i], func(earlier *rule) bool { return earlier.covers(r) })
		switch {
		case at >= 0 && !b.rules[at].level.sameAs(r.level):
			b.unmatched(r.line,
				says("this rule never applies, since the one at line %d matches all that it does", b.rules[at].line).
					so("Put the narrower rule first. %s", order))
		case byPKey != nil && len(r.pkeys) == 0 && !byPKey.level.sameAs(r.level) &&
			r.services.overlaps(span{first: rdmaCMServices, last: rdmaCMServices + lastPort}):
			b.add(Unmatched, Note, r.line,
				says("RDMA CM names a P_Key in every query, so within %s the rule at line %d takes this service",
					byPKey.pkeys.format(pkeyVerb), byPKey.line).
					so("If the service runs in that partition, put this rule first. %s", order))
		}
		if byPKey == nil && len(r.pkeys) > 0 && len(r.services)+len(r.classes)+len(r.sources)+len(r.destinations) == 0 {
			byPKey = r
		}
	}
}

// splitPortName splits "DESCRIPTION/Pn". The number is 0 if OpenSM refuses the name.
func splitPortName(text string) (description string, num uint64) {
	at := strings.LastIndexByte(text, '/')
	if at < 0 || len(text) < at+3 || lower(text[at+1]) != 'p' {
		return "", 0
	}
	digits := text[at+2:]
	num, _ = cnumber.Parse(digits[:numberLength(digits)], 32)
	return text[:at], num
}
