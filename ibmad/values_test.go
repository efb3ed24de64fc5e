package ibmad_test

import (
	"encoding"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/wiretest"
)

// printed turns a parser into one that returns its value as text.
func printed[T any](parse func(string) (T, error)) func(string) (string, error) {
	return func(s string) (string, error) {
		value, err := parse(s)
		return fmt.Sprint(value), err
	}
}

func unmarshal[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](s string) (value T, err error) {
	err = P(&value).UnmarshalText([]byte(s))
	return value, err
}

var parsers = map[string]func(string) (string, error){
	"LID": printed(ibmad.ParseLID), "GUID": printed(unmarshal[ibmad.GUID]), "GID": printed(unmarshal[ibmad.GID]),
	"prefix": printed(unmarshal[ibmad.SubnetPrefix]),
	"route":  printed(unmarshal[ibmad.Route]), "MTU": printed(unmarshal[ibmad.MTU]), "rate": printed(unmarshal[ibmad.Rate]),
}

func TestParse(t *testing.T) {
	const refused = ""
	for _, tc := range []struct{ kind, text, want string }{
		{"LID", "12", "12"},
		{"LID", "49151", "49151"},
		{"LID", "49152", "0xc000"},
		{"LID", "010", "10"},
		{"LID", "0X00Ca", "202"},
		{"LID", "65536", refused},
		{"LID", "-1", refused},
		{"GUID", "0x0002C90300000061", "0x0002c90300000061"},
		{"GUID", "2c90300000061", "0x0002c90300000061"},
		{"GUID", "0002:c903:0000:0061", "0x0002c90300000061"},
		{"GUID", "0x10002c90300000061", refused},
		{"GUID", "", refused},
		{"GID", "FE80:0000:0000:0000:0002:C903:0000:0061", "fe80::2:c903:0:61"},
		{"GID", "fe80::1%ib0", refused},
		{"GID", "10.0.0.1", refused},
		{"prefix", "fe80:0000:0000:0000", "0xfe80000000000000"},
		{"route", "0", "0"},
		{"route", "0, 1,254", "0,1,254"},
		{"route", "1,7", refused},
		{"route", "0,0", refused},
		{"route", "0,255", refused},
		{"route", "0" + strings.Repeat(",1", 64), refused},
		{"MTU", "2048", "2048"},
		{"MTU", "1500", refused},
		{"rate", "2.5", "2.5"},
		{"rate", "99", refused},
	} {
		got, err := parsers[tc.kind](tc.text)
		if (err != nil) != (tc.want == refused) || err == nil && got != tc.want {
			t.Errorf("%s %q: got %q, %v; want %q", tc.kind, tc.text, got, err, tc.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"7", "0x2c9", "fe80::1", "0,1,2", "4096", "0002:c903:0000:0061"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind, parse := range parsers {
			if clean, err := parse(text); err == nil {
				if again, err := parse(clean); err != nil || again != clean {
					t.Errorf("%s %q prints as %q, which reads as %q, %v", kind, text, clean, again, err)
				}
			}
		}
		if _, err := ibmad.ParseKey("!" + text); err == nil || len(text) > 64 && strings.Contains(err.Error(), text) {
			t.Errorf("ParseKey: %v", err)
		}
	})
}

func FuzzCodecs(f *testing.F) { wiretest.Fuzz(f, new(ibmad.Header), new(ibmad.ClassPortInfo)) }

func TestGIDHalves(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		prefix, guid := rapid.Make[ibmad.SubnetPrefix]().Draw(t, "prefix"), rapid.Make[ibmad.GUID]().Draw(t, "guid")
		gid, err := ibmad.ParseGID(ibmad.NewGID(prefix, guid).String())
		if err != nil || gid.Prefix() != prefix || gid.GUID() != guid {
			t.Errorf("%v, %v", gid, err)
		}
	})
}

func TestRateOf(t *testing.T) {
	rates := map[float64]ibmad.Rate{0: 0, 2.5: 2, 5: 5, 56: 12, 99: 9, 100: 16, 800: 23, 1200: 24, 1600: 25, 2399: 25, 2400: 26}
	for gbps, want := range rates {
		if got := ibmad.RateOf(gbps); got != want {
			t.Errorf("RateOf(%v) = %d, want %d", gbps, got, want)
		}
	}
}

func TestKeysStayHidden(t *testing.T) {
	key, err := ibmad.ParseKey("0x3039") // 12345
	holder := struct{ Key ibmad.Key }{key}
	asJSON, _ := json.Marshal(holder)
	text := fmt.Sprintf("%v %d %x %+v %#v %s", key, key, key, holder, holder, asJSON)
	if err != nil || uint64(key) != 12345 || strings.Count(text, "hidden") != 6 {
		t.Errorf("%s, %v", text, err)
	}
}

func TestARouteMayEndInAComma(t *testing.T) {
	if route, err := ibmad.ParseRoute("0,1,7,"); route != ibmad.NewRoute(1, 7) || err != nil {
		t.Errorf("got %v, %v", route, err)
	}
	if _, err := ibmad.ParseRoute("0,1,,"); err == nil {
		t.Error("took an empty hop")
	}
}
