package qos

import (
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// The most that a policy may hold.
const (
	maxPolicyMB    = 16
	maxPolicyParts = 20_000    // blocks and entries of qos-ulps
	maxPolicyItems = 1_000_000 // names and numbers
)

// Policy is OpenSM's qos-policy.conf, by which the SA picks the SL, and limits the P_Key,
// the MTU and the rate, of each path that a program asks for. See [CheckPolicy].
type Policy struct {
	found findings
	// broken means that OpenSM discards the file, and would do so however it was saved.
	broken bool

	groups   []*portGroup
	levels   []*level
	rules    []*rule // in the order in which OpenSM tries them
	fallback *level  // for what no rule matches; nil if the file lacks it
}

// portGroup is a set of end ports.
type portGroup struct {
	name      string
	index     int // among the policy's groups
	guids     []span
	pkeys     []span
	portNames []name
	partNames []name
	nodeTypes []name

	guidSet spanSet
}

// level is what a path gets.
type level struct {
	name   string // empty for an entry of qos-ulps
	line   int    // of the SL
	sl     uint8  // as OpenSM keeps it, which may be more than 15
	mtu    ibmad.MTU
	rate   ibmad.Rate
	pkeys  spanSet
	hasSL  bool // false only in a file that is discarded
	broken bool // the SL gives no path
}

// rule is a match rule, or an entry of qos-ulps. A query must meet each criterion that it has.
type rule struct {
	line    int
	service string // the criteria, for people
	level   *level

	sources, destinations    []*portGroup // in the order of the file
	services, classes, pkeys spanSet
	ipoib                    bool // OpenSM checks the partitions of such a rule
}

// ReadPolicy reads a QoS policy as OpenSM 3.3 does. A file that OpenSM would discard is
// no error: see [Policy.Findings]. It is read as far as its meaning is plain, so one with
// CRLF gives the same policy as a clean one.
//
// It refuses a file of another kind, and one of more than 16 MB, 20,000 blocks and
// entries of qos-ulps, or 1,000,000 names and numbers.
func ReadPolicy(r io.Reader) (*Policy, error) {
	scanner := lines.NewScanner(r, lines.QoSPolicy)
	source, err := scanner.Whole(maxPolicyMB)
	if err != nil {
		return nil, err
	}
	policy := &Policy{found: findings{file: scanner.Name()}}
	p := parser{findings: &policy.found, lexer: lexer{source: source, line: 1}}
	p.advance()
	p.block(wholeFile, 0)
	switch {
	case p.tooLarge():
		return nil, scanner.ErrorAt(p.previous.line, "more than %d blocks and entries, or %d names and numbers",
			maxPolicyParts, maxPolicyItems)
	case p.parts == 0 && p.skipped != "":
		return nil, scanner.ErrorAt(0, "%w: nothing in it looks like %v", lines.ErrWrongKind, lines.QoSPolicy)
	}
	newBuilder(policy, &p).build(p.blocks)
	policy.broken = p.counts[Discarded] > 0

	if scanner.HasMark() {
		p.discard(1, says("it starts with a byte order mark").so("Save it as UTF-8 with no byte order mark."))
	}
	if p.crLine != 0 {
		p.discard(p.crLine, says("its lines end in CRLF, as on Windows").so("Save it with LF, for instance with dos2unix."))
	}
	if p.openCommentLine != 0 {
		p.discard(p.openCommentLine, says("its last comment has no newline").so("End the file with a newline."))
	}
	return policy, nil
}

// Findings returns what is wrong with the file on any subnet, the worst first.
// [CheckPolicy] gives these too, with those that depend on the subnet.
func (p *Policy) Findings() []PolicyFinding {
	if p == nil {
		return nil
	}
	return p.found.sorted()
}

// UsedSLs returns the SLs that a policy and a partitions.conf name: those of all levels
// and entries of qos-ulps, and of all partitions and their multicast groups. A partition
// that names none has SL 0. Either file may be nil. The SLs of a policy that OpenSM would
// discard count too, since they are in use as soon as the file is mended.
func UsedSLs(policy *Policy, partitions *dump.PartitionConf) (used SLSet) {
	if policy != nil {
		for _, l := range policy.levels {
			if l.hasSL && !l.broken {
				used |= SLs(l.pathSL())
			}
		}
	}
	if partitions != nil {
		for _, d := range partitions.Definitions {
			used |= SLs(d.SL)
			for _, group := range d.Groups {
				used |= SLs(group.SL)
			}
		}
	}
	return used
}

// pathSL returns the SL that fits into a PathRecord.
func (l *level) pathSL() ibmad.SL { return ibmad.SL(l.sl % ibmad.NumSLs) }

// sameAs reports whether two levels give a path the same SL and limits.
func (l *level) sameAs(m *level) bool {
	return l.sl == m.sl && l.mtu == m.mtu && l.rate == m.rate && l.pkeys.holds(m.pkeys) && m.pkeys.holds(l.pkeys)
}

// covers reports whether r matches every query that other does, on any subnet.
func (r *rule) covers(other *rule) bool {
	numbers := func(own, others spanSet) bool { return len(own) == 0 || len(others) > 0 && own.holds(others) }
	return numbers(r.services, other.services) && numbers(r.classes, other.classes) && numbers(r.pkeys, other.pkeys) &&
		groupsCover(r.sources, other.sources) && groupsCover(r.destinations, other.destinations)
}

// groupsCover reports whether the ports of one rule's groups are sure to include another's.
func groupsCover(own, others []*portGroup) bool {
	return len(own) == 0 || len(others) > 0 && !slices.ContainsFunc(others, func(other *portGroup) bool {
		_, same := slices.BinarySearchFunc(own, other, inFileOrder)
		return !same && (len(own) > 1 || !other.onlyGUIDs() || !own[0].guidSet.holds(other.guidSet))
	})
}

func inFileOrder(a, b *portGroup) int { return a.index - b.index }

func (g *portGroup) onlyGUIDs() bool {
	return len(g.guids) > 0 && len(g.pkeys)+len(g.portNames)+len(g.partNames)+len(g.nodeTypes) == 0
}
