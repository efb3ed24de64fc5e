package health_test

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/smp"
)

// eachPart calls visit with every field inside v, and with the first and last of each list.
func eachPart(path string, v reflect.Value, visit func(string, reflect.Value)) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	visit(path, v)
	switch v.Interface().(type) {
	case *smp.Subnet, *smp.Node, *smp.Port:
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		eachPart(path, v.Elem(), visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			eachPart(path+"."+field.Name, value, visit)
		}
	case reflect.Slice:
		for _, i := range slices.Compact([]int{0, v.Len() - 1})[:min(v.Len(), 2)] {
			eachPart(fmt.Sprint(path, "[", i, "]"), v.Index(i), visit)
		}
	}
}

// A damaged snapshot can lack any value. Either it is refused, or every check copes.
func TestNoCheckReliesOnWhatIsNotValidated(t *testing.T) {
	facts := richFacts(t)
	earlier := restored(t, facts)
	eachPart("", reflect.ValueOf(facts).Elem(), func(path string, v reflect.Value) {
		if kind := v.Kind(); kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map && kind != reflect.Interface {
			return
		}
		old := reflect.ValueOf(v.Interface())
		v.SetZero()
		defer v.Set(old)
		defer func() {
			if failure := recover(); failure != nil {
				t.Errorf("without %s: %v", path, failure)
			}
		}()
		if facts.Save(io.Discard) == nil {
			now := *facts
			now.Earlier, earlier.Earlier = earlier, facts
			allForms(t, health.Judge(&now))
			allForms(t, health.Judge(earlier))
		}
	})
}
