package smp_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/ibkit/ibkit/smp"
)

// callWithZeros calls a method with zero arguments, and runs any iterator that it returns.
func callWithZeros(method reflect.Value) (yielded int, err error) {
	var args []reflect.Value
	for in := range method.Type().Ins() {
		args = append(args, reflect.Zero(in))
	}
	call := method.Call
	if method.Type().IsVariadic() {
		call = method.CallSlice
	}
	for _, result := range call(args) {
		if result.Kind() == reflect.Func {
			for range result.Seq() {
				yielded++
			}
		} else if e, ok := reflect.TypeAssert[error](result); ok {
			err = e
		}
	}
	return yielded, err
}

func TestEveryMethodOfANilSubnet(t *testing.T) {
	for method, value := range reflect.ValueOf((*smp.Subnet)(nil)).Methods() {
		t.Run(method.Name, func(t *testing.T) {
			outs := method.Type.NumOut()
			hasError := outs > 0 && method.Type.Out(outs-1) == reflect.TypeFor[error]()
			if yielded, err := callWithZeros(value); yielded != 0 || hasError != errors.Is(err, smp.ErrNoSubnet) {
				t.Errorf("yields %d, and returns %v", yielded, err)
			}
		})
	}
}

func TestEveryMethodOfTheGraphsZeroValues(t *testing.T) {
	for _, zero := range []any{&smp.Subnet{}, &smp.Node{}, &smp.Port{}, smp.Cable{}, smp.Levels{}, smp.Link{}, &smp.Finder{}} {
		for method, value := range reflect.ValueOf(zero).Methods() {
			t.Run(method.Type.In(0).String()+"."+method.Name, func(t *testing.T) {
				if yielded, _ := callWithZeros(value); yielded != 0 {
					t.Errorf("yields %d", yielded)
				}
			})
		}
	}
}

func TestZeroErrorsAndVisits(t *testing.T) {
	if got := (&smp.NodeError{Err: smp.ErrWrongNode}).Error(); got != smp.ErrWrongNode.Error() || new(smp.NodeError).Error() == "" {
		t.Errorf("an error at no node: %q", got)
	}
	var device smp.Device
	if device.Verify(t.Context()) == nil || device.VerifyLID(t.Context()) == nil || new(smp.Visit).Device(0) != nil {
		t.Error("a zero device is verified, or a zero visit has one")
	}
}
