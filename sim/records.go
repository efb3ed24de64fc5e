package sim

import (
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

func listClassPortInfo(q *query[ibmad.ClassPortInfo]) {
	const optionalRecords, multicast, capabilityMatch = 1 << 8, 1 << 9, 1 << 13
	q.offer(ibmad.ClassPortInfo{
		BaseVersion: 1, ClassVersion: sa.ClassVersion, RespTimeValue: respTimeValue,
		CapabilityMask: optionalRecords | multicast | capabilityMatch,
	})
}

func listNodes(q *query[sa.NodeRecord]) {
	for p := range q.ends(&q.filter.LID) {
		q.offer(sa.NodeRecord{LID: p.info.LID, NodeInfo: p.nodeInfo(), Description: p.node.description})
	}
}

func listPortInfo(q *query[sa.PortInfoRecord]) {
	var needs smp.Capabilities
	if caps := &q.filter.Capabilities; q.modifier&sa.HasCapabilities != 0 && has(q, caps) {
		needs = *caps
		q.mask &^= sa.MaskOf(&q.filter, caps)
	}
	for p, lid := range q.ports(&q.filter.EndPortLID) {
		record := sa.PortInfoRecord{EndPortLID: lid, Port: p.num, PortInfo: *p.info}
		if !p.node.isSwitch() {
			record.LocalPort = p.num
		}
		if !q.trusted {
			record.MKey = 0
		}
		if record.Capabilities.Has(needs) {
			q.offer(record)
		}
	}
}

func listLinks(q *query[sa.LinkRecord]) {
	for p, lid := range q.ports(&q.filter.FromLID) {
		if far := p.far(); far != nil && q.manages(far.end()) {
			q.offer(sa.LinkRecord{FromLID: lid, FromPort: p.num, ToPort: far.num, ToLID: far.end().info.LID})
		}
	}
}

func listSwitchInfo(q *query[sa.SwitchInfoRecord]) {
	for p := range q.ends(&q.filter.LID) {
		if p.node.isSwitch() {
			q.offer(sa.SwitchInfoRecord{LID: p.info.LID, SwitchInfo: *q.switchInfoOf(p.node)})
		}
	}
}

func listSMInfo(q *query[sa.SMInfoRecord]) {
	for p := range q.ends(&q.filter.LID) {
		if info, runs := q.smInfo(p); runs {
			if q.trusted {
				info.SMKey = SMKey
			}
			q.offer(sa.SMInfoRecord{LID: p.info.LID, SMInfo: info})
		}
	}
}

func listLFTs(q *query[sa.LFTRecord]) {
	q.route()
	for p := range q.ends(&q.filter.LID) {
		for block := range ceilDiv(len(p.node.smLFT), smp.LIDsPerLFTBlock) {
			q.offer(sa.LFTRecord{LID: p.info.LID, Block: uint16(block), LFTBlock: lftBlock(p.node.smLFT, block)})
		}
	}
}

func listMFTs(q *query[sa.MFTRecord]) {
	for p := range q.ends(&q.filter.LID) {
		for _, key := range slices.Sorted(maps.Keys(p.node.mft)) {
			block, position := splitMFTModifier(key)
			q.offer(sa.MFTRecord{LID: p.info.LID, Position: position, Block: block, MFTBlock: p.node.mft[key]})
		}
	}
}

func listSL2VL(q *query[sa.SL2VLRecord]) {
	for out, lid := range q.ports(&q.filter.LID) {
		if !out.end().info.Capabilities.Has(smp.CapSLMapping) {
			continue
		}
		ins := out.end().behind()
		for i := range ins {
			record := sa.SL2VLRecord{LID: lid, SL2VLTable: out.sl2vl(&ins[i])}
			if out.node.isSwitch() {
				record.InPort, record.OutPort = ins[i].num, out.num
			}
			q.offer(record)
		}
	}
}

func listVLArb(q *query[sa.VLArbRecord]) {
	for p, lid := range q.ports(&q.filter.LID) {
		for part := smp.VLArbLowFirst; part <= smp.VLArbHighSecond; part++ {
			if p.vlArbSize(part) > 0 {
				q.offer(sa.VLArbRecord{LID: lid, Port: p.num, Block: part, VLArbBlock: p.vlArb(part)})
			}
		}
	}
}

func listPKeys(q *query[sa.PKeyRecord]) {
	if !q.trusted {
		q.status = sa.StatusInvalidRequest
		return
	}
	for p, lid := range q.ports(&q.filter.LID) {
		record := sa.PKeyRecord{LID: lid, Port: p.num}
		for keys := range slices.Chunk(p.pkeys(), len(record.PKeys)) {
			clear(record.PKeys[copy(record.PKeys[:], keys):])
			q.offer(record)
			record.Block++
		}
	}
}

func listGUIDs(q *query[sa.GUIDInfoRecord]) {
	for p := range q.ends(&q.filter.LID) {
		record := sa.GUIDInfoRecord{LID: p.info.LID}
		for guids := range slices.Chunk(p.guids(), len(record.GUIDs)) {
			clear(record.GUIDs[copy(record.GUIDs[:], guids):])
			q.offer(record)
			record.Block++
		}
	}
}
