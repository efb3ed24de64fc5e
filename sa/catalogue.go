package sa

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

// Table is one of the SA's [Tables], for a program that picks it at run time. Its
// methods are [GetTable], [DecodeTable] and [MaskOf] for records of its type.
type Table interface {
	Type() ibmad.AttributeType
	Get(ctx context.Context, client *ibmad.Client, filter ibmad.Attribute, options ...Option) ([]ibmad.Attribute, error)
	Decode(reply ibmad.Reply) ([]ibmad.Attribute, error)
	MaskOf(record ibmad.Attribute, field any) Mask
}

type tableOf[R any, P interface {
	*R
	ibmad.TypedAttribute
}] struct{}

func (tableOf[R, P]) Type() ibmad.AttributeType { return P(nil).AttributeType() }

func (t tableOf[R, P]) Get(
	ctx context.Context, client *ibmad.Client, filter ibmad.Attribute, options ...Option,
) ([]ibmad.Attribute, error) {
	typed, ok := filter.(P)
	if !ok && filter != nil {
		return nil, fmt.Errorf("%T is not a filter for a table of %s", filter, t.Type().Name)
	}
	return t.pointers(GetTable(ctx, client, typed, options...))
}

func (t tableOf[R, P]) Decode(reply ibmad.Reply) ([]ibmad.Attribute, error) {
	return t.pointers(DecodeTable[R, P](reply))
}

func (tableOf[R, P]) MaskOf(record ibmad.Attribute, field any) Mask {
	if typed, _ := record.(P); typed != nil {
		return MaskOf[R](typed, field)
	}
	return 0
}

func (tableOf[R, P]) pointers(records []R, err error) (each []ibmad.Attribute, _ error) {
	for i := range records {
		each = append(each, P(&records[i]))
	}
	return each, err
}
