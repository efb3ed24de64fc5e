package ibmad

import (
	"errors"
	"fmt"
	"reflect"
)

// ErrWrongClass means that an attribute was not sent, because it belongs to another
// class. Each class has its own IDs, so the agent would take it for something else.
var ErrWrongClass = errors.New("attribute of another class")

// AnyServiceClass is the class of an attribute that every class but the SMPs' has,
// such as [ClassPortInfo].
const AnyServiceClass Class = 0

// AttributeType describes one kind of attribute. Each package lists its own, as
// [Attributes] does here, for programs that pick an attribute at run time.
type AttributeType struct {
	Class Class // [ClassSMP] also stands for directed routes
	ID    AttributeID
	Name  string
	Type  reflect.Type // the struct; a pointer to it is an [Attribute]
}

// New returns a pointer to a new value of the type, or nil if that is no attribute.
func (t AttributeType) New() Attribute {
	if t.Type == nil {
		return nil
	}
	attribute, _ := reflect.TypeAssert[Attribute](reflect.New(t.Type))
	return attribute
}

// In reports whether MADs of this class can carry the attribute.
func (t AttributeType) In(class Class) bool {
	if class.IsSMP() {
		return t.Class.IsSMP()
	}
	return t.Class == class || t.Class == AnyServiceClass
}

// TypedAttribute is an [Attribute] that tells its class, as all of this library's
// do. Your own attribute types need not implement it, and can then be sent in any
// class.
type TypedAttribute interface {
	Attribute
	AttributeType() AttributeType
}

// CheckClass returns an error that matches [ErrWrongClass] if the attribute is known
// to belong to another class. Every Get and Set calls it before it sends anything.
func CheckClass(attribute Attribute, class Class) error {
	typed, ok := attribute.(TypedAttribute)
	if !ok {
		return nil
	}
	t := typed.AttributeType()
	if t.In(class) || t.isOnlyPartOf(attribute) {
		return nil
	}
	return fmt.Errorf("%w: the %v class has no %s", ErrWrongClass, class, t.Name)
}

// isOnlyPartOf reports whether outer merely embeds t, as an SA record embeds an SMP
// attribute. Such a type has t's methods, but another ID or length on the wire.
func (t AttributeType) isOnlyPartOf(outer Attribute) bool {
	inner := t.New()
	if inner == nil {
		return false
	}
	whole, err := outer.AppendBinary(nil)
	part, _ := inner.AppendBinary(nil)
	return outer.AttributeID() != t.ID || err == nil && len(whole) != len(part)
}
