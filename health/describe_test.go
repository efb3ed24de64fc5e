package health_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// describe writes a line for every value in the facts that a caller can reach.
func describe(facts *health.Facts) []string {
	d := describer{}
	for _, n := range facts.Subnet.Nodes {
		d.fields("node "+n.GUID.String(), reflect.ValueOf(*n))
		for p := range n.Ports() {
			d.fields(fmt.Sprint("port ", n.GUID, " ", p.Num), reflect.ValueOf(*p))
		}
	}
	d.value("", reflect.ValueOf(*facts))
	slices.Sort(d.lines)
	return d.lines
}

type describer struct{ lines []string }

func (d *describer) add(path string, values ...any) {
	d.lines = append(d.lines, path+" = "+fmt.Sprint(values...))
}

func (d *describer) fields(path string, v reflect.Value) {
	for field, value := range v.Fields() {
		if field.IsExported() {
			d.value(path+"."+field.Name, value)
		}
	}
}

func (d *describer) value(path string, v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch x := v.Interface().(type) {
	case ibmad.Key:
	case time.Time:
		d.add(path, x.UnixNano())
	case *smp.Subnet:
		d.add(path, len(x.Nodes), " ", x.Origin, " ", x.LMCUnknown)
	case *smp.Node:
		d.add(path, x.GUID, " ", x.Name())
	case *smp.Port:
		d.add(path, x.Node.GUID, " ", x.Num)
	case *pma.Counters:
		d.add(path, maps.Collect(x.All()))
	case *lft.Tables:
		d.add(path+".Adaptive", len(x.Adaptive()))
		for sw, table := range x.All() {
			d.add(fmt.Sprint(path, "[", sw.GUID, "]"), []ibmad.PortNum(table))
		}
	case *lft.Multicast:
		d.value(path, reflect.ValueOf(x.Dump()))
	default:
		if err, ok := x.(error); ok && v.Kind() == reflect.Interface {
			d.add(path, strings.Join(strings.Fields(err.Error()), " "), smp.IsPartial(err), errors.Is(err, ibmad.ErrTimeout))
			return
		}
		d.parts(path, v)
	}
}

func (d *describer) parts(path string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		d.value(path, v.Elem())
	case reflect.Struct:
		d.fields(path, v)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			d.value(fmt.Sprint(path, "[", i, "]"), v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			name := fmt.Sprint(key)
			if p, ok := reflect.TypeAssert[*smp.Port](key); ok {
				name = fmt.Sprint(p.Node.GUID, " ", p.Num)
			}
			d.value(path+"["+name+"]", value)
		}
	default:
		d.add(path, fmt.Sprintf("%#v", v.Interface()))
	}
}

func missingLines(want, got []string) (missing []string) {
	for _, line := range want {
		if _, has := slices.BinarySearch(got, line); !has && len(missing) < 20 {
			missing = append(missing, line)
		}
	}
	return missing
}
