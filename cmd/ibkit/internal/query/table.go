package query

import (
	"cmp"
	"context"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
)

func saClassPortInfo(ctx context.Context, s session, args []string) error {
	if len(args) > 0 {
		return cli.Usagef("this query takes no arguments")
	}
	return s.show(sa.Get(ctx, s.client, &ibmad.ClassPortInfo{}))
}

// tableKeys has saquery's order of fields, for the tables where it takes more than the
// first field.
var tableKeys = map[string]string{
	"PortInfoRecord": "EndPortLID/Port/Options", "LinkRecord": "FromLID/FromPort", "PathRecord": "SLID/DLID",
	"LFTRecord": "LID/Block", "MFTRecord": "LID/Position/Block", "SL2VLRecord": "LID/InPort/OutPort",
	"VLArbRecord": "LID/Port/Block", "PKeyRecord": "LID/Port/Block", "GUIDInfoRecord": "LID/Block",
}

// table makes the query for one of the SA's tables. As in saquery, an argument
// such as 7/2 gives the values of the first few fields.
func table(t sa.Table) query {
	keys := cmp.Or(tableKeys[t.Type().Name], t.Type().Type.Field(0).Name)
	first, arguments := strings.Split(keys, "/"), "["+keys+"] [FIELD=VALUE]..."
	return query{arguments, func(ctx context.Context, s session, args []string) error {
		if len(args) > 0 && !strings.Contains(args[0], "=") {
			values := strings.SplitN(args[0], "/", len(first))
			args = args[1:]
			for i, value := range values {
				if value != "" {
					args = append(args, first[i]+"="+value)
				}
			}
		}
		filter := t.Type().New()
		mask, err := setFields(t, filter, args)
		if err != nil || s.byRoute || s.byGUID {
			return cli.Usagef("%w", cmp.Or(err, errors.New("a table takes fields, not -D or -G")))
		}
		if path, ok := filter.(*sa.PathRecord); ok && path.SLID == 0 && path.SGID.IsZero() {
			// A query from every port to every other would stall a large subnet's manager.
			local, err := s.client.LocalPort()
			if path.SGID = local.GID; err != nil {
				return err
			}
		}
		records, err := t.Get(ctx, s.client, filter, sa.WithMask(mask))
		if err == nil && len(records) == 0 {
			return nothingFound(filter, mask)
		}
		for _, record := range records {
			err = cmp.Or(s.show(record, nil), err)
		}
		return err
	}}
}

// nothingFound says that the SA has no record for a filter. A whole table may well be empty.
func nothingFound(filter ibmad.Attribute, mask sa.Mask) error {
	if _, isPath := filter.(*sa.PathRecord); isPath {
		cli.Warn(`the SA gives no such path; "ibkit why NODE NODE" finds the cause`)
	} else if mask == 0 {
		cli.Warn("the table is empty")
		return nil
	} else {
		cli.Warn("the SA has no such record, or hides it from us")
	}
	return cli.ErrFound
}

// setFields carries out arguments of the form FIELD=VALUE, and returns the mask
// that makes those fields count even if they are zero.
func setFields(t sa.Table, filter ibmad.Attribute, args []string) (mask sa.Mask, err error) {
	for _, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		field := reflect.ValueOf(filter).Elem().FieldByNameFunc(func(n string) bool { return strings.EqualFold(n, name) })
		if !ok || !field.CanSet() {
			return 0, fmt.Errorf("want FIELD=VALUE, and the record has no field %q", name)
		}
		bits := t.MaskOf(filter, field.Addr().Interface())
		if bits == 0 {
			return 0, fmt.Errorf("the SA cannot select by %s", name)
		}
		if err := parse(field, text); err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		mask |= bits
	}
	return mask, nil
}

// parse reads a value as show prints it.
func parse(field reflect.Value, text string) error {
	switch p := field.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return p.UnmarshalText([]byte(text))
	case *bool:
		var err error
		*p, err = strconv.ParseBool(text)
		return err
	}
	if field.Kind() == reflect.String {
		field.SetString(text)
		return nil
	}
	if field.CanUint() {
		// ParseKey reads any number, and does not repeat what may be a key.
		if n, err := ibmad.ParseKey(text); err == nil && !field.OverflowUint(uint64(n)) {
			field.SetUint(uint64(n))
			return nil
		}
		for code := range uint64(256) {
			if field.SetUint(code); field.Kind() == reflect.Uint8 && strings.EqualFold(fmt.Sprint(field), text) {
				return nil
			}
		}
	}
	return errors.New("not a value that the field can have")
}
