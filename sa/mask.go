package sa

import "github.com/ibkit/ibkit/ibmad"

// Mask is a component mask: a bit for each field of a filter that counts (IBA
// 15.4.3). Queries work it out from the filter.
type Mask uint64

// noComponent stands for the fields that the SA cannot select by.
const noComponent Mask = 1 << 63

// Record is satisfied by a pointer to a record type R: one of this package,
// [ibmad.ClassPortInfo], or one of your own. Go infers it.
type Record[R any] interface {
	*R
	ibmad.Attribute
}

// components is a record whose component mask we know.
type components[R any] interface {
	differences(other *R) Mask
	maskOf(field any) Mask
}

// MaskOf returns the components of one field of a record, given by its address,
// or 0 if it has none:
//
//	sa.MaskOf(&path, &path.DLID)
func MaskOf[R any](record *R, field any) Mask {
	if c, ok := any(record).(components[R]); ok {
		return c.maskOf(field) &^ noComponent
	}
	return 0
}

// Match reports whether a query with this filter and mask selects a record. It is
// for programs that answer queries. Fields must be equal, or as their [Selector]
// says. NumbPath and Options describe the query and not a record, and so always
// match, as does a Reversible that is false. A path's P_Key matches by its partition.
func Match[R any](filter *R, mask Mask, record *R) bool {
	c, ok := any(filter).(components[R])
	if !ok {
		return true
	}
	differ := c.differences(record) &^ noComponent
	if s, ok := c.(selective); ok {
		failed, all := unselected(s, any(record).(selective), mask)
		differ = differ&^all | failed
	}
	switch f := any(filter).(type) {
	case *PortInfoRecord:
		differ &^= f.maskOf(&f.Options)
	case *PathRecord:
		differ &^= f.maskOf(&f.NumbPath)
		if !f.Reversible {
			differ &^= f.maskOf(&f.Reversible)
		}
		if f.PKey.Partition() == any(record).(*PathRecord).PKey.Partition() {
			differ &^= f.maskOf(&f.PKey)
		}
	}
	return differ&mask == 0
}
