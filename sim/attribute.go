package sim

import (
	"reflect"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

const unsupported, invalid = ibmad.StatusUnsupportedAttribute, ibmad.StatusInvalidField

func idOf[A any, P smp.Attribute[A]]() ibmad.AttributeID { return P(nil).AttributeID() }

// attribute is how an agent answers the requests for one attribute.
type attribute struct {
	id    ibmad.AttributeID
	serve func(*exchange) ibmad.Status
}

// answer turns a function into an attribute. The function gets the value of a Set or Delete,
// or the zero value for a Get, and overwrites it with the reply. It must not keep the pointer.
func answer[A any, P smp.Attribute[A]](serve func(x *exchange, v P) ibmad.Status) attribute {
	values := sync.Pool{New: func() any { return P(new(A)) }}
	return attribute{idOf[A, P](), func(x *exchange) ibmad.Status {
		v, _ := values.Get().(P)
		defer values.Put(v)
		*v = *new(A)
		if x.Method != ibmad.MethodGet {
			x.decode(v)
		}
		status := serve(x, v)
		return status | encoded(v.AppendBinary(x.out()))
	}}
}

// readOnly refuses a Set of the attribute.
func (a attribute) readOnly() attribute {
	return a.onlyIf(func(x *exchange) bool { return !x.isSet() })
}

// ofSwitches refuses the attribute on any other node.
func (a attribute) ofSwitches() attribute {
	return a.onlyIf(func(x *exchange) bool { return x.entry.node.isSwitch() })
}

func (a attribute) onlyIf(supported func(*exchange) bool) attribute {
	return attribute{a.id, func(x *exchange) ibmad.Status {
		if !supported(x) {
			return unsupported
		}
		return a.serve(x)
	}}
}

// serveFrom answers with the attribute that the request names.
func (x *exchange) serveFrom(attributes []attribute) ibmad.Status {
	for _, a := range attributes {
		if a.id == x.Attribute {
			return a.serve(x)
		}
	}
	return unsupported
}

// stateOf returns a node's value of type T, which is zero at first. Use it for
// state that few nodes have, or that only one attribute needs.
func stateOf[T any](n *node) *T {
	if state, ok := n.states[reflect.TypeFor[T]()].(*T); ok {
		return state
	}
	if n.states == nil {
		n.states = map[reflect.Type]any{}
	}
	state := new(T)
	n.states[reflect.TypeFor[T]()] = state
	return state
}
