package smp

import (
	"math"
	"strings"
)

// carries reports whether the leaf is meant for a slot.
func (u leafUse) carries(slot int) bool { return u.most > 1 && 2*u.bySlot[slot] > u.most }

// carried returns the slots that the leaf is meant for.
func (u leafUse) carried() (slots []byte) {
	for slot := range u.bySlot {
		if u.carries(slot) {
			slots = append(slots, byte(slot))
		}
	}
	return slots
}

// isRailLeaf reports whether the leaf is meant for some of the slots, and has few others.
func (u leafUse) isRailLeaf() bool {
	slots, ports := u.carried(), 0
	for _, slot := range slots {
		ports += u.bySlot[slot]
	}
	return len(slots) > 0 && len(slots) < len(u.bySlot) && 3*ports >= 2*u.total
}

// railRule is how many hosts of a kind have a slot on a leaf of its rail, and how many do not.
type railRule struct {
	kept, broken int
	carried      string // the slots that those leaves carry
}

// shares reports whether another slot is meant to be on the same leaves.
func (r railRule) shares(slot int) bool { return strings.IndexByte(r.carried, byte(slot)) >= 0 }

// isClear reports whether far more hosts keep the rule than would by chance, if each were
// cabled one way or the other: nearly three standard deviations more.
func (r railRule) isClear() bool {
	return r.kept >= 3*r.broken && float64(r.kept-r.broken) >= 2.8*math.Sqrt(float64(r.kept+r.broken))
}

// holds reports whether there seems to be a rule at all.
func (r railRule) holds() bool { return r.kept >= 3*r.broken || r.broken == 1 && r.kept > 1 }

func (j *railJudge) ruleOf(kind *hostKind, slot int) railRule {
	if j.rules[kind] == nil {
		for i := range kind.slots {
			j.rules[kind] = append(j.rules[kind], j.findRule(kind, i))
		}
	}
	return j.rules[kind][slot]
}

// findRule counts the hosts that have a slot on the usual sort of leaf. The leaves of one
// rail all carry the same slots, which leaves that are filled at random do not.
func (j *railJudge) findRule(kind *hostKind, slot int) railRule {
	all, byCarried := 0, map[string]int{}
	var rule railRule
	for _, layout := range kind.layouts {
		use := j.use(layout.leaves[slot], kind)
		if use.total > 1 { // A host that is alone on a leaf is no evidence.
			all += len(layout.hosts)
		}
		if use.isRailLeaf() && use.carries(slot) {
			carried := string(use.carried())
			if byCarried[carried] += len(layout.hosts); byCarried[carried] > rule.kept {
				rule.kept, rule.carried = byCarried[carried], carried
			}
		}
	}
	rule.broken = all - rule.kept
	return rule
}
