package qos

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// review judges the tables that a class of ports is to get.
type review struct {
	config *Config
	class  Class
	to     *Tables

	mappedBy Class // whose SL2VL option is under review
	found    []Finding
}

// eachMapping calls judge with the port's SL2VL tables, or with each range of
// them that comes from a different option: port 0 gets the external ports'
// mapping for packets that come from those.
func (r *review) eachMapping(judge func(pick func(*Tables) *Tables)) {
	r.mappedBy = r.class
	if r.class != Port0 || len(r.to.SL2VL) == 0 {
		judge(func(t *Tables) *Tables { return t })
		return
	}
	with := func(t Tables, byInput []Mapping) *Tables {
		t.SL2VL = byInput
		return &t
	}
	judge(func(t *Tables) *Tables { return with(*t, t.SL2VL[:1]) })
	r.mappedBy = External
	judge(func(t *Tables) *Tables { return with(*t, t.SL2VL[min(1, len(t.SL2VL)-1):]) })
}

func (r *review) add(kind Kind, sls SLSet, text string, from ...field) {
	f := Finding{Kind: kind, Text: text, SLs: sls}
	for _, field := range from {
		class := r.class
		if field == sl2vlField {
			class = r.mappedBy
		}
		f.Sources = append(f.Sources, r.config.source(class, field))
	}
	if !slices.ContainsFunc(r.found,
		func(g Finding) bool { return g.Text == f.Text && slices.Equal(g.Sources, f.Sources) }) {
		r.found = append(r.found, f)
	}
}

// findings returns what is odd about the tables, whatever the ports have today.
func (r *review) findings() []Finding {
	settings, t := &r.config.Settings[r.class], r.to
	if len(t.SL2VL) > 0 {
		r.eachMapping(func(pick func(*Tables) *Tables) { r.mapping(pick(t).SL2VL[0]) })
	}
	if t.arbitrates() {
		r.arbitration("high", settings.High, len(t.High), highField)
		r.arbitration("low", settings.Low, len(t.Low), lowField)
	}
	return r.found
}

func (r *review) mapping(m Mapping) {
	t, maxVLs := r.to, r.config.Settings[r.class].MaxVLs
	r.starved(t.starved(m), m, "")
	r.preempted(t.preempted(m, AllSLs), "")
	r.merges(merged(r.config.Settings[r.mappedBy].SL2VL, m, AllSLs),
		"having only "+counted(t.VLs.VLs(), "VL")+" merges ", "")
	var past SLSet
	for vl := maxVLs; 0 < vl && vl < NumDataVLs; vl++ {
		past |= m.On(ibmad.VL(vl))
	}
	if past != 0 {
		text := fmt.Sprintf("a maximum of %s does not hold for %s: OpenSM limits VLs only by max_op_vls",
			counted(maxVLs, "VL"), past.named())
		r.add(PastMaxVLs, past, text, maxVLsField, sl2vlField)
	}
}

func (r *review) starved(sls SLSet, m Mapping, remark string) {
	if sls == 0 {
		return
	}
	vls := lists.Map(slices.Collect(sls.All()), func(sl ibmad.SL) ibmad.VL { return m[sl] })
	text := fmt.Sprintf("starves %s%s: no weight in either table for %s", sls.named(), remark, named("VL", vls))
	r.add(Starved, sls, text, sl2vlField, highField, lowField)
}

func (r *review) preempted(sls SLSet, remark string) {
	if sls != 0 {
		text := fmt.Sprintf("starves %s%s while the high table is busy: it has no limit", sls.named(), remark)
		r.add(Preempted, sls, text, highLimitField)
	}
}

func (r *review) arbitration(name string, list Arbitration, capacity int, f field) {
	var cut, folded []ibmad.VL
	for i, e := range list {
		switch {
		case e.Weight == 0:
		case i >= capacity:
			cut = append(cut, e.VL)
		case r.to.fitVL(e.VL) != e.VL:
			folded = append(folded, e.VL)
		}
	}
	if len(cut) > 0 {
		r.add(PastCapacity, 0, fmt.Sprintf("the %s table holds %d of %d entries, and loses weight for %s", name,
			capacity, len(list), named("VL", cut)), f)
	}
	// With one VL there is nothing to share out.
	if n := r.to.VLs.VLs(); len(folded) > 0 && n > 1 {
		r.add(Folded, 0, fmt.Sprintf("having only %d VLs moves the %s table's weight for %s to lower VLs", n, name,
			named("VL", folded)), f)
	}
}

// starved returns the SLs that m puts on an operational VL that never has a turn.
func (t *Tables) starved(m Mapping) SLSet {
	var set SLSet
	for vl := range ibmad.VL(t.VLs.VLs()) {
		if t.arbitrates() && !t.High.serves(vl) && !t.Low.serves(vl) {
			set |= m.On(vl)
		}
	}
	return set
}

// preempted returns those of the given SLs that the others can keep off the link.
func (t *Tables) preempted(m Mapping, among SLSet) SLSet {
	var high, low SLSet
	for vl := range ibmad.VL(t.VLs.VLs()) {
		if t.High.serves(vl) {
			high |= m.On(vl)
		} else if t.Low.serves(vl) {
			low |= m.On(vl)
		}
	}
	if t.HighLimit != NoLimit || high&among == 0 {
		return 0
	}
	return low & among
}

// merged returns the sets of SLs, among those given, that share a data VL after
// and did not all share one before.
func merged(before, after Mapping, among SLSet) []SLSet {
	var sets []SLSet
	for vl := range ibmad.VL(NumDataVLs) {
		together := after.On(vl) & among
		for sl := range together.All() {
			if together&^before.On(before[sl]) != 0 {
				sets = append(sets, together)
			}
			break
		}
	}
	return sets
}

// merges adds a finding about any sets of SLs that share a VL, in a form such as "SLs 0+8, 1+9".
func (r *review) merges(sets []SLSet, before, after string) {
	var all SLSet
	text := "SLs " + join(sets, ", ", func(set SLSet) string {
		all |= set
		return join(slices.Collect(set.All()), "+", func(sl ibmad.SL) string { return fmt.Sprint(uint8(sl)) })
	})
	if len(sets) == 1 && all.Len() > 2 {
		text = all.named()
	}
	if all != 0 {
		r.add(Merged, all, before+text+after, sl2vlField)
	}
}
