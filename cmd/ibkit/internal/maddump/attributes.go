package maddump

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// attribute is an attribute that maddump can name and decode.
type attribute struct {
	ibmad.AttributeType
	table sa.Table // nil unless it is a record of the SA
}

// attributes has every attribute that the library knows, by ID. The first that fits a
// MAD's class wins.
var attributes = sync.OnceValue(func() map[ibmad.AttributeID][]attribute {
	bothLayouts := new(pma.PortExtendedSpeedsCounters).AttributeType()
	bothLayouts.Type = reflect.TypeFor[extendedSpeeds]()

	byID := map[ibmad.AttributeID][]attribute{bothLayouts.ID: {{bothLayouts, nil}}}
	for _, table := range sa.Tables() {
		byID[table.Type().ID] = append(byID[table.Type().ID], attribute{table.Type(), table})
	}
	known := slices.Concat(smp.Attributes(), sa.Attributes(), pma.Attributes(), mlx.Attributes(), ibmad.Attributes())
	for _, t := range known {
		byID[t.ID] = append(byID[t.ID], attribute{t, nil})
	}
	return byID
})

func lookUp(class ibmad.Class, id ibmad.AttributeID) (attribute, bool) {
	for _, a := range attributes()[id] {
		if a.In(class) {
			return a, true
		}
	}
	return attribute{}, false
}

func (a attribute) decode(mad ibmad.Reply) ([]ibmad.Attribute, error) {
	if a.table != nil && mad.Method == ibmad.MethodGetTableResp {
		return a.table.Decode(mad)
	}
	value := a.New()
	if err := value.UnmarshalBinary(mad.Data); err != nil {
		return nil, err
	}
	return []ibmad.Attribute{value}, nil
}

// extendedSpeeds is shown in both its layouts, since a MAD does not say which it has.
type extendedSpeeds struct {
	pma.PortExtendedSpeedsCounters
	IfRSFEC pma.PortExtendedSpeedsCountersRSFEC
}

func (c *extendedSpeeds) UnmarshalBinary(b []byte) error {
	return errors.Join(c.PortExtendedSpeedsCounters.UnmarshalBinary(b), c.IfRSFEC.UnmarshalBinary(b))
}
